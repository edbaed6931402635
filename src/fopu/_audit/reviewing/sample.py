"""Draw from a stream, with unequal chances that are known afterwards."""

from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fopu._base.arrays import Floats


class PrioritySample:
    """A fixed number of items from a stream, with known chances (Duffield, Lund and Thorup)."""

    def __init__(self, size: int, seed: int = 0) -> None:
        self._size = size
        self._rng = np.random.default_rng([seed, 1])
        self._keys = self._priorities = np.empty(0)
        self._items: NDArray[np.object_] = np.empty(0, object)

    def offer(
        self, priorities: Floats, describe: Callable[[NDArray[np.intp]], Iterable[Any]]
    ) -> None:
        """`describe(indices)` gives the items of the few rows that may be kept."""
        keys = priorities / (1 - self._rng.random(len(priorities)))
        rows = np.flatnonzero(keys > self._bar)
        rows = rows[np.argsort(-keys[rows])[: self._size + 1]]
        keys = np.concatenate([self._keys, keys[rows]])
        kept = np.argsort(-keys)[: self._size + 1]
        items = np.fromiter(describe(rows), object, len(rows))
        self._keys = keys[kept]
        self._priorities = np.concatenate([self._priorities, priorities[rows]])[kept]
        self._items = np.concatenate([self._items, items])[kept]

    def drawn(self) -> tuple[list[Any], Floats]:
        """The items and their chances, shuffled, so that the first few are a fair sample too."""
        order = self._rng.permutation(min(self._size, len(self._keys)))
        priorities = self._priorities[order]
        return self._items[order].tolist(), priorities / np.maximum(priorities, self._bar)

    @property
    def _bar(self) -> float:
        return float(self._keys[-1]) if len(self._keys) > self._size else 0.0
