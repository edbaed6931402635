"""Writing xlsx. A text is always stored as text, so no post ever runs as a formula."""

import math
import re
import warnings
from typing import IO, Any

import openpyxl
import pyarrow as pa
from openpyxl.cell import WriteOnlyCell

from fopu._base.errors import FopuError, FopuWarning
from fopu._files.tables.spelling import as_strings
from fopu._files.tables.workbook import EXACT_DIGITS, MAX_SHEET_ROWS

_MAX_CELL_CHARACTERS = 32_767  # In UTF-16, where an emoji counts as two.
_PLAIN_NUMBER = re.compile(r"0|-?[1-9][0-9]*|-?(0|[1-9][0-9]*)\.[0-9]*[1-9]")
# What XML cannot hold, and an underscore that would read as the start of such an escape.
_NEEDS_ESCAPE = re.compile("[\x00-\x08\x0b-\x1f\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4}_)")


class WorkbookWriter:
    def __init__(self, file: IO[bytes]) -> None:
        self._file = file
        self._book = openpyxl.Workbook(write_only=True)
        self._sheet = self._book.create_sheet("rows")
        self._sheet.freeze_panes = "A2"
        self._rows = 0

    def write(self, table: pa.Table) -> None:
        if not self._rows:
            self._sheet.append(list(map(self._text_cell, table.column_names)))
            self._rows = 1
        self._rows += len(table)
        if self._rows > MAX_SHEET_ROWS:
            raise FopuError(f"A sheet holds at most {MAX_SHEET_ROWS:,} rows. Use CSV or Parquet.")
        for row in zip(*map(_values, table.columns), strict=True):
            self._sheet.append(list(map(self._cell, row)))

    def close(self) -> None:
        self._book.save(self._file)

    def _cell(self, value: object) -> object:
        if isinstance(value, float):
            return value if math.isfinite(value) else None
        if not isinstance(value, str):
            return value
        if len(value) <= EXACT_DIGITS and _PLAIN_NUMBER.fullmatch(value):
            return float(value) if "." in value else int(value)
        return self._text_cell(value) if value else None

    def _text_cell(self, text: str) -> Any:
        escaped = _NEEDS_ESCAPE.sub(lambda found: f"_x{ord(found[0]):04X}_", text)
        kept = escaped.encode("utf-16-le")[: 2 * _MAX_CELL_CHARACTERS].decode("utf-16-le", "ignore")
        if kept != escaped:
            message = f"Texts are cut to the {_MAX_CELL_CHARACTERS:,} characters that a cell holds."
            warnings.warn(message, FopuWarning, stacklevel=2)
        cell = WriteOnlyCell(self._sheet, kept)
        cell.data_type = "s"
        return cell


def _values(column: pa.ChunkedArray) -> list[Any]:
    is_native = pa.types.is_boolean(column.type) or pa.types.is_floating(column.type)
    return list((column if is_native else as_strings(column)).to_pylist())
