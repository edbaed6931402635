"""The column that says which rows were reported."""

import math
from collections.abc import Iterable, Sequence

import numpy as np

from fopu._base import cells
from fopu._base.arrays import Bools
from fopu._base.errors import FopuError
from fopu._files.tables.base import listed
from fopu._files.tables.batch import Batch

_VALUES_KEPT = 100
_FIX = "Say which value means reported with --positive VALUE."


class ReportedColumn:
    """Reads batch by batch; `check` then judges the column as a whole."""

    def __init__(self, name: str, positive: Sequence[str] | None = ()) -> None:
        self.name = name
        self._positive = {_meaning(value): value for value in positive or ()}
        self._seen: set[str] = set()

    def read(self, batch: Batch) -> Bools:
        values, indices = batch.distinct(self.name)
        self._seen = self.sample([*self._seen, *values])
        if self._positive:
            return np.array([_meaning(value) in self._positive for value in values], bool)[indices]
        counts = list(map(cells.count, values))
        if None in counts:
            row = int((indices == counts.index(None)).argmax())
            raise FopuError(
                f"{batch.place(row)}: cannot tell whether {listed([values[indices[row]]])} in "
                f"{self.name!r} means reported. The column holds {self._listed()}. {_FIX}"
            )
        return (np.array(counts, np.float64) > 0)[indices]

    def values_in(self, batch: Batch) -> set[str]:
        """What `check` needs to know of a batch that another process reads."""
        return self.sample(batch.distinct(self.name)[0])

    def check(self, seen: Iterable[str] = ()) -> None:
        self._seen = self.sample([*self._seen, *seen])
        if self._positive:
            if self._seen and not any(_meaning(value) in self._positive for value in self._seen):
                raise FopuError(
                    f"No row has {listed(self._positive.values())} in {self.name!r}. "
                    f"The column holds {self._listed()}."
                )
            return
        counts = [count for count in map(cells.count, self._seen) if count is not None]
        numbers = {count for count in counts if not math.isnan(count)}
        # 1 and 2 may be codes for no and yes; -1 beside 0 may mean "unknown" or "clean".
        are_codes = len(numbers) > 1 and all(count > 0 for count in counts)
        if are_codes or (-1 in numbers and not numbers <= {-1, 1}):
            raise FopuError(f"{self.name!r} is ambiguous: it holds {self._listed()}. {_FIX}")

    def sample(self, values: Iterable[str | None]) -> set[str]:
        """A bounded sample that keeps the values `check` turns on: the named and the shortest."""
        distinct = {value or "" for value in values}
        if len(distinct) <= _VALUES_KEPT:
            return distinct

        def rank(value: str) -> tuple[bool, bool, int, str]:
            is_named = _meaning(value) in self._positive
            return not is_named, (cells.count(value) or 0) > 0, len(value), value

        return set(sorted(distinct, key=rank)[:_VALUES_KEPT])

    def _listed(self) -> str:
        return listed(sorted(self._seen, key=lambda value: (len(value), value)))


def _meaning(cell: str | None) -> str | float:
    """`--positive 2` also finds `2.0`, and `--positive spam` finds `Spam`."""
    value = cells.number(cell)
    return cells.plain(cell) if value is None or math.isnan(value) else value
