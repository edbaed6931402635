"""Writing xlsx. A text is always stored as text, so no post ever runs as a formula."""

import math
import re
from collections.abc import Iterable
from typing import IO, Any

import openpyxl
import pyarrow as pa
from openpyxl.cell import WriteOnlyCell

from fopu._base.errors import FopuError, warn
from fopu._files.tables.spelling import as_strings
from fopu._files.tables.workbook import EXACT_DIGITS, MAX_SHEET_ROWS

_MAX_CELL_CHARACTERS = 32_767  # In UTF-16, where an emoji counts as two.
_PLAIN_NUMBER = re.compile(r"0|-?[1-9][0-9]*|-?(0|[1-9][0-9]*)\.[0-9]*[1-9]")
# What XML cannot hold, and an underscore that would read as the start of such an escape.
_NEEDS_ESCAPE = re.compile("[\x00-\x08\x0b-\x1f\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4}_)")


def write_workbook(file: IO[bytes], schema: pa.Schema, tables: Iterable[pa.Table]) -> None:
    book, rows = openpyxl.Workbook(write_only=True), 1
    sheet = book.create_sheet("rows")
    sheet.freeze_panes = "A2"
    try:
        sheet.append([_text_cell(sheet, name) for name in schema.names])
        for table in tables:
            if (rows := rows + len(table)) > MAX_SHEET_ROWS:
                raise FopuError(f"A sheet holds only {MAX_SHEET_ROWS:,} rows. Use CSV or Parquet.")
            for row in zip(*map(_values, table.columns), strict=True):
                sheet.append([_cell(sheet, value) for value in row])
    finally:
        book.save(file)  # Only this removes openpyxl's temporary file.


def _cell(sheet: Any, value: object) -> object:
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    if not isinstance(value, str):
        return value
    if len(value) <= EXACT_DIGITS and _PLAIN_NUMBER.fullmatch(value):
        return float(value) if "." in value else int(value)
    return _text_cell(sheet, value) if value else None


def _text_cell(sheet: Any, text: str) -> Any:
    escaped = _NEEDS_ESCAPE.sub(lambda found: f"_x{ord(found[0]):04X}_", text)
    kept = escaped.encode("utf-16-le")[: 2 * _MAX_CELL_CHARACTERS].decode("utf-16-le", "ignore")
    if kept != escaped:
        warn(f"Texts are cut to the {_MAX_CELL_CHARACTERS:,} characters that a cell holds.")
    cell = WriteOnlyCell(sheet, kept)
    cell.data_type = "s"
    return cell


def _values(column: pa.ChunkedArray) -> list[Any]:
    is_native = pa.types.is_boolean(column.type) or pa.types.is_floating(column.type)
    return list((column if is_native else as_strings(column)).to_pylist())
