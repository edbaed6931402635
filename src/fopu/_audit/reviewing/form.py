"""The sheet as a workbook to fill in: wrapped text, a list to choose from, and nothing else."""

import math
from collections.abc import Collection, Sequence
from io import BytesIO
from pathlib import Path
from typing import Any

import openpyxl
import pyarrow as pa
from openpyxl.styles import Alignment, Border, Font, PatternFill, Side
from openpyxl.worksheet.datavalidation import DataValidation

from fopu._files.tables.workbook_writer import write_workbook

_WIDTHS = {"row": 9, "verdict": 11, "text": 80}  # in characters
_OTHER_WIDTH, _INSTRUCTION_WIDTH = 20, 48
_LINE, _TALLEST_ROW = 15, 409  # in points
_TO_FILL_IN = PatternFill("solid", fgColor="FFF6D6")
_HEADING = PatternFill("solid", fgColor="E4E9F0")
_WRAPPED = Alignment(wrap_text=True, vertical="top", horizontal="left")
_RULED = Border(bottom=Side("thin", color="BFC4CB"))


def write_form(
    table: pa.Table, path: Path, instruction: str, choices: Sequence[str], hidden: Collection[str]
) -> None:
    """`instruction` is the name of an empty column, and `choices` are for the column `verdict`."""
    plain = BytesIO()
    write_workbook(plain, table.schema, [table])  # which sees to it that every text stays text
    book = openpyxl.load_workbook(plain)
    sheet = book.active
    sheet.title = "review"

    widths = _WIDTHS | {instruction: _INSTRUCTION_WIDTH}
    lines = [1] * sheet.max_row
    for name, cells in zip(table.column_names, sheet.columns, strict=True):
        column = sheet.column_dimensions[cells[0].column_letter]
        column.width, column.hidden = widths.get(name, _OTHER_WIDTH), name in hidden
        if not column.hidden:
            _dress(cells, to_fill_in=name == "verdict")
            needed = (_lines(str(cell.value or ""), column.width) for cell in cells)
            lines = list(map(max, lines, needed))
    for number, count in enumerate(lines, 1):
        sheet.row_dimensions[number].height = min(_LINE * count + 6, _TALLEST_ROW)

    verdicts = DataValidation(
        type="list",
        formula1=f'"{",".join(choices)}"',
        allow_blank=True,
        showErrorMessage=True,
        errorStyle="warning",  # since 1, 0 and the words of other languages are read too
        error=f"The usual answers are: {', '.join(choices)}.",
    )
    verdicts.add(f"B2:B{sheet.max_row}")
    sheet.add_data_validation(verdicts)
    sheet.sheet_view.selection[0].activeCell = sheet.sheet_view.selection[0].sqref = "B2"
    sheet.print_title_rows = "1:1"
    sheet.page_setup.orientation, sheet.page_setup.fitToHeight = "landscape", 0
    sheet.sheet_properties.pageSetUpPr.fitToPage = True
    with path.open("wb") as file:
        book.save(file)


def _dress(cells: Sequence[Any], to_fill_in: bool) -> None:
    for cell in cells:
        cell.alignment, cell.border = _WRAPPED, _RULED
        if to_fill_in:
            cell.fill = _TO_FILL_IN
    cells[0].font, cells[0].fill = Font(name="Calibri", size=11, bold=True), _HEADING


def _lines(text: str, width: float) -> int:
    """Spreadsheets do not all fit a row to its text on opening. Wrapping wastes about a tenth."""
    return sum(max(math.ceil(1.1 * len(line) / width), 1) for line in text.split("\n"))
