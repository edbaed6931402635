"""Posts counted by what two models make of them, in one pass and in fixed memory."""

from collections.abc import Mapping

import numpy as np

from fopu._audit.bands import pooled
from fopu._audit.chosen import JudgedTable
from fopu._audit.counts import Counts, Histogram
from fopu._base.arrays import Bools, Floats
from fopu._core.evidence.table import Table
from fopu._core.window.records import Records

# Which models flag a post, as 2 * old + new. A `Table` holds this where it usually holds the flag.
NEITHER, NEW_ONLY, OLD_ONLY, BOTH = range(4)
_NEAR_ENOUGH = 0.05  # the relative error allowed in matching the old model's share of flags


class Pairing:
    """The new model's scores, apart for the posts that the old one passes and those that it flags.

    So the new threshold can be moved afterwards, once the share that the old model flags is known.
    """

    def __init__(self, threshold: float) -> None:
        self.by_old_flag = Counts(threshold), Counts(threshold)

    def add(
        self,
        old_flagged: Bools,
        scores: Floats,
        flagged: Bools,
        records: Records,
        groups: Mapping[str, Bools],
        rounds: Floats | None = None,
    ) -> None:
        """`scores` and `flagged` are the new model's, with NaN where either model has no score."""
        for counts, posts in zip(self.by_old_flag, (~old_flagged, old_flagged), strict=True):
            counts.add(
                np.where(posts, scores, np.nan), records, groups, flagged=flagged, rounds=rounds
            )

    @property
    def groups(self) -> list[str]:
        return sorted({name for counts in self.by_old_flag for name in counts.groups})

    def matching_cut(self) -> tuple[int, float] | None:
        """The bin and the score from which the new model flags as many posts as the old."""
        passed, flagged = self.by_old_flag
        sizes = (passed.overall.rows + flagged.overall.rows).sum((1, 2))
        misses = np.where(sizes > 0, np.abs(np.cumsum(sizes[::-1])[::-1] - flagged.rows), np.inf)
        cut = int(misses.argmin())
        if misses[cut] > _NEAR_ENOUGH * flagged.rows:
            return None
        return cut, float(min(passed.lowest[cut], flagged.lowest[cut]))

    def table(self, cut: int | None, group: str | None = None, outside: bool = False) -> Table:
        """One band, by kind and fate. Without a `cut`, the new model's own flags count."""

        def by_flag(bins: Floats) -> Floats:
            if cut is None:
                return np.asarray(bins.sum(-3, keepdims=True))
            parts = np.split(bins.sum(-2), [cut], axis=-2)
            return np.stack([part.sum(-2, keepdims=True) for part in parts], axis=-2)

        def posts(counts: Counts) -> tuple[Histogram, Histogram | None]:
            if group is None:
                return counts.overall, None
            members = counts.groups.get(group) or Histogram()
            return (counts.overall, members) if outside else (members, None)

        halves = [pooled(*posts(counts), by_flag) for counts in self.by_old_flag]
        return JudgedTable(
            np.concatenate([half.rows for half in halves], axis=-2),
            np.concatenate([half.labels for half in halves], axis=-2),
            sum(half.chosen for half in halves),
        )
