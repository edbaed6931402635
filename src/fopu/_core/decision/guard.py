"""The guard against padding: friendly sentences around an insult dilute its score.

So a text is flagged if its worst sentence would be, less a margin. A fixed margin will not do:
where no single sentence makes a text positive, one in every long text would pass it by chance. The
margin is the least at which the guard adds only a share of flags to an honest stream.
"""

from typing import NamedTuple, Self

import numpy as np

from fopu._base.arrays import Bools, Floats
from fopu._core.aims import Threshold
from fopu._core.decision.bins import EDGES, above, bins_of, by_bin
from fopu._core.passages import Passages

# The most that the guard may add to the flags; and less where the user asked for a certain figure.
_SHARE_OF_FLAGGED, SHARE_UNDER_AN_AIM = 0.1, 0.05
_SHARE_OF_UNFLAGGED = 0.012
_SHORT_POST = 85  # words. Only past this does chance have room to work.
# Where many posts share a sentence, a shift of this many standard deviations must not flag them.
_CLEARANCE = 0.4
OFF = 1e6


class Peaks(NamedTuple):
    """A sample of posts: each one's score, its score by its worst sentence, and its weight."""

    scores: Floats
    raised: Floats
    weights: Floats
    named: Bools  # whether the post names a group


class Guard(NamedTuple):
    margin: float = OFF
    # More margin: for each e-fold of a post's size and of its sentences, and for naming a group.
    size_margin: float = 5.0
    count_margin: float = 0.0
    named_margin: float = 0.0
    # How much of a sentence's lead over the cut its post gets. One sentence is reason to look at a
    # post, and seldom to hide it.
    trust: float = 0.25
    contrast: float = 0.4  # padding makes a sentence stand out from its post, so that counts too

    @classmethod
    def fit(cls, peaks: Peaks, cut: float, aim: Threshold) -> Self:
        """Off, until the sample can show how often it would misfire."""
        flagged = peaks.scores > cut
        share = _SHARE_OF_FLAGGED if isinstance(aim, str) else SHARE_UNDER_AN_AIM
        others, named = peaks.weights * ~flagged, peaks.weights * (~flagged & peaks.named)
        allowed = min(share * peaks.weights[flagged].sum(), _SHARE_OF_UNFLAGGED * others.sum())
        if allowed < 1:
            return cls()

        clearance = _CLEARANCE * float(np.sqrt(np.cov(peaks.scores, aweights=peaks.weights)))

        def least_margin(weights: Floats, allowed: float) -> float:
            added = above(by_bin(bins_of(peaks.raised), weights))
            edge, crowded = (EDGES[np.argmax(added <= times * allowed)] for times in (1, 3))
            return max(float(max(edge, crowded + clearance)) - cut, 0.0)

        # A harmless sentence about a group may read like abuse once it stands alone.
        of_named = least_margin(named, max(_SHARE_OF_UNFLAGGED * named.sum(), 1))
        margin = least_margin(others, allowed)
        return cls(margin, named_margin=max(of_named - margin, 0.0))

    def peaks(self, passages: Passages, scores: Floats, wholes: Floats) -> Floats:
        """Each row's score by its worst sentence, from the `scores` of all and of the `wholes`."""
        peaks = passages.highest(scores, _SHORT_POST, self.size_margin, self.count_margin)
        peaks = np.maximum(peaks, -OFF)
        return peaks + self.contrast * np.maximum(peaks - wholes, 0)

    def raised(
        self, scores: Floats, peaks: Floats, named: Bools, offsets: Floats, cut: float
    ) -> Floats:
        """The posts' scores less their `offsets`, raised where the guard says so."""
        peaks = peaks - (self.margin + self.named_margin * named)
        # Raising a score that stays below the cut would flag nothing, and spoil calibration.
        if not (above_cut := peaks > cut).any():
            return scores - offsets
        peaks -= offsets + (1 - self.trust) * np.maximum(peaks - offsets - cut, 0)
        return np.where(above_cut, np.maximum(peaks, scores - offsets), scores - offsets)

    def share_raised(self, peaks: Peaks, cut: float) -> Floats:
        """(bin, 1): how many of the posts with each score the guard would flag."""
        bins, margins = bins_of(peaks.scores), self.margin + self.named_margin * peaks.named
        raised = by_bin(bins, peaks.weights * (peaks.raised - margins > cut))
        return np.asarray(raised / (by_bin(bins, peaks.weights) + 1e-12))[:, None]
