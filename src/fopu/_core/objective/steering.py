"""Closing gaps through the weights, for groups that can be neither seen nor guessed when scoring.

This is the gradient of a squared-gap penalty, with each gap taken from running sums. It moves the
scores of the group's rows near the threshold one way, and those of all others the opposite way.
Unlike a term of fixed weight, it weakens as the gap closes, and the few group rows of one round
cannot flip its sign.
"""

from typing import NamedTuple, Self

import numpy as np

from fopu._base.arrays import Floats, sigmoid
from fopu._core.objective.cells import SIDE, Cells
from fopu._core.objective.risks import Term

_HALF_LIFE_ROWS = 5000
_GAIN = 4.0  # at strength 1; much more, and the gaps overshoot
_LARGEST_PRESSURE = 4.0
_HALF_TRUSTED_ROWS, _HALF_TRUSTED_REPORTS = 20.0, 10.0


class Steering(NamedTuple):
    """Decayed sums over past rounds, by cell."""

    mass: Floats
    flagged: Floats

    @classmethod
    def start(cls, groups: int = 0) -> Self:
        return cls(np.zeros((2, 2, groups)), np.zeros((2, 2, groups)))


def steer(
    strength: float, margins: Floats, cells: Cells, past: Steering, fitted_rate: float | None = None
) -> tuple[Term, Steering]:
    """The term for this round, and the next sums. A row is flagged above margin 0."""
    rows = len(margins)
    pairs = zip(past, Steering.start(cells.groups - past.mass.shape[2]), strict=True)
    mass, flagged = (np.concatenate(pair, axis=2) for pair in pairs)

    sizes = np.maximum(mass, 1.0)
    smaller = sizes.min(axis=1, keepdims=True)
    gaps = (np.clip(flagged / sizes, 0, 1) * SIDE).sum(axis=1, keepdims=True)
    # A fitted rate can be far too low, so that a few reports stand for many rows. Then count those.
    half_trusted = _HALF_TRUSTED_REPORTS / fitted_rate if fitted_rate else _HALF_TRUSTED_ROWS
    multipliers = strength * _GAIN * gaps * (smaller - 1) / (smaller + half_trusted)
    multipliers = multipliers.clip(-_LARGEST_PRESSURE, _LARGEST_PRESSURE)
    # Each side is pressed in proportion to the other's size, so the flag rate stays where it is.
    pressure = cells.spread(multipliers * SIDE * sizes[:, ::-1] / sizes.sum(axis=1, keepdims=True))
    soft = sigmoid(margins)
    term = Term(float(pressure @ soft) / rows, pressure * soft * (1 - soft) / rows)

    kept = 0.5 ** (rows / _HALF_LIFE_ROWS)
    return term, Steering(kept * mass + cells.sums(1.0), kept * flagged + cells.sums(margins > 0))
