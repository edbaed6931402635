import numpy as np
import pyarrow as pa
import pytest

from fopu import FopuError, FopuWarning
from fopu._files.tables import Batch, ReportedColumn, Source, write_table

NAN = float("nan")


def batch(values):
    return Batch(pa.table({"x": values}), "a.csv", "line", np.arange(len(values)) + 2)


def reported(values, positive=()):
    column = ReportedColumn("x", positive)
    flags = [bool(column.read(batch([value]))[0]) for value in values]
    column.check()
    return flags


@pytest.mark.parametrize(
    "values",
    [
        [1, 0],
        [1, -1],
        [1.0, NAN],
        [True, False],
        [True, None],
        ["1.0", "0,00"],
        ["TRUE", "False"],
        [" Yes ", "n"],
        ["WAHR", "FALSCH"],
        ["x", ""],
        ["17", "0"],
        ["1,200", "N/A"],
    ],
)
def test_ways_to_say_reported_and_not(values):
    assert reported(values) == [True, False]


@pytest.mark.parametrize(
    ("values", "seen"),
    [
        ([1, 2], "'1', '2'"),
        ([-1, 0, 1], "'0', '1', '-1'"),
        ([0, 0.73], "'0', '0.73'"),
        (["no", "spam"], "'no', 'spam'"),
    ],
)
def test_an_ambiguous_column_is_refused_with_its_values(values, seen):
    with pytest.raises(FopuError, match=f"{seen}.*--positive"):
        reported(values)


def test_positive_names_the_values_that_count():
    assert reported(["Spam", "ham", "abuse", None], ["spam", "abuse"]) == [True, False, True, False]
    assert reported([1.0, 2.0], ["2"]) == [False, True]


def test_a_positive_that_no_row_has_is_refused():
    with pytest.raises(FopuError, match=r"No row has 'spm'.*'ham', 'spam'"):
        reported(["spam", "ham"], ["spm"])


def test_a_column_of_many_values_is_still_judged_rightly():
    assert sum(reported([*range(1000, 1150), 0])) == 150
    assert sum(reported([f"id {n}" for n in range(150)], ["id 140"])) == 1


def test_codes_are_told_from_counts_however_many_values_come_first():
    with pytest.raises(FopuError, match="ambiguous"):
        reported([*range(1000, 1150), -1])


def test_verdicts():
    found = batch(["Upheld", "dismissed", "1", "no", "", None]).verdicts("x")
    np.testing.assert_array_equal(found, [1, 0, 1, 0, NAN, NAN])


def test_verdicts_as_forums_spell_them():
    found = batch(["Agreed", "disagreed", "ignored", "none", "deferred", "-1"]).verdicts("x")
    np.testing.assert_array_equal(found, [1, 0, NAN, NAN, NAN, 0])


@pytest.mark.parametrize("value", ["maybe", "2", "x", "approved", "rejected", "reported"])
def test_an_unclear_verdict_is_named_by_its_line(value):
    with pytest.raises(FopuError, match=f"a.csv, line 3: 'x' holds '{value}'"):
        batch(["1", value]).verdicts("x")


def test_numbers_as_spreadsheets_write_them():
    found = batch(["0.5", "0,25", " 1e-2", "12.5%", "\u22121", ""]).numbers("x")
    np.testing.assert_array_equal(found, [0.5, 0.25, 0.01, 0.125, -1, NAN])


@pytest.mark.parametrize("values", [["1", "1,234"], ["1", "high"], [1.0, float("inf")]])
def test_an_unclear_number_is_named_by_its_line(values):
    with pytest.raises(FopuError, match="line 3"):
        batch(values).numbers("x")


@pytest.mark.parametrize("values", [[1, 2, None], [1.0, 2.0, NAN], ["1.0", " 2", ""]])
def test_groups_have_the_same_names_in_every_format(values):
    assert batch(values).groups("x").to_pylist() == ["1", "2", None]


def test_two_spellings_of_a_group_are_pointed_out():
    with pytest.warns(FopuWarning, match="'North' and 'north' count as two groups"):
        batch(["North", "north"]).groups("x")


@pytest.mark.parametrize(
    "values",
    [
        [17, 123456789012, None],
        [17.0, 123456789012.0, NAN],
        [" 17 ", "123456789012", ""],
        ["17.0", "1.23456789012E11", "NULL"],
    ],
)
def test_an_id_has_one_spelling(values):
    assert batch(values).ids("x").to_pylist() == ["17", "123456789012", None]


def test_ids_that_only_look_like_numbers_stay_as_written():
    ids = ["007", "12e34", "1512085950.000200", "t3_Ab"]
    assert batch(ids).ids("x").to_pylist() == ids


@pytest.mark.parametrize("suffix", [".csv", ".jsonl", ".json", ".parquet", ".xlsx"])
@pytest.mark.parametrize("largest", [2**63 - 1, 2**64 - 1])
def test_long_ids_keep_every_digit(tmp_path, suffix, largest):
    ids, path = [17, 2**53 + 1, largest], tmp_path / f"posts{suffix}"
    write_table(path, pa.table({"id": pa.array(ids, pa.uint64())}))
    with Source(path, expect=["id"]) as source:
        (read,) = source.batches()
    assert read.ids("id").to_pylist() == list(map(str, ids))


@pytest.mark.parametrize(
    "values",
    [
        ["1", "1.23457E+18"],
        ["1", "1,23457E+11"],
        ["1", "1e+18"],
        ["1", "1234567890123456768.0"],
        [1.0, 2.0**53],
        [1.0, 1.5],
        np.array([1, 2**24], np.float32),
    ],
)
def test_an_id_that_may_be_rounded_is_refused(values):
    with pytest.raises(FopuError, match=r"line 3.*all its digits"):
        batch(values).ids("x")


@pytest.mark.parametrize(
    "values", [["Yes", "no", ""], ["TRUE", "f", None], [1.0, 0.0, NAN], [True, False, None]]
)
def test_booleans(values):
    assert batch(values).booleans("x").tolist() == [True, False, False]


@pytest.mark.parametrize("value", ["2", "-1", "hidden"])
def test_an_unclear_boolean_is_named_by_its_line(value):
    with pytest.raises(FopuError, match=f"line 3: 'x' holds '{value}'"):
        batch(["1", value]).booleans("x")
