"""Writing tables. The file's name picks the format, and the file appears whole or not at all."""

import bz2
import gzip
import lzma
import os
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path
from typing import IO, Any, Protocol

import pyarrow as pa
import pyarrow.compute as pc

from fopu._base.atomic import atomic_path
from fopu._base.errors import FopuError
from fopu._files.tables.base import HOLDS_JSON
from fopu._files.tables.formulas import marked
from fopu._files.tables.locations import format_suffix, zstd
from fopu._files.tables.spelling import as_strings, to_json

_ROW_GROUP_BYTES = 8 << 20
_COMPRESSORS: dict[str, Callable[[IO[bytes]], Any]] = {
    ".gz": lambda file: gzip.GzipFile("", "wb", 6, file, mtime=0),
    ".bz2": partial(bz2.open, mode="wb"),
    ".xz": partial(lzma.open, mode="wb"),
    ".zst": partial(zstd.open, mode="wb"),
}


class Writer(Protocol):
    def write(self, table: pa.Table) -> None:
        """Add rows. Every table must have the columns of the first, which may be empty."""

    def close(self) -> None: ...


@contextmanager
def open_writer(path: str | os.PathLike[str]) -> Iterator[Writer]:
    """A name with no suffix, such as `-` for standard output, gets CSV."""
    suffix = format_suffix(os.fspath(path))
    if suffix not in _WRITERS:
        known = ", ".join(filter(None, _WRITERS))
        raise FopuError(f"Cannot tell the format of {path}. End its name with one of {known}.")
    with ExitStack() as stack:
        file = stack.enter_context(stack.enter_context(atomic_path(path)).open("wb"))
        if compress := _COMPRESSORS.get(Path(path).suffix.lower()):
            file = stack.enter_context(compress(file))
        writer = _WRITERS[suffix](file)
        stack.callback(writer.close)
        yield writer


def write_table(path: str | os.PathLike[str], table: pa.Table) -> None:
    with open_writer(path) as writer:
        writer.write(table)


class _DelimitedWriter:
    """Quotes only what needs it, which Arrow's own writer cannot do."""

    def __init__(self, file: IO[bytes], separator: str) -> None:
        self._file = file
        self._separator = separator
        self._has_header = False

    def write(self, table: pa.Table) -> None:
        if not self._has_header:
            self._write_rows([pa.array([name]) for name in table.column_names])
            self._has_header = True
        for rows in table.to_batches(max_chunksize=10_000):
            self._write_rows(rows.columns)

    def close(self) -> None:
        pass

    def _write_rows(self, columns: list[pa.Array]) -> None:
        cells = [self._cells(column, is_alone=len(columns) == 1) for column in columns]
        lines = pc.binary_join_element_wise(*cells, self._separator)
        if len(lines):
            content = pc.binary_join(pa.ListArray.from_arrays([0, len(lines)], lines), "\n")
            self._file.write(content[0].as_buffer())
            self._file.write(b"\n")

    def _cells(self, column: pa.Array, is_alone: bool) -> pa.Array:
        texts = as_strings(column).fill_null("")
        if pa.types.is_primitive(column.type) and not is_alone:
            return texts
        texts = marked(texts)
        # Whichever separator the spreadsheet assumes, it must not start a new cell inside a text.
        needs_quotes = pc.match_substring_regex(texts, r'[",;\t\r\n]|^ ' + "|^$" * is_alone)
        quoted = pc.binary_join_element_wise('"', pc.replace_substring(texts, '"', '""'), '"', "")
        return pc.if_else(needs_quotes, quoted, texts)


class _JsonWriter:
    def __init__(self, file: IO[bytes], as_array: bool) -> None:
        self._file = file
        self._as_array = as_array
        self._has_rows = False

    def write(self, table: pa.Table) -> None:
        keys = [to_json(name) for name in table.column_names]
        for row in zip(*map(_json_values, table.schema, table.columns), strict=True):
            pairs = ", ".join(f"{key}: {value}" for key, value in zip(keys, row, strict=True))
            if self._as_array:
                self._file.write(b",\n" if self._has_rows else b"[\n")
            self._file.write(f"{{{pairs}}}".encode() + b"\n" * (not self._as_array))
            self._has_rows = True

    def close(self) -> None:
        if self._as_array:
            self._file.write(b"\n]\n" if self._has_rows else b"[]\n")


class _ParquetWriter:
    def __init__(self, file: IO[bytes]) -> None:
        self._file = file
        self._writer: Any = None
        self._pending: list[pa.Table] = []

    def write(self, table: pa.Table) -> None:
        import pyarrow.parquet as pq

        self._writer = self._writer or pq.ParquetWriter(self._file, table.schema)
        self._pending.append(table)
        if sum(each.nbytes for each in self._pending) > _ROW_GROUP_BYTES:
            self._flush()

    def close(self) -> None:
        if self._writer:
            try:
                self._flush()
            finally:
                self._writer.close()

    def _flush(self) -> None:
        pending, self._pending = self._pending, []
        if pending:
            self._writer.write_table(pa.concat_tables(pending))


def _workbook_writer(file: IO[bytes]) -> Writer:
    from fopu._files.tables.workbook_writer import WorkbookWriter

    return WorkbookWriter(file)


_WRITERS: dict[str, Callable[[IO[bytes]], Writer]] = {
    "": partial(_DelimitedWriter, separator=","),
    ".csv": partial(_DelimitedWriter, separator=","),
    ".tsv": partial(_DelimitedWriter, separator="\t"),
    ".jsonl": partial(_JsonWriter, as_array=False),
    ".ndjson": partial(_JsonWriter, as_array=False),
    ".json": partial(_JsonWriter, as_array=True),
    ".parquet": _ParquetWriter,
    ".xlsx": _workbook_writer,
}


def _json_values(field: pa.Field, column: pa.ChunkedArray) -> list[str]:
    if field.metadata == HOLDS_JSON:
        return list(column.fill_null("null").to_pylist())
    if pa.types.is_temporal(column.type):
        column = as_strings(column)
    return list(map(to_json, column.to_pylist()))
