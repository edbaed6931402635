"""Excel workbooks. Cells are read as text, just as if the sheet had been saved as CSV.

calamine is faster than openpyxl, but drops a post that starts with `=`.
"""

import re
import warnings
import zipfile
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from datetime import datetime, time
from itertools import islice
from typing import IO, Any

from fopu._base.errors import FopuError, warn
from fopu._files.tables.base import MAX_ROW_BYTES, Chunk, Record, listed, too_long
from fopu._files.tables.layout import SAMPLE_ROWS, GridFile, names_found
from fopu._files.tables.spelling import whole_characters

MAX_UNPACKED_BYTES = 256 << 20
MAX_SHEET_ROWS = 1 << 20
EXACT_DIGITS = 15  # Excel rounds longer numbers, which would change an id.

_MAX_TAGS_HELD = 1_000_000
_UNREAD_PARTS = re.compile(r"xl/(calcChain|pivotCache|media|embeddings|drawings|comments|model)")
_ROWS_PER_CHUNK = 1000
_ESCAPE = re.compile("_x([0-9A-Fa-f]{4})_")


class WorkbookFile(GridFile):
    """The visible sheet that has the expected columns, or else the first with anything in it."""

    unit = "row"

    def _sample(self) -> list[Record]:
        with self._content() as file, zipfile.ZipFile(file) as archive:
            self._check_parts(archive)
        with self._open(formulas=True) as book:
            titles = [sheet.title for sheet in book.worksheets if sheet.sheet_state == "visible"]
        samples = {title: list(islice(self._records(title), SAMPLE_ROWS)) for title in titles}
        fits = {
            title: max(names_found(cells, self.expect) for _, cells in sample)
            for title, sample in samples.items()
            if sample
        }
        if not fits:
            raise FopuError(f"{self.name} is empty.")
        self._title, *rivals = [title for title in fits if fits[title] == max(fits.values())]
        if rivals:
            warn(f"{self.name}: only the sheet {self._title!r} is read, not {listed(rivals)}.")
        width = max(len(cells) for _, cells in samples[self._title])
        return [_padded(record, width) for record in samples[self._title]]

    def _grid(self) -> Iterator[Chunk]:
        some: list[Record] = []
        # Count bytes too: a workbook stores a repeated text once, so a small file can hold a lot.
        size = 0
        for record in self._records(self._title):
            if record[0] >= self.first_line:
                some.append(_padded(record, len(self.schema)))
                size += sum(map(len, record[1]))
            if len(some) == _ROWS_PER_CHUNK or size > MAX_ROW_BYTES:
                yield self.chunk(some)
                some, size = [], 0
        yield self.chunk(some)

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
                self.check_width(values)
                if sum(len(each) for each in values if isinstance(each, str)) > MAX_ROW_BYTES:
                    raise too_long(f"{self.name}, row {number}")
                if values:
                    yield number, list(map(_as_text, values))

    def _rows(self, stack: ExitStack, title: str, formulas: bool) -> Iterator[tuple[int, Any]]:
        sheet = stack.enter_context(self._open(formulas))[title]
        sheet.reset_dimensions()  # Some programs write a wrong size, which would cut rows off.
        return enumerate(islice(sheet.iter_rows(), MAX_SHEET_ROWS), 1)

    @contextmanager
    def _open(self, formulas: bool) -> Iterator[Any]:
        import openpyxl  # which would slow every command's start

        with self._content() as file:
            with warnings.catch_warnings(action="ignore"):  # They are about styles.
                book = openpyxl.load_workbook(file, read_only=True, data_only=not formulas)
            with closing(book):
                yield book

    @contextmanager
    def _content(self) -> Iterator[IO[bytes]]:
        with self.location.open() as file:
            try:
                yield file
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
        for name in archive.namelist():
            if not _UNREAD_PARTS.match(name) and _is_too_dense(archive, name):
                raise FopuError(
                    f"{self.name} has more XML tags in one row or part than the limit of "
                    f"{_MAX_TAGS_HELD:,}. Save it as CSV."
                )


def _is_too_dense(archive: zipfile.ZipFile, part: str) -> bool:
    """openpyxl keeps an object for each tag until a row or a shared string ends."""
    held = 0
    with archive.open(part) as xml:
        while held <= _MAX_TAGS_HELD and (block := xml.read(1 << 18)):
            end = max(block.rfind(b"row>"), block.rfind(b"si>"))
            held = block.count(b"<", end + 1) + (held if end < 0 else 0)
    return held > _MAX_TAGS_HELD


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
            return whole_characters(_ESCAPE.sub(lambda found: chr(int(found[1], 16)), value))
        case int() if set(str(abs(value))[EXACT_DIGITS:]) == {"0"}:
            return f"{value:.14e}"  # Excel pads with zeros, which must not pass for an id's digits.
    return str(value)
