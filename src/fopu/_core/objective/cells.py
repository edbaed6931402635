"""Cells: the rows of one class (for demographic parity, of any) inside a group, or outside it.

Arrays over cells have the shape (class, side, group): positives first, the group's own side first.
"""

from typing import NamedTuple, Self

import numpy as np

from fopu._base.arrays import Bools, Floats
from fopu._core.objective.weights import LabelWeights

SIDE = np.array([1.0, -1.0])[None, :, None]


class Cells(NamedTuple):
    classes: Floats  # (class, row)
    inside: Floats  # (row, group)

    @classmethod
    def of(cls, constraint: object, weights: LabelWeights, groups: Bools) -> Self:
        classes = np.array(weights)
        if constraint == "dp":
            classes = np.array([classes.sum(axis=0), np.zeros(len(groups))])
        return cls(classes, groups.astype(np.float64))

    @property
    def groups(self) -> int:
        return int(self.inside.shape[1])

    def sums(self, per_row: float | Floats | Bools) -> Floats:
        weighted = self.classes * per_row
        inside = weighted @ self.inside
        return np.stack([inside, weighted.sum(axis=1, keepdims=True) - inside], axis=1)

    def spread(self, per_cell: Floats) -> Floats:
        """The transpose of `sums`: each row's weighted total over the cells that hold it."""
        inside, outside = per_cell[:, 0], per_cell[:, 1]
        totals = (inside - outside) @ self.inside.T + outside.sum(axis=1, keepdims=True)
        return np.asarray((self.classes * totals).sum(axis=0))
