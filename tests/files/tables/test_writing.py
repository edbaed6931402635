import csv
import json
from datetime import date

import openpyxl
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fopu import FopuError, FopuWarning
from fopu._files.tables import read_table, write_table

SUFFIXES = [".csv", ".tsv", ".csv.gz", ".jsonl", ".json", ".parquet", ".xlsx"]
FORMULAS = ["=1+1", "+cmd|' /C calc'!A0", "-2+3", "@SUM(A1)", "\t=1", " =1"]

pieces = st.sampled_from([*'a1 é😀,;\t"\r\n\x01=-', "'", "_x0041_"])


@given(st.lists(st.lists(pieces, max_size=6).map("".join), min_size=1), st.sampled_from(SUFFIXES))
def test_texts_survive_every_format(tmp_path, read, unless_ambiguous, texts, suffix):
    path = tmp_path / f"out{suffix}"
    write_table(path, pa.table({"id": range(len(texts)), "text": texts}))
    assert unless_ambiguous(read, path, "text") == [(text,) for text in texts]


@pytest.mark.parametrize(("suffix", "separator"), [(".csv", ","), (".tsv", "\t")])
def test_no_cell_of_a_csv_file_is_a_formula(tmp_path, suffix, separator):
    path = tmp_path / f"out{suffix}"
    write_table(path, pa.table({"=name": [*FORMULAS, "-1.5", "a;=1"]}))
    with path.open(newline="") as file:
        cells = [cell for (cell,) in csv.reader(file, delimiter=separator)]
    assert cells == ["'=name", *(f"'{formula}" for formula in FORMULAS), "-1.5", "a;=1"]
    assert '"a;=1"' in path.read_text()


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_a_texts_own_apostrophe_is_kept(tmp_path, read, suffix):
    texts = ["'=1", "''@a", "'-1", "=1", "'tis"]
    write_table(tmp_path / f"out{suffix}", pa.table({"text": texts}))
    assert read(tmp_path / f"out{suffix}", "text") == [(text,) for text in texts]


def test_a_workbook_holds_no_formula_and_rounds_no_id(tmp_path):
    path = tmp_path / "out.xlsx"
    write_table(path, pa.table({"x": [*FORMULAS, "#N/A", "007", "1234567890123456789", "12"]}))
    *texts, number = [cell for (cell,) in openpyxl.load_workbook(path).active.iter_rows()]
    assert {cell.data_type for cell in texts} == {"s"}
    assert number.value == 12


@pytest.mark.parametrize(("letter", "kept"), [("a", 32_767), ("😀", 16_383)])
def test_a_text_too_long_for_a_workbook_is_not_cut_in_silence(tmp_path, read, letter, kept):
    with pytest.warns(FopuWarning, match="32,767"):
        write_table(tmp_path / "out.xlsx", pa.table({"text": [letter * (kept + 1)]}))
    assert read(tmp_path / "out.xlsx", "text") == [(letter * kept,)]


def test_json_passes_through_unchanged(file, tmp_path):
    records = [
        {"id": 2**70, "user": {"tags": ["a"]}, "mixed": 1, "when": "2024-01-02"},
        {"id": 1, "user": None, "mixed": "1", "when": "2024-01-03"},
    ]
    source = file("".join(json.dumps(record) + "\n" for record in records), "in.jsonl")
    write_table(tmp_path / "out.jsonl", read_table(source))
    assert (tmp_path / "out.jsonl").read_text() == source.read_text()


@pytest.mark.parametrize("suffix", [".csv", ".json", ".xlsx"])
def test_values_that_text_formats_lack_are_spelled_out(tmp_path, suffix):
    path = tmp_path / f"out{suffix}"
    write_table(path, pa.table({"tags": [["a"]], "day": [date(2024, 3, 1)], "raw": [b"\xff"]}))
    assert read_table(path).to_pylist() == [{"tags": '["a"]', "day": "2024-03-01", "raw": "/w=="}]


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_a_failure_leaves_the_old_file_and_nothing_else(file, tmp_path, suffix):
    path = file("old", f"out{suffix}")
    table = pa.table({"text": ["new"]})

    def more():
        yield table
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        write_table(path, table, more())
    assert [each.read_text() for each in tmp_path.iterdir()] == ["old"]


@pytest.mark.parametrize(
    ("name", "problem"), [("out.doc", "Cannot tell the format"), ("no/out.csv", "does not exist")]
)
def test_an_impossible_output_is_refused(tmp_path, name, problem):
    with pytest.raises(FopuError, match=problem):
        write_table(tmp_path / name, pa.table({"text": ["a"]}))
