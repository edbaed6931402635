"""Draw from a stream, with unequal chances that are known afterwards."""

import heapq
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np

from fopu._base.arrays import Floats


class Drawn(NamedTuple):
    row: int  # counted from 0 over all the batches
    chance: float
    content: Any  # its text or, lacking one, its score


def priority_sample(batches: Iterable[tuple[Floats, Any]], size: int, seed: int) -> list[Drawn]:
    """After Duffield, Lund and Thorup. A batch is an array of priorities, and one of contents.

    The rows come shuffled, so that the first few are a fair sample too.
    """
    rng, first_row, bar = np.random.default_rng([seed, 1]), 0, 0.0
    kept: list[tuple[float, int, float, Any]] = []
    for priorities, contents in batches:
        keys = priorities / (1 - rng.random(len(priorities)))
        rows = np.flatnonzero(keys > bar)
        columns = (
            keys[rows],
            first_row + rows,
            priorities[rows],
            np.asarray(contents.take(rows)),
        )
        kept = heapq.nlargest(
            size + 1, [*kept, *zip(*(it.tolist() for it in columns), strict=True)]
        )
        first_row, bar = first_row + len(keys), kept[size][0] if kept[size:] else 0.0
    shuffled = (kept[at] for at in rng.permutation(min(size, len(kept))))
    return [Drawn(row, priority / max(priority, bar), it) for _, row, priority, it in shuffled]
