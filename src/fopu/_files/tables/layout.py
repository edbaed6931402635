"""Where the table is in a grid of cells: under which titles, and with or without a header."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import chain, count, starmap

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fopu._base.arrays import Bools
from fopu._base.cells import name_key
from fopu._base.errors import FopuError, warn
from fopu._files.tables.base import Chunk, Positions, Record, TableFile

SAMPLE_ROWS = 200

_USUAL_NAMES = {"text", "reported", "label", "id", "score"}
_TOTAL = re.compile(
    r"(?=[^a-z])(?i:(grand |overall )?(totals?|sum)|summe|gesamt\w*|total[ei]|totaal|итого)"
    r":?|合计|合計"
)
_NUMBER = re.compile(r"[-+]?(\d+[.,]?\d*|[.,]\d+)([eE][-+]?\d+)?")


class GridFile(TableFile):
    """A CSV file or a sheet. Every cell is text, so that `007` and `NA` stay as written."""

    def _sample(self) -> list[Record]:
        """The first records."""
        raise NotImplementedError

    def _grid(self) -> Iterator[Chunk]:
        """The records from `first_line` on, at the full width."""
        raise NotImplementedError

    def _survey(self) -> pa.Schema:
        """A row that has the expected names is the header."""
        if not (records := [record for record in self._sample() if _filled(record[1])]):
            raise FopuError(f"{self.name} is empty.")
        has_header = self.options.header
        named = None if has_header is False else _row_naming(records, self.expect)
        start = _first_full_row(records) if named is None else named
        if has_header is None:
            rows = [cells for _, cells in records[start:]]
            has_header = named is not None or _opens_with_header(rows, self.expect)
        self.first_line, cells = records[start]
        self.check_width(cells)
        self._header = [cell.strip() for cell in cells] if has_header else None
        if start and not has_header:
            title = f"what stands above line {self.first_line}"
            warn(f"{self.name}: {title} is taken for a title, and left out.")
        return pa.schema(dict.fromkeys(_distinct(self._header or [""] * len(cells)), pa.string()))

    def chunks(self, columns: list[str]) -> Iterator[Chunk]:
        """Less the header, its repeats in files joined end to end, empty rows, and totals."""
        last = None
        for table, lines in starmap(self._filled_rows, self._grid()):
            if len(lines):
                yield from [last] if last else []
                last = table, lines
        if last and _are_totals([column[-1].as_py().strip() for column in last[0].columns]):
            warn(f"{self.name}: its last row is taken for a row of totals, and left out.")
            last = last[0][:-1], last[1][:-1]
        yield from [last] if last else []

    def _filled_rows(self, table: pa.Table, lines: Positions) -> Chunk:
        is_kept = lines != self.first_line if self._header else np.ones(len(lines), np.bool_)
        if table.num_columns > 1:
            for unwanted in filter(None, [[""] * table.num_columns, self._header]):
                is_kept &= ~_rows_like(table, unwanted)
        return (table, lines) if is_kept.all() else (table.filter(is_kept), lines[is_kept])


def names_found(cells: Sequence[str], expect: Sequence[str]) -> int:
    wanted = {name_key(name) for name in expect if not name.isdecimal()}
    return len(wanted & {name_key(cell) for cell in cells if len(cell) < 200})


def _rows_like(table: pa.Table, cells: Sequence[str]) -> Bools:
    """The shortest column comes first, as it nearly always settles that there are none."""
    is_like = np.ones(len(table), np.bool_)
    for column, cell in sorted(zip(table.columns, cells, strict=True), key=lambda it: it[0].nbytes):
        if is_like.any():
            is_like &= np.asarray(pc.equal(pc.utf8_trim(column, " \t\r\n\xa0\ufeff"), cell))
    return is_like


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


def _opens_with_header(rows: Sequence[list[str]], expect: Sequence[str]) -> bool:
    if _USUAL_NAMES & {name_key(cell) for cell in rows[0]}:
        return True
    if _holds_data(rows):
        return False
    # A user who names columns by position probably has no header. A word above a column of numbers
    # shows that there is one after all.
    return not any(map(str.isdecimal, expect)) or any(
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
        name = cell or str(position)
        choices = chain([name], (f"{name} ({copy})" for copy in count(2)))
        names[next(choice for choice in choices if choice not in names)] = None
    return list(names)
