"""Noticing that the recent posts are not like the earlier ones."""

import numpy as np
from numpy.typing import NDArray

from fopu._base.arrays import Bools, Floats, State, restored
from fopu._core.evidence.table import FATES, HIDDEN, REPORTED, UNREPORTED
from fopu._core.tally.histogram import BINS, bins_of, rebin, separation
from fopu._core.window.records import Records

_HALF_LIFE_ROWS = 1500
_LEAST_ERRORS = 4.0  # a change is clear if it is this many standard errors, and also as large as:
_LEAST_DROP_IN_AUC, _LEAST_RATIO_OF_RATES = 0.06, 2.5


class Recent:
    """The posts of the last few blocks, fading fast. `posts` is (bin, fate), as in the tally."""

    def __init__(self) -> None:
        self.posts, self._block, self._named = np.zeros((3, BINS, FATES))

    def add(self, scores: Floats, records: Records, weights: Floats, named: Bools) -> None:
        """Posts that name a group are kept apart, or a brigade would pass for a change of topic."""
        bins, fates = bins_of(scores), records.fates() * weights[:, None]
        for counts, which in ((self.posts, ~named), (self._block, ~named), (self._named, named)):
            np.add.at(counts, bins[which], fates[which])

    def add_late(self, scores: Floats, reports: Floats) -> None:
        """Late reports count as recent, so that a stream whose reports all come late is watched."""
        np.add.at(self.posts[:, REPORTED], bins_of(scores), reports)

    def end_block(self, rows: int) -> None:
        for counts in (self.posts, self._named):
            counts *= 0.5 ** (rows / _HALF_LIFE_ROWS)
        self._block[:] = 0

    def move_scores(self, bins: NDArray[np.intp]) -> None:
        for counts in (self.posts, self._block, self._named):
            rebin(counts, bins)

    def filled_up(self, usual: Floats, size: float) -> Floats:
        """All the recent posts, and as many of the `usual` ones as it takes to reach `size`."""
        recent = self.posts + self._named
        return recent + usual * max(size - recent.sum(), 0) / max(usual.sum(), size)

    def has_drifted(self, usual: Floats) -> bool:
        """Whether the scores rank reports worse than they did.

        Hiding takes the best-ranked posts away, so the usual posts are first thinned alike.
        """
        now, before = (
            (it[:, :HIDDEN].sum(1) + 1e-9) / (it.sum(1) + 1e-9) for it in (self.posts, usual)
        )
        auc = separation(usual * np.minimum(now / before, 1)[:, None])[0]
        reports = self.posts[:, REPORTED].sum()
        error = np.sqrt(max(auc * (1 - auc), 0) / (reports + 1)) / 2
        drop = auc - separation(self.posts)[0]
        return reports >= 10 and bool(drop > max(_LEAST_DROP_IN_AUC, _LEAST_ERRORS * error))

    def change_in_reporting(self, usual: Floats, top: Bools) -> float:
        """How many times as often as usual this block's `top` posts were reported; 1 if unclear."""
        usual, block = usual[top], self._block[top]
        shares = usual[:, REPORTED] / (usual[:, :HIDDEN].sum(1) + 1e-9)
        reports, expected = block[:, REPORTED].sum(), shares @ block[:, :HIDDEN].sum(1)
        ratio = float((reports + 1) / (expected + 1))
        # The square root of a count has a standard error of a half.
        is_clear = abs(np.sqrt(reports) - np.sqrt(expected)) > _LEAST_ERRORS / 2
        return ratio if is_clear and max(ratio, 1 / ratio) > _LEAST_RATIO_OF_RATES else 1.0

    def state(self) -> State:
        return {"posts": self.posts, "block": self._block, "named": self._named}

    def restore(self, state: State) -> None:
        self.posts = restored(state["posts"], like=self.posts).clip(0)
        self._block = restored(state["block"], like=self._block).clip(0)
        self._named = restored(state["named"], like=self._named).clip(0)


def rescale_reports(counts: Floats, ratio: float) -> None:
    """Make counts by fate what they would be, had posts been reported `ratio` times as often."""
    change = np.minimum(counts[..., REPORTED] * (ratio - 1), counts[..., UNREPORTED])
    counts[..., REPORTED] += change
    counts[..., UNREPORTED] -= change
