"""The sentences of posts, each scored apart. `decision.guard` says what for."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from fopu._base.arrays import Bools, Floats, SparseRows, gathered
from fopu._base.jit import kernel


@dataclass(frozen=True, slots=True)
class Passages:
    """The sentences of the `chosen` rows. A row of one sentence needs none."""

    features: SparseRows
    starts: NDArray[np.int64]  # each row's first passage, and one past the last
    chosen: Bools

    def __getitem__(self, rows: slice | NDArray[np.intp]) -> Self:
        if isinstance(rows, slice):
            first, stop, _ = rows.indices(len(self.chosen))
            starts = self.starts[first : stop + 1]
            features = self.features[starts[0] : starts[-1]]
            return type(self)(features, starts - starts[0], self.chosen[rows])
        starts, entries = gathered(self.starts, rows)
        return type(self)(self.features[entries], starts, self.chosen[rows])

    def highest(self, scores: Floats) -> Floats:
        """The highest of each row's passage `scores`."""
        return _highest(self.starts, scores)

    def luck(self) -> Floats:
        """What chance alone adds to the highest of a row's many scores."""
        return np.asarray(np.log(np.maximum(np.diff(self.starts), 1)))


@kernel
def _highest(starts: NDArray[np.int64], scores: Floats) -> Floats:
    peaks = np.empty(len(starts) - 1)
    for row in range(len(peaks)):
        peaks[row] = -np.inf
        for passage in range(starts[row], starts[row + 1]):
            peaks[row] = max(peaks[row], scores[passage])
    return peaks
