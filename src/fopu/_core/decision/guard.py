"""The guard against padding: friendly sentences around an insult dilute its score.

So a text scores at least what its worst sentence does, less a margin. A fixed margin will not do:
where no single sentence makes a text positive, one in every long text would pass it by chance. The
margin is the least at which the guard adds only a few flags to an honest stream.
"""

from typing import NamedTuple, Self

import numpy as np

from fopu._base.arrays import Bools, Floats
from fopu._core.decision.bins import BINS, EDGES, above, bins_of
from fopu._core.passages import Passages

SHARE_OF_FLAGGED, _SHARE_OF_UNFLAGGED = 0.05, 0.006  # the most that the guard may add
_LEAST_MARGIN = 0.5
OFF = 1e6


class Peaks(NamedTuple):
    """A sample of posts: each one's score, its score by its worst sentence, and its weight."""

    scores: Floats
    raised: Floats
    weights: Floats


class Guard(NamedTuple):
    margin: float = OFF
    luck_weight: float = 1.0  # without this it would mostly flag long posts
    named_margin: float = 0.0  # more, for a post that names a group

    @classmethod
    def fit(cls, peaks: Peaks, cut: float) -> Self:
        """Off, until the sample can show how often it would misfire."""
        flagged = peaks.scores > cut
        unflagged = np.bincount(bins_of(peaks.raised), peaks.weights * ~flagged, BINS)
        allowed = min(
            SHARE_OF_FLAGGED * peaks.weights[flagged].sum(), _SHARE_OF_UNFLAGGED * unflagged.sum()
        )
        if allowed < 1:
            return cls()
        return cls(max(float(EDGES[np.argmax(above(unflagged) <= allowed)]) - cut, _LEAST_MARGIN))

    def peaks(self, passages: Passages, scores: Floats) -> Floats:
        """The score of each row's worst sentence, from the `scores` of all."""
        return np.maximum(passages.highest(scores) - self.luck_weight * passages.luck(), -OFF)

    def margins(self, named: Bools) -> Floats:
        return np.asarray(self.margin + self.named_margin * named)
