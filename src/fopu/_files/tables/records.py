"""Splitting delimited text into records: with arrays where it is regular, else row by row."""

import csv
import io
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from fopu._files.tables.base import MAX_ROW_BYTES, Positions
from fopu._files.tables.layout import Record

_QUOTE, _CR, _LF = b'"\r\n'


@dataclass(frozen=True)
class Dialect:
    separator: str
    quoted: bool = True  # Otherwise a quote is a character like any other.
    padded: bool = False  # A space follows each separator.


@dataclass(frozen=True)
class Stretch:
    """The whole records at the start of a block."""

    size: int  # In bytes.
    lines: int
    starts: Positions  # The line of each record that is not empty, from 0.


class RecordParser:
    """The records of a block, by the `csv` module. It forgives a quote inside a bare field."""

    def __init__(self, block: bytes, dialect: Dialect, first_line: int, is_last: bool) -> None:
        # A carriage return at the very end may be half of a pair.
        end = len(block) if is_last else max(block.rfind(b"\n"), block.rfind(b"\r", 0, -1)) + 1
        self._text = io.StringIO(block[:end].decode(), newline="")
        self._dialect = dialect
        self._is_last = is_last
        self._position = 0
        self._is_exhausted = False
        self.line = first_line  # Where the next record starts, or the one that raised `csv.Error`.

    @property
    def size(self) -> int:
        """The bytes that the records so far took up."""
        return len(self._text.getvalue()[: self._position].encode())

    def __iter__(self) -> Iterator[Record]:
        csv.field_size_limit(max(csv.field_size_limit(), 2 * MAX_ROW_BYTES))
        first_line = self.line
        reader = csv.reader(
            self._lines(),
            delimiter=self._dialect.separator,
            quoting=csv.QUOTE_MINIMAL if self._dialect.quoted else csv.QUOTE_NONE,
            skipinitialspace=self._dialect.padded,
            strict=True,
        )
        try:
            for cells in reader:
                start, self.line = self.line, first_line + reader.line_num
                self._position = self._text.tell()
                if cells:
                    yield start, cells
        except csv.Error:
            if self._is_last or not self._is_exhausted:
                raise

    def _lines(self) -> Iterator[str]:
        yield from iter(self._text.readline, "")
        self._is_exhausted = True


def regular_stretch(block: bytes, dialect: Dialect, is_last: bool) -> Stretch | None:
    """None unless each quote opens a field, closes one or is doubled, as RFC 4180 has it.

    Then a line end lies inside a field exactly when an odd number of quotes precedes it.
    """
    needs_end = is_last and not block.endswith(b"\n")
    data = np.frombuffer(block + b"\n" if needs_end else block, np.uint8)
    ends = np.flatnonzero(data == _LF)
    if b"\r" in block:
        returns = np.flatnonzero(data[:-1] == _CR)
        ends = np.sort(np.concatenate([ends, returns[data[returns + 1] != _LF]]))
    if not len(ends):
        return Stretch(0, 0, ends)

    closing_lines = np.arange(len(ends))
    if dialect.quoted:
        quotes = np.flatnonzero(data[: ends[-1]] == _QUOTE)
        may_adjoin = np.zeros(256, bool)
        may_adjoin[[_QUOTE, _CR, _LF, ord(dialect.separator)]] = True
        opening, closing = quotes[::2], quotes[1::2]
        neighbours = np.concatenate([opening[opening > 0] - 1, closing + 1])
        if not may_adjoin[data[neighbours]].all() or (is_last and len(quotes) % 2):
            return None
        closing_lines = np.flatnonzero(np.searchsorted(quotes, ends) % 2 == 0)
    if not len(closing_lines):
        return Stretch(0, 0, closing_lines)

    stops = ends[closing_lines] + 1
    first_bytes = data[np.concatenate([[0], stops[:-1]])]
    starts = np.concatenate([[0], closing_lines[:-1] + 1])
    is_empty = (first_bytes == _CR) | (first_bytes == _LF)
    return Stretch(int(stops[-1]), int(closing_lines[-1]) + 1, starts[~is_empty])
