import gzip
import io

import fsspec
import pytest

from fopu import FopuError
from fopu._files.tables import Source
from fopu._files.tables.batching import FEWEST_BATCH_ROWS


def test_files_are_read_in_order_and_matched_by_name(file, read):
    first = file("text,reported\na,1\n")
    second = file('{"Reported": false, "extra": 1, "TEXT": "b"}\n', "more.jsonl")
    assert read([second, first]) == [("b", "false"), ("a", "1")]


def test_a_column_that_one_file_lacks_is_optional_at_most(file):
    paths = [file("text,verdict\na,1\n"), file("text\nb\n", "more.csv")]
    with Source(paths, expect=["text"]) as source:
        batches = source.batches([source.find_optional("verdict")])
        assert [batch.table["verdict"].to_pylist() for batch in batches] == [["1"], [None]]
        with pytest.raises(FopuError, match=r"more\.csv has no column 'verdict'.*'text'.*--flag"):
            source.find("verdict", "--flag")


@pytest.mark.parametrize("header", ["text,text", "Text,TEXT"])
def test_a_name_that_two_columns_have_is_refused(file, read, header):
    with pytest.raises(FopuError, match="could mean any of"):
        read(file(f"{header}\na,b\n"), "text")


@pytest.mark.parametrize("pattern", ["{}/parts", "{}/parts/part-*", "file://{}/parts/part-*"])
def test_a_folder_or_pattern_is_read_in_numeric_order(file, read, tmp_path, pattern):
    for number in (10, 2, 1):
        file(f"text\n{number}\n", f"parts/part-{number}.csv")
    for beside in ("_SUCCESS", ".part-1.csv", "README.md"):
        file("not data", f"parts/{beside}")
    assert read(pattern.format(tmp_path), "text") == [("1",), ("2",), ("10",)]


def test_a_url_may_name_a_folder(read):
    memory = fsspec.filesystem("memory")
    memory.pipe({"/posts/a.csv": b"text\na\n", "/posts/b.csv.gz": gzip.compress(b"text\nb\n")})
    try:
        assert read("memory://posts", "text") == [("a",), ("b",)]
    finally:
        memory.rm("/posts", recursive=True)


@pytest.mark.parametrize(
    ("path", "problem"),
    [
        ("missing.csv", "no such file"),
        ("missing-*.csv", "no table files"),
        ("memory://missing", "no such file"),
        ("unknown://user:secret@place/a.csv", r"Cannot read unknown://place/a\.csv"),
    ],
)
def test_a_missing_input_is_named(path, problem):
    with pytest.raises(FopuError, match=problem):
        Source(path)


def test_standard_input_can_be_read_twice(monkeypatch):
    piped = io.BytesIO(gzip.compress(b'{"text": "a"}\n{"text": "b"}\n'))
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(piped))
    with Source("-", expect=["text"]) as source:
        assert [sum(map(len, source.batches())) for _ in range(2)] == [2, 2]


@pytest.mark.parametrize("length", [5, 4000])
def test_batches_are_whole_rounds_and_stay_within_a_file(file, length):
    path = file("text\n" + f"{'a' * length}\n" * 2345)
    with Source([path, path], expect=["text"]) as source:
        batches = list(source.batches())
    for number in (0, 1):
        *full, last = [batch for batch in batches if batch.file_number == number]
        assert sum(map(len, full)) + len(last) == 2345
        assert full and all(len(batch) % FEWEST_BATCH_ROWS == 0 for batch in full)
    assert max(batch.table.nbytes for batch in batches) < 6 << 20
