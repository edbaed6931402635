"""Writing tables. The file's name picks the format, and the file appears whole or not at all."""

import os
from collections.abc import Callable, Iterable
from contextlib import nullcontext
from functools import partial
from itertools import chain
from pathlib import Path
from typing import IO

import pyarrow as pa
import pyarrow.compute as pc

from fopu._base.atomic import atomic_path
from fopu._base.errors import FopuError
from fopu._files.tables.base import HOLDS_JSON
from fopu._files.tables.compression import COMPRESSORS, format_suffix
from fopu._files.tables.formulas import marked
from fopu._files.tables.spelling import as_strings, to_json

_ROW_GROUP_BYTES = 8 << 20


def write_table(
    path: str | os.PathLike[str], table: pa.Table, more: Iterable[pa.Table] = ()
) -> None:
    """`more` have the same columns. A name with no suffix, such as `-`, gets CSV."""
    if (write := _WRITERS.get(format_suffix(os.fspath(path)) or ".csv")) is None:
        known = ", ".join(_WRITERS)
        raise FopuError(f"Cannot tell the format of {path}. End its name with one of {known}.")
    compress = COMPRESSORS.get(Path(path).suffix.lower(), nullcontext)
    with atomic_path(path) as scratch, scratch.open("wb") as file, compress(file) as packed:
        write(packed, table.schema, chain([table], more))


def _write_delimited(
    separator: str, file: IO[bytes], schema: pa.Schema, tables: Iterable[pa.Table]
) -> None:
    """Quotes only what needs it, which Arrow's own writer cannot do."""
    header = [pa.array([name]) for name in schema.names]
    rows = (batch.columns for table in tables for batch in table.to_batches(10_000) if len(batch))
    for columns in chain([header], rows):
        cells = [_cells(column, is_alone=len(columns) == 1) for column in columns]
        lines = pc.binary_join_element_wise(*cells, separator)
        (content,) = pc.binary_join(pa.ListArray.from_arrays([0, len(lines)], lines), "\n")
        file.writelines([content.as_buffer(), b"\n"])


def _cells(column: pa.Array, is_alone: bool) -> pa.Array:
    texts = as_strings(column).fill_null("")
    if pa.types.is_primitive(column.type) and not is_alone:
        return texts
    texts = marked(texts)
    # Whichever separator the spreadsheet assumes, it must not start a new cell inside a text.
    needs_quotes = pc.match_substring_regex(texts, r'[",;\t\r\n]|^ ' + "|^$" * is_alone)
    quoted = pc.binary_join_element_wise('"', pc.replace_substring(texts, '"', '""'), '"', "")
    return pc.if_else(needs_quotes, quoted, texts)


def _write_json_lines(file: IO[bytes], schema: pa.Schema, tables: Iterable[pa.Table]) -> None:
    file.writelines(row + b"\n" for row in _objects(schema, tables))


def _write_json(file: IO[bytes], schema: pa.Schema, tables: Iterable[pa.Table]) -> None:
    file.write(b"[")
    for number, row in enumerate(_objects(schema, tables)):
        file.write((b",\n" if number else b"\n") + row)
    file.write(b"\n]\n")


def _objects(schema: pa.Schema, tables: Iterable[pa.Table]) -> Iterable[bytes]:
    keys = [to_json(name) for name in schema.names]
    for table in tables:
        for row in zip(*map(_json_values, schema, table.columns), strict=True):
            pairs = ", ".join(f"{key}: {value}" for key, value in zip(keys, row, strict=True))
            yield f"{{{pairs}}}".encode()


def _json_values(field: pa.Field, column: pa.ChunkedArray) -> list[str]:
    if field.metadata == HOLDS_JSON:
        return list(column.fill_null("null").to_pylist())
    if pa.types.is_temporal(column.type):
        column = as_strings(column)
    return list(map(to_json, column.to_pylist()))


def _write_parquet(file: IO[bytes], schema: pa.Schema, tables: Iterable[pa.Table]) -> None:
    import pyarrow.parquet as pq

    group: list[pa.Table] = []
    with pq.ParquetWriter(file, schema) as writer:
        for table in tables:
            if sum(each.nbytes for each in group) > _ROW_GROUP_BYTES:
                writer.write_table(pa.concat_tables(group))
                group = []
            group.append(table)
        writer.write_table(pa.concat_tables(group))


def _write_workbook(file: IO[bytes], schema: pa.Schema, tables: Iterable[pa.Table]) -> None:
    from fopu._files.tables.workbook_writer import write_workbook

    write_workbook(file, schema, tables)


_WRITERS: dict[str, Callable[[IO[bytes], pa.Schema, Iterable[pa.Table]], None]] = {
    ".csv": partial(_write_delimited, ","),
    ".tsv": partial(_write_delimited, "\t"),
    ".jsonl": _write_json_lines,
    ".ndjson": _write_json_lines,
    ".json": _write_json,
    ".parquet": _write_parquet,
    ".xlsx": _write_workbook,
}
