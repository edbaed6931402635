"""Whatever the bytes, the reader gives rows or a FopuError."""

import io
import zipfile
from contextlib import suppress

import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fopu import FopuError
from fopu._files.tables import ReportedColumn, Source, write_table

pytestmark = pytest.mark.filterwarnings("ignore::fopu.FopuWarning")

TABLE = pa.table({"text": ['say "é"', "two\nlines", ""] * 2, "reported": [1, 0, 0] * 2})
TOKENS = [*(bytes([byte]) for byte in b'",;\t\r\n {}[]:\\\x00\xff\xc3-1'), b"\xef\xbb\xbf"]
TOKENS += [b"text", b"reported", b'"text"', b"null", b"1e999", b"\\ud800", b"sep=", b"9" * 30]

fragments = st.sampled_from(TOKENS) | st.binary(max_size=3)
edits = st.lists(st.tuples(st.floats(0, 1), st.integers(0, 4), fragments), min_size=1, max_size=4)


def damaged(content, edits, keep_length=False):
    for place, removed, added in edits:
        at = int(place * len(content))
        content = content[:at] + added + content[at + (len(added) if keep_length else removed) :]
    return content


def check_is_read_or_refused(path):
    with suppress(FopuError), Source(path, expect=["text", "reported"]) as source:
        for batch in source.batches():
            batch.table.validate(full=True)
            assert len(batch.table) == len(batch.positions)
            write_table(path.with_name("out.csv"), batch.table)
            for name in batch.table.column_names[:2]:
                for parse in (batch.texts, batch.groups, batch.numbers, batch.verdicts):
                    with suppress(FopuError):
                        assert len(parse(name)) == len(batch)
            ReportedColumn(source.find("reported")).read(batch)


@pytest.mark.parametrize("suffix", [".csv", ".tsv", ".csv.gz", ".jsonl", ".json", ".parquet"])
@given(edits=edits, size=st.sampled_from([9, 4096]))
def test_a_damaged_file(tmp_path, block_bytes, suffix, edits, size):
    block_bytes(size)
    path = tmp_path / f"posts{suffix}"
    write_table(path, TABLE)
    path.write_bytes(damaged(path.read_bytes(), edits, keep_length=suffix == ".parquet"))
    check_is_read_or_refused(path)


@pytest.fixture(scope="module")
def workbook_parts(tmp_path_factory):
    path = tmp_path_factory.mktemp("workbook") / "posts.xlsx"
    write_table(path, TABLE)
    with zipfile.ZipFile(path) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


@given(edits, st.sampled_from(["xl/worksheets/sheet1.xml", "xl/workbook.xml", "xl/styles.xml"]))
def test_a_workbook_with_a_damaged_part(file, workbook_parts, edits, part):
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive:
        for name, data in workbook_parts.items():
            archive.writestr(name, damaged(data, edits) if name == part else data)
    check_is_read_or_refused(file(content.getvalue(), "posts.xlsx"))


@given(st.lists(fragments, max_size=30).map(b"".join), st.sampled_from(["csv", "tsv", "jsonl"]))
def test_a_jumble_of_syntax(file, content, suffix):
    check_is_read_or_refused(file(content, f"posts.{suffix}"))
