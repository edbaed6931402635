"""Held-out scores, counted in fixed bins by group and by what became of each row."""

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from fopu._base.arrays import Bools, Floats
from fopu._base.jit import kernel

BINS = 256
# Bins are narrow near 0 and widen outwards, to ±30: models differ in the scale of their scores.
_KNEE, _REACH = 0.5, 4.8
EDGES = _KNEE * np.sinh(np.linspace(-_REACH, _REACH, BINS + 1))
CENTRES = (EDGES[:-1] + EDGES[1:]) / 2

# A row's outcome: 1 if it was reported, plus one of these if it was drawn for review.
REVIEWED_CLEAN, REVIEWED_POSITIVE = 2, 4
OUTCOMES = 6


@dataclass
class Tally:
    """`counts[0]` holds all rows and `counts[1 + g]` group `g`, each by outcome and bin."""

    counts: Floats = field(default_factory=lambda: np.zeros((1, OUTCOMES, BINS)))

    def widen(self, groups: int) -> None:
        if (new := 1 + groups - len(self.counts)) > 0:
            self.counts = np.concatenate([self.counts, np.zeros((new, OUTCOMES, BINS))])

    def add(
        self, scores: Floats, outcomes: NDArray[np.uint8], groups: Bools, weights: Floats
    ) -> None:
        self.widen(groups.shape[1])
        _add(self.counts, bins_of(scores), outcomes, groups, weights)


def bins_of(scores: Floats) -> NDArray[np.intp]:
    return EDGES[1:-1].searchsorted(scores)


def rows_of(counts: Floats) -> Floats:
    return np.asarray(counts.sum(axis=-2))


def reports_of(counts: Floats) -> Floats:
    return np.asarray(counts[..., 1::2, :].sum(axis=-2))


def above(counts: Floats) -> Floats:
    """The sum above each of `EDGES`."""
    sums = np.zeros((*counts.shape[:-1], BINS + 1))
    sums[..., -2::-1] = np.cumsum(counts[..., ::-1], axis=-1)
    return sums


def separation(counts: Floats) -> tuple[float, float]:
    """The chance that a reported row outscores an unreported one, and its standard error."""
    reports = reports_of(counts)
    others = rows_of(counts) - reports
    sizes = np.array([reports.sum(), others.sum()])
    if sizes.min() < 1:
        return 0.5, np.inf
    wins = reports @ (np.cumsum(others) - others / 2)
    return float(wins / sizes.prod()), float(np.sqrt((1 / sizes).sum() / 12))


@kernel
def _add(
    counts: Floats,
    bins: NDArray[np.intp],
    outcomes: NDArray[np.uint8],
    groups: Bools,
    weights: Floats,
) -> None:
    for row in range(len(bins)):
        for slot in range(1 + groups.shape[1]):
            if slot == 0 or groups[row, slot - 1]:
                cell = slot, outcomes[row], bins[row]
                counts[cell] = max(counts[cell] + weights[row], 0)
