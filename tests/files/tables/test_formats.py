import json
import zipfile
from datetime import datetime

import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from fopu import FopuError, FopuWarning
from fopu._files.tables import Source, read_table, write_table
from fopu._files.tables.base import MAX_ROW_BYTES

RECORDS = [{"text": "héllo", "reported": 1}, {"text": "2024-01-02", "reported": 0}]
ROWS = [("héllo", "1"), ("2024-01-02", "0")]


@pytest.mark.parametrize(
    "content",
    [
        "\n".join(map(json.dumps, RECORDS)),
        "\r\n\r\n".join(map(json.dumps, RECORDS)) + "\n",
        "\n".join(json.dumps(record, indent=1) for record in RECORDS),
        json.dumps(RECORDS),
        json.dumps(RECORDS, indent=2).encode("utf-16"),
        json.dumps({"count": 2, "users": [{"id": 1}], "comments": RECORDS}),
        json.dumps({"data": {"items": RECORDS}}),
        json.dumps(pd.DataFrame(RECORDS).to_dict("list")),
        *(pd.DataFrame(RECORDS).to_json(orient=o) for o in ("columns", "index", "split", "table")),
    ],
    ids=lambda content: ascii(content[:24]),
)
@pytest.mark.parametrize("size", [5, 1000])
def test_every_shape_of_json_reads_the_same(file, read, block_bytes, content, size):
    block_bytes(size)
    assert read(file(content, "posts.json")) == ROWS


def test_json_keys_may_be_rare_and_of_mixed_types(file, read, block_bytes):
    block_bytes(100)
    lines = ['{"text": "a"}'] * 50 + [
        '{"text": 7, "reported": true}',
        '{"text": "cut \\ud83d", "reported": "no"}',
    ]
    rows = read(file("\n".join(lines), "posts.jsonl"))
    assert rows == [("a", "")] * 50 + [("7", "true"), ("cut \ufffd", "no")]


@pytest.mark.parametrize(
    ("line", "problem"),
    [
        ('{"text": "cut', "not valid JSON"),
        ("[1, 2]", "expected an object"),
        ('{"text": {"body": "a"}}', "a list or an object"),
        ('{"text": ' + "[" * 100_000, "nested too deeply"),
    ],
    ids=lambda value: value[:20],
)
def test_a_bad_json_line_is_named(file, read, line, problem):
    content = '{"text": "a", "reported": 0}\n' * 3 + line + "\n"
    with pytest.raises(FopuError, match=f"line 4: .*{problem}"):
        read(file(content, "posts.jsonl"))


@pytest.mark.parametrize("suffix", [".json", ".jsonl"])
def test_a_text_in_styled_parts_is_joined(file, read, suffix):
    parts = ["You are ", {"type": "bold", "text": "so"}, " kind"]
    messages = [
        {"id": 1, "text": "plain", "text_entities": [{"type": "plain", "text": "plain"}]},
        {"id": 2, "text": parts, "text_entities": parts[1:2]},
    ]
    chat = json.dumps({"name": "Chat", "id": 9, "messages": messages})
    path = file(chat if suffix == ".json" else "\n".join(map(json.dumps, messages)), f"a{suffix}")
    assert read(path, "text", "id") == [("plain", "1"), ("You are so kind", "2")]


@pytest.mark.parametrize("suffix", [".json", ".jsonl", ".parquet"])
def test_a_dotted_name_reaches_a_nested_value(tmp_path, read, suffix):
    path = tmp_path / f"posts{suffix}"
    posts = [{"content": "hi", "by": {"id": 7}}, None, {"content": "bye", "by": None}]
    write_table(path, pa.table({"object": posts}))
    assert read(path, "object.content", "object.by.id") == [("hi", "7"), ("", ""), ("bye", "")]
    with Source(path, expect=["object.content"]) as source:
        (batch,) = source.batches()
    assert batch.table.column_names == ["object", "object.content"]
    with pytest.raises(FopuError, match=r"no column 'object\.contnet'"):
        read(path, "object.contnet")


def test_a_dotted_name_picks_the_list_of_rows(file, read):
    outbox = {"actors": [{"name": "a"}], "orderedItems": [{"object": {"content": "hi"}}]}
    assert read(file(json.dumps(outbox), "outbox.json"), "object.content") == [("hi",)]


@pytest.mark.parametrize("suffix", [".json", ".jsonl", ".parquet"])
def test_nested_replies_are_not_left_out_in_silence(tmp_path, read, suffix):
    path = tmp_path / f"posts{suffix}"
    columns = {"text": ["a", "b"], "replies": [[], [{"text": "c"}]], "tags": [['"text": '], []]}
    write_table(path, pa.table(columns))
    with pytest.warns(FopuWarning, match="nested in 'replies' are left out"):
        assert read(path, "text") == [("a",), ("b",)]


def test_utf8_is_found_far_into_a_file_of_one_line(file, read):
    records = [{"text": "plain"}] * 30_000 + [{"text": "é"}]
    assert read(file(json.dumps(records, ensure_ascii=False), "a.json"), "text")[-1] == ("é",)


def test_a_long_id_beside_a_float_keeps_its_digits(file, read):
    path = file('{"id": 9007199254740993}\n{"id": 17.0}\n', "posts.jsonl")
    assert read(path, "id") == [("9007199254740993",), ("17.0",)]


def test_mixed_types_in_one_file_leave_the_texts_of_all_as_they_are(file, read):
    paths = [file('{"text": "a"}\n{"text": 7}\n', "posts.jsonl"), file('text\n"""b"""\n')]
    assert read(paths, "text") == [("a",), ("7",), ('"b"',)]


def test_a_truncated_json_array_is_refused(file, read):
    with pytest.raises(FopuError, match="ends before its array does"):
        read(file(json.dumps(RECORDS)[:-1], "posts.json"))


@pytest.mark.parametrize(
    "type_",
    [pa.large_string(), pa.binary(), pa.string_view(), pa.dictionary(pa.int8(), pa.string())],
)
def test_parquet_texts_may_have_any_string_type(tmp_path, read, type_):
    path = tmp_path / "wrongly-named.csv"
    pq.write_table(pa.table({"text": pa.array(["a", None], type_), "reported": [1.0, 0.0]}), path)
    assert read(path) == [("a", "1"), ("", "0")]


def test_a_parquet_cell_over_the_limit_is_refused(tmp_path, read):
    path = tmp_path / "posts.parquet"
    pq.write_table(pa.table({"text": ["a", "b" * (MAX_ROW_BYTES + 1)], "reported": [0, 1]}), path)
    with pytest.raises(FopuError, match="row 2 is longer than the limit"):
        read(path)


@pytest.mark.parametrize("nesting", ["none", "struct", "list", "one long list"])
def test_a_parquet_file_that_repeats_a_long_value_is_refused_before_it_is_unpacked(
    tmp_path, nesting
):
    notes = pa.DictionaryArray.from_arrays([0] + [1] * 399, ["", "a" * (2 << 20)])
    column = {
        "none": notes,
        "struct": pa.StructArray.from_arrays([notes], ["note"]),
        "list": pa.ListArray.from_arrays([0, *range(401)], notes),
        "one long list": pa.ListArray.from_arrays([0, 400], notes),
    }[nesting]
    pq.write_table(pa.table({"notes": column}), tmp_path / "a.parquet", store_schema=False)
    with Source(tmp_path / "a.parquet") as source:
        with pytest.raises(FopuError, match="limit of"):
            list(source.batches())
        if nesting != "one long list":
            assert next(source.files[0].chunks(["notes"]))[0].nbytes < 100 << 20


def workbook(path, **sheets):
    book = openpyxl.Workbook()
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    book.save(path)
    return path


def test_a_workbook_is_read_from_the_sheet_that_has_the_columns(tmp_path):
    posts = [
        ["Forum export"],
        [],
        ["Text", "Reported", "Date"],
        ["=) nice", True, datetime(2024, 3, 1)],
        [],
        [42],
    ]
    path = workbook(tmp_path / "posts.xlsx", notes=[["Read me"]], posts=posts)
    with Source(path, expect=["text", "reported"]) as source:
        (batch,) = source.batches()
    assert batch.table.to_pydict() == {
        "Text": ["=) nice", "42"],
        "Reported": ["true", ""],
        "Date": ["2024-03-01", ""],
    }
    assert batch.place(1).endswith("row 6")


@pytest.mark.parametrize("part", ["xl/worksheets/sheet2.xml", "xl/styles.xml"])
def test_a_workbook_of_a_million_tags_in_one_place_is_refused(tmp_path, part):
    sound = workbook(tmp_path / "sound.xlsx", posts=[["text"], ["a"]])
    with zipfile.ZipFile(sound) as old, zipfile.ZipFile(tmp_path / "a.xlsx", "w") as new:
        for name in old.namelist():
            tags = b"<c/>" * 1_200_000 * (name == part)
            new.writestr(name, old.read(name).replace(b"</", tags + b"</", 1))
    with pytest.raises(FopuError, match="limit of 1,000,000"):
        read_table(tmp_path / "a.xlsx")


@pytest.mark.parametrize("rounded", [1234567890123450, 1.23456789012345e18])
def test_an_id_that_excel_rounded_is_refused(tmp_path, rounded):
    with Source(workbook(tmp_path / "a.xlsx", posts=[["id"], [10**14], [rounded]])) as source:
        (batch,) = source.batches()
    with pytest.raises(FopuError, match=r"row 3.*all its digits"):
        batch.ids("id")


def test_a_sheet_that_is_left_out_is_named(tmp_path, read):
    rows = [["text", "reported"], ["a", 1]]
    with pytest.warns(FopuWarning, match="'may' is read, not 'june'"):
        assert read(workbook(tmp_path / "posts.xlsx", may=rows, june=rows)) == [("a", "1")]


@pytest.mark.parametrize(
    ("content", "problem"),
    [
        (b"", "is empty"),
        (b"\n \n", "is empty"),
        (b"PAR1 and no more", "not a sound Parquet file"),
        (b"PK\x03\x04 and no more", "not a sound xlsx workbook"),
        (b"\x1f\x8b\x08\x00", "truncated or damaged"),
        (b"\xd0\xcf\x11\xe0", "old or password-protected"),
        (b"<!DOCTYPE html>", "HTML"),
        (b"\x7fELF" + bytes(100), "not text"),
    ],
)
def test_what_is_not_a_table_is_called_by_its_name(file, content, problem):
    with pytest.raises(FopuError, match=problem):
        read_table(file(content))
