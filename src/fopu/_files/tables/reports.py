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
        self.note(self.values_in(batch))
        try:
            return batch.parsed(self.name, self._count, "a yes, a no or a count") > 0
        except FopuError as error:
            raise FopuError(f"{error} The column holds {self._listed()}. {_FIX}") from error

    def values_in(self, batch: Batch) -> set[str]:
        """What `note` needs to know of a batch that another process reads."""
        return {value or "" for value in batch.distinct(self.name)[0]}

    def note(self, values: Iterable[str]) -> None:
        """Keep the first values, and those that `check` turns on: a named one, or else a no."""
        for value in sorted(values):
            is_yes = (self._count(value) or 0) > 0
            if len(self._seen) < _VALUES_KEPT or is_yes == bool(self._positive):
                self._seen.add(value)

    def check(self) -> None:
        counts = np.array(list(map(self._count, self._seen)), np.float64)
        if self._positive and self._seen and not counts.any():
            named = f"{listed(self._positive.values())} in {self.name!r}"
            raise FopuError(f"No row has {named}. The column holds {self._listed()}.")
        numbers = set(counts[~np.isnan(counts)])
        # 1 and 2 may be codes for no and yes; -1 beside 0 may mean "unknown" or "clean".
        if (len(numbers) > 1 and all(counts > 0)) or (-1 in numbers and not numbers <= {-1, 1}):
            raise FopuError(f"{self.name!r} is ambiguous: it holds {self._listed()}. {_FIX}")

    def _count(self, cell: str | None) -> float | None:
        return _meaning(cell) in self._positive if self._positive else cells.count(cell)

    def _listed(self) -> str:
        return listed(sorted(self._seen, key=lambda value: (len(value), value)))


def _meaning(cell: str | None) -> str | float:
    """`--positive 2` also finds `2.0`, and `--positive spam` finds `Spam`."""
    value = cells.number(cell)
    return cells.plain(cell) if value is None or math.isnan(value) else value
