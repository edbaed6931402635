"""The guard against padding: friendly sentences around an insult dilute its score.

So a text scores at least what its worst sentence does, less a margin. A fixed margin will not do:
where no single sentence makes a text positive, one in every long text would pass it by chance. The
margin is the least at which the guard adds only a few flags to an honest stream.
"""

from dataclasses import dataclass, field
from typing import Self

import numpy as np
from numpy.typing import NDArray

from fopu._base.arrays import Bools, Floats, SparseRows, gathered
from fopu._base.jit import kernel
from fopu._core.tally.histogram import BINS, EDGES, above, bins_of

_SHARE_OF_FLAGGED, _SHARE_OF_UNFLAGGED = 0.05, 0.006
_LEAST_MARGIN = 0.5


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

    def peaks(self, scores: Floats) -> Floats:
        """Each row's highest passage score, less what chance alone adds to the highest of many.

        Otherwise the guard would mostly flag long posts, and so the groups that they discuss.
        """
        return np.asarray(self.highest(scores) - np.log(np.maximum(np.diff(self.starts), 1)))


@kernel
def _highest(starts: NDArray[np.int64], scores: Floats) -> Floats:
    peaks = np.empty(len(starts) - 1)
    for row in range(len(peaks)):
        peaks[row] = -np.inf
        for passage in range(starts[row], starts[row + 1]):
            peaks[row] = max(peaks[row], scores[passage])
    return peaks


@dataclass
class PeakTally:
    """The peaks of a sample of rows: those of unflagged rows, then those of flagged ones."""

    counts: Floats = field(default_factory=lambda: np.zeros((2, BINS)))

    def add(self, peaks: Floats, flagged: Bools) -> None:
        np.add.at(self.counts, (flagged.astype(np.intp), bins_of(peaks)), 1)

    @property
    def added_share(self) -> float:
        """The flags that the guard may add, as a share of the others."""
        return _SHARE_OF_FLAGGED if self.counts.any() else 0.0

    def margin(self, cut: float) -> float:
        """Infinite, and so no guard, until the sample can show how often it would misfire."""
        unflagged, flagged = self.counts.sum(axis=1)
        allowed = min(_SHARE_OF_FLAGGED * flagged, _SHARE_OF_UNFLAGGED * unflagged)
        if allowed < 1:
            return np.inf
        least_peak = EDGES[np.argmax(above(self.counts[0]) <= allowed)]
        return max(float(least_peak) - cut, _LEAST_MARGIN)
