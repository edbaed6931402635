"""Where the table is in a grid of cells: under which titles, and with or without a header."""

import re
import warnings
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import reduce
from itertools import starmap
from typing import TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fopu._base.cells import name_key
from fopu._base.errors import FopuError, FopuWarning
from fopu._files.tables.base import Chunk, Positions, check_width

SAMPLE_ROWS = 200

# The line or row at which a record starts, and its cells.
Record: TypeAlias = tuple[int, list[str]]

_USUAL_NAMES = {"text", "reported", "label", "id", "score"}
_TOTAL = re.compile(
    r"(?=[^a-z])(?i:(grand |overall )?(totals?|sum)|summe|gesamt\w*|total[ei]|totaal|итого)"
    r":?|合计|合計"
)
_NUMBER = re.compile(r"[-+]?(\d+[.,]?\d*|[.,]\d+)([eE][-+]?\d+)?")


@dataclass(frozen=True)
class Layout:
    header: list[str] | None  # As written.
    names: list[str]  # Trimmed, and each one different.
    first_line: int  # Of the header, or else of the first row.

    @property
    def schema(self) -> pa.Schema:
        return pa.schema([(name, pa.string()) for name in self.names])

    def chunk(self, records: Sequence[Record]) -> Chunk:
        """Records of the full width, as a table."""
        columns = [
            pa.array([cells[at] for _, cells in records], pa.string())
            for at in range(len(self.names))
        ]
        return pa.table(columns, self.names), np.array([line for line, _ in records], np.int64)

    def data_rows(self, chunks: Iterable[Chunk], name: str) -> Iterator[Chunk]:
        """Less the header, its repeats in files joined end to end, empty rows, and totals."""
        last = None
        for table, lines in starmap(self._filled_rows, chunks):
            if len(lines):
                yield from [last] if last else []
                last = table, lines
        if last and _are_totals([column[-1].as_py().strip() for column in last[0].columns]):
            message = f"{name}: its last row is taken for a row of totals, and left out."
            warnings.warn(message, FopuWarning, stacklevel=2)
            last = last[0][:-1], last[1][:-1]
        yield from [last] if last else []

    def _filled_rows(self, table: pa.Table, lines: Positions) -> Chunk:
        if self.header and len(lines) and lines[0] == self.first_line:
            table, lines = table[1:], lines[1:]
        cells = [pc.utf8_trim(column, " \t\r\n\xa0\ufeff") for column in table.columns]
        unwanted = [[""] * len(cells)] if len(cells) > 1 else []
        if self.header and len(cells) > 1:
            unwanted.append([name.strip() for name in self.header])
        for row in unwanted:
            if pc.any(pc.equal(cells[0], row[0])).as_py():
                keep = pc.invert(reduce(pc.and_, map(pc.equal, cells, row)))
                table, lines = table.filter(keep), lines[np.asarray(keep)]
                cells = [column.filter(keep) for column in cells]
        return table, lines


def find_layout(
    sample: Sequence[Record], expect: Sequence[str], has_header: bool | None, name: str
) -> Layout:
    """`expect` holds the names that the caller will ask for; a row that has them is the header."""
    records = [record for record in sample if _filled(record[1])]
    if not records:
        raise FopuError(f"{name} is empty.")
    start = None if has_header is False else _row_naming(records, expect)
    if start is None:
        start = _first_full_row(records)
        if has_header is None:
            by_position = any(wanted.isdecimal() for wanted in expect)
            has_header = _opens_with_header([cells for _, cells in records[start:]], by_position)
    else:
        has_header = True
    line, cells = records[start]
    check_width(cells, name)
    if has_header:
        return Layout(cells, _distinct(cells), line)
    if start:
        message = f"{name}: what stands above line {line} is taken for a title, and left out."
        warnings.warn(message, FopuWarning, stacklevel=2)
    return Layout(None, _distinct([""] * len(cells)), line)


def names_found(cells: Sequence[str], expect: Sequence[str]) -> int:
    wanted = {name_key(name) for name in expect if not name.isdecimal()}
    return len(wanted & {name_key(cell) for cell in cells if len(cell) < 200})


def _filled(cells: Sequence[str]) -> int:
    return sum(bool(cell.strip()) for cell in cells)


def _are_totals(cells: Sequence[str]) -> bool:
    """A label such as "Total", then only numbers and blanks."""
    label, *others = [*filter(None, cells)] or [""]
    are_numbers = all(_NUMBER.fullmatch(re.sub(r"[ ,.'%]", "", cell)) for cell in others)
    return bool(_TOTAL.fullmatch(label) and others and are_numbers)


def _row_naming(records: Sequence[Record], expect: Sequence[str]) -> int | None:
    """A post that happens to say "text" is no header, so below the top it takes more evidence."""
    found = [names_found(cells, expect) for _, cells in records]
    if not any(found):
        return None
    top = _first_full_row(records)
    best = max(range(len(records)), key=lambda at: (found[at], at == top, -at))
    if best <= top or found[best] > 1:
        return best
    filled_above = max(_filled(cells) for _, cells in records[:best])
    follows_gap = records[best][0] > records[best - 1][0] + 1
    is_set_apart = follows_gap or filled_above < _filled(records[best][1])
    return best if is_set_apart and not _holds_data([row for _, row in records[best:]]) else None


def _first_full_row(records: Sequence[Record]) -> int:
    """Titles are shorter than the rows of the table, or one cell padded to their width."""
    width = Counter(len(cells) for _, cells in reversed(records)).most_common(1)[0][0]
    fewest_filled = min(_filled(cells) for _, cells in records[len(records) // 2 :])
    for at, (_, cells) in enumerate(records):
        if len(cells) >= width and _filled(cells) >= min(2, fewest_filled):
            return at
    return 0


def _opens_with_header(rows: Sequence[list[str]], by_position: bool) -> bool:
    if _USUAL_NAMES & {name_key(cell) for cell in rows[0]}:
        return True
    if _holds_data(rows):
        return False
    # A user who names columns by position probably has no header. A word above a column of numbers
    # shows that there is one after all.
    return not by_position or any(
        top and below and all(map(_NUMBER.fullmatch, below)) for top, below in _columns(rows)
    )


def _holds_data(rows: Sequence[list[str]]) -> bool:
    """Whether the first row has a number, a sentence, or a value that its column has again."""
    return any(
        _NUMBER.fullmatch(top) or len(top) > 100 or top in below for top, below in _columns(rows)
    )


def _columns(rows: Sequence[list[str]]) -> list[tuple[str, list[str]]]:
    """Each column's first cell, and the filled cells below it."""
    first = rows[0]
    others = [row for row in rows[1:] if len(row) == len(first) and row != first]
    return [
        (top.strip(), [row[at].strip() for row in others if row[at].strip()])
        for at, top in enumerate(first)
    ]


def _distinct(header: Sequence[str]) -> list[str]:
    """An unnamed column gets its position, and a second `text` becomes `text (2)`."""
    names: dict[str, None] = {}
    for position, cell in enumerate(header, 1):
        name = written = cell.strip() or str(position)
        copy = 1
        while name in names:
            copy += 1
            name = f"{written} ({copy})"
        names[name] = None
    return list(names)
