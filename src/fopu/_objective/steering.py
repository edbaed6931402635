"""Closing gaps through the weights, for groups that are unknown when scoring.

While a group is flagged too often, its rows get a head start in the risk: part of their reports is
put down to the group itself, so the model need not explain it by features that give the group
away. The shift follows the running gap, as a Lagrange multiplier does under dual ascent. It adds
no noise to the gradient, however few of the group's rows a round holds.
"""

from typing import NamedTuple, Self

import numpy as np

from fopu._arrays import Bools, Floats
from fopu._objective.cells import SIDE, Cells

_HALF_LIFE_ROWS = 1000
_SETTLING_ROWS = 30_000
_GAIN = 60.0  # at strength 1 the shift settles at this many times the gap that remains
_LARGEST_SHIFT = 4.0
_HALF_TRUSTED_ROWS = 20.0


class Steering(NamedTuple):
    """Decayed sums by cell, and each group's shift."""

    mass: Floats
    flagged: Floats
    shift: Floats

    @classmethod
    def start(cls, groups: int = 0) -> Self:
        return cls(np.zeros((2, 2, groups)), np.zeros((2, 2, groups)), np.zeros(groups))

    def shifts(self, cells: Cells) -> Floats:
        """What to add to each row's score in the risk."""
        shifts = cells.inside[:, : len(self.shift)] @ self.shift
        # Only differences between groups matter: the average shift must not move the intercept.
        return np.asarray(shifts - self._shares() @ self.shift)

    def after(self, flagged: Bools, cells: Cells, strength: float) -> Self:
        pairs = zip(self, self.start(cells.groups - len(self.shift)), strict=True)
        mass, hits, shift = (np.concatenate(pair, axis=-1) for pair in pairs)
        kept = 0.5 ** (len(flagged) / _HALF_LIFE_ROWS)
        mass, hits = kept * mass + cells.sums(1.0), kept * hits + cells.sums(flagged)

        rates = np.clip(hits / np.maximum(mass, 1.0), 0, 1)
        evidence = np.maximum(mass.min(axis=1), 0)
        gaps = (rates * SIDE).sum(axis=1) * evidence / (evidence + _HALF_TRUSTED_ROWS)
        target = strength * _GAIN * gaps.sum(axis=0)
        shift += (target - shift) * -np.expm1(-len(flagged) / _SETTLING_ROWS)
        return type(self)(mass, hits, np.clip(shift, -_LARGEST_SHIFT, _LARGEST_SHIFT))

    def _shares(self) -> Floats:
        rows = self.mass.sum(axis=0)
        return np.asarray(rows[0] / np.maximum(rows.sum(axis=0), 1e-9))
