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
    per_word: float  # about how many features a word has

    def __getitem__(self, rows: slice | NDArray[np.intp]) -> Self:
        if isinstance(rows, slice):
            first, stop, _ = rows.indices(len(self.chosen))
            starts = self.starts[first : stop + 1]
            features = self.features[starts[0] : starts[-1]]
            return type(self)(features, starts - starts[0], self.chosen[rows], self.per_word)
        starts, entries = gathered(self.starts, rows)
        return type(self)(self.features[entries], starts, self.chosen[rows], self.per_word)

    def highest(self, scores: Floats, short: int, per_size: float, per_count: float) -> Floats:
        """The highest of each row's passage `scores`, less what chance alone adds to it.

        That is so much for the log of its size over `short` words, and of its passages.
        """
        least = round(short * self.per_word)
        return _highest(self.starts, self.features.starts, scores, least, per_size, per_count)


@kernel
def _highest(
    starts: NDArray[np.int64],
    feature_starts: NDArray[np.int64],
    scores: Floats,
    short: int,
    per_size: float,
    per_count: float,
) -> Floats:
    peaks = np.empty(len(starts) - 1)
    for row in range(len(peaks)):
        first, stop, peak = starts[row], starts[row + 1], -np.inf
        for passage in range(first, stop):
            peak = max(peak, scores[passage])
        size = max((feature_starts[stop] - feature_starts[first]) / short, 1)
        peaks[row] = peak - per_size * np.log(size) - per_count * np.log(max(stop - first, 1))
    return peaks
