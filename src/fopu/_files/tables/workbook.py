"""Excel workbooks. Cells are read as text, just as if the sheet had been saved as CSV."""

import warnings
import zipfile
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from datetime import datetime, time
from itertools import islice
from typing import Any

import openpyxl
from openpyxl.utils.escape import unescape

from fopu._base.errors import FopuError, FopuWarning
from fopu._files.tables.base import Chunk, ReadOptions, check_width, listed
from fopu._files.tables.layout import SAMPLE_ROWS, Record, find_layout, names_found
from fopu._files.tables.locations import Location

MAX_UNPACKED_BYTES = 256 << 20
MAX_SHEET_ROWS = 1 << 20

_ROWS_PER_CHUNK = 1000


class WorkbookFile:
    """The visible sheet that has the expected columns, or else the first with anything in it."""

    unit = "row"
    rows: int | None = None

    def __init__(self, location: Location, options: ReadOptions, expect: Sequence[str]) -> None:
        self.name = location.name
        self._location = location
        with self._open(formulas=True) as book:
            titles = [sheet.title for sheet in book.worksheets if sheet.sheet_state == "visible"]
        samples = {title: list(islice(self._records(title), SAMPLE_ROWS)) for title in titles}
        fits = {
            title: max(names_found(cells, expect) for _, cells in sample)
            for title, sample in samples.items()
            if sample
        }
        if not fits:
            raise FopuError(f"{self.name} is empty.")
        self._title, *rivals = [title for title in fits if fits[title] == max(fits.values())]
        if rivals:
            message = f"{self.name}: only the sheet {self._title!r} is read, not {listed(rivals)}."
            warnings.warn(message, FopuWarning, stacklevel=2)
        width = max(len(cells) for _, cells in samples[self._title])
        sample = [_padded(record, width) for record in samples[self._title]]
        self._layout = find_layout(sample, expect, options.header, self.name)
        self.schema = self._layout.schema

    def chunks(self, columns: list[str]) -> Iterator[Chunk]:
        records = (
            _padded(record, len(self.schema))
            for record in self._records(self._title)
            if record[0] >= self._layout.first_line
        )
        while some := list(islice(records, _ROWS_PER_CHUNK)):
            table, rows = self._layout.data_rows(*self._layout.chunk(some))
            yield table.select(columns), rows

    def _records(self, title: str) -> Iterator[Record]:
        with ExitStack() as stack:
            results = None  # Of formulas. They take a second parse, which few sheets need.
            for number, row in self._rows(stack, title, formulas=True):
                values = [cell.value for cell in row]
                if any(cell.data_type == "f" for cell in row):
                    results = results or self._rows(stack, title, formulas=False)
                    computed = next(cells for at, cells in results if at == number)
                    values = list(map(_result_or_formula, computed, values))
                while values and values[-1] is None:
                    values.pop()
                check_width(values, self.name)
                if values:
                    yield number, list(map(_as_text, values))

    def _rows(self, stack: ExitStack, title: str, formulas: bool) -> Iterator[tuple[int, Any]]:
        sheet = stack.enter_context(self._open(formulas))[title]
        sheet.reset_dimensions()  # Some programs write a wrong size, which would cut rows off.
        return enumerate(islice(sheet.iter_rows(), MAX_SHEET_ROWS), 1)

    @contextmanager
    def _open(self, formulas: bool) -> Iterator[Any]:
        with self._location.open() as file:
            try:
                with zipfile.ZipFile(file) as archive:
                    self._check_parts(archive)
                with warnings.catch_warnings(action="ignore"):  # They are about styles.
                    book = openpyxl.load_workbook(file, read_only=True, data_only=not formulas)
                with closing(book):
                    yield book
            except (FopuError, MemoryError):
                raise
            except Exception as error:  # openpyxl lets through whatever a damaged part raises.
                raise FopuError(f"{self.name} is not a sound xlsx workbook: {error}") from error

    def _check_parts(self, archive: zipfile.ZipFile) -> None:
        if not any(name.startswith("xl/") for name in archive.namelist()):
            raise FopuError(f"{self.name} is a zip archive but not an xlsx workbook. Unpack it.")
        if sum(part.file_size for part in archive.infolist()) > MAX_UNPACKED_BYTES:
            raise FopuError(
                f"{self.name} unpacks to more than the limit of {MAX_UNPACKED_BYTES >> 20} MiB. "
                "Save it as CSV."
            )


def _result_or_formula(cell: Any, formula: object) -> object:
    """A formula that was never computed is not a blank, and may be a post that starts with `=`."""
    return formula if cell.value is None and cell.data_type == "n" else cell.value


def _padded(record: Record, width: int) -> Record:
    number, cells = record
    return number, (cells + [""] * width)[:width]


def _as_text(value: object) -> str:
    match value:
        case None:
            return ""
        case bool():
            return str(value).lower()
        case datetime() if value.time() == time():
            return value.date().isoformat()
        case str() if "_x" in value:
            # An emoji may be escaped as two halves.
            halves = unescape(value).encode("utf-16", "surrogatepass")
            return str(halves.decode("utf-16", "replace"))
    return str(value)
