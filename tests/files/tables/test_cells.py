import numpy as np
import pyarrow as pa
import pytest

from fopu import FopuError, FopuWarning
from fopu._files.tables import Batch, ReportedColumn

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


def test_verdicts():
    found = batch(["Upheld", "dismissed", "1", "no", "", None]).verdicts("x")
    np.testing.assert_array_equal(found, [1, 0, 1, 0, NAN, NAN])


@pytest.mark.parametrize("value", ["maybe", "2", "x"])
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
