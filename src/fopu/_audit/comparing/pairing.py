"""Posts counted by what two models make of them, in one pass and in fixed memory."""

from dataclasses import replace

import numpy as np

from fopu._audit.bands import pooled
from fopu._audit.chosen import JudgedTable
from fopu._audit.counts import Counts, Histogram
from fopu._audit.rows import Rows, Scored
from fopu._base.arrays import Floats
from fopu._core.evidence.table import Table

# Which models flag a post, as 2 * old + new. A `Table` holds this where it usually holds the flag.
NEITHER, NEW_ONLY, OLD_ONLY, BOTH = range(4)
DISPUTED = [NEW_ONLY, OLD_ONLY]
_NEAR_ENOUGH = 0.05  # the relative error allowed in matching the old model's share of flags


class Pairing:
    """The new model's scores, apart for the posts that the old one passes and those that it flags.

    So the new threshold can be moved afterwards, once the share that the old model flags is known.
    """

    def __init__(self, threshold: float) -> None:
        self.by_old_flag = Counts(threshold), Counts(threshold)

    def add(self, rows: Rows) -> None:
        old, new = rows.scored
        for counts, posts in zip(self.by_old_flag, (~old.flagged, old.flagged), strict=True):
            scores = np.where(posts & ~np.isnan(old.scores), new.scores, np.nan)
            counts.add(replace(rows, days=None), Scored(scores, new.flagged))

    @property
    def groups(self) -> list[str]:
        return sorted({name for counts in self.by_old_flag for name in counts.groups})

    def thresholds(self) -> dict[int | None, float]:
        """The new model's own, and the one at which it flags as many as the old, by its bin."""
        passed, flagged = self.by_old_flag
        sizes = (passed.overall.rows + flagged.overall.rows).sum((1, 2))
        misses = np.where(sizes > 0, np.abs(np.cumsum(sizes[::-1])[::-1] - flagged.rows), np.inf)
        cut = int(misses.argmin())
        found: dict[int | None, float] = {None: flagged.threshold}
        if misses[cut] <= _NEAR_ENOUGH * flagged.rows:
            found[cut] = float(min(passed.lowest[cut], flagged.lowest[cut]))
        return found

    def table(self, cut: int | None, group: str | None = None, outside: bool = False) -> Table:
        """One band, by kind and fate. Without a `cut`, the new model's own flags count."""

        def by_flag(bins: Floats) -> Floats:
            if cut is None:
                return np.asarray(bins.sum(-3, keepdims=True))
            parts = np.split(bins.sum(-2), [cut], axis=-2)
            return np.stack([part.sum(-2, keepdims=True) for part in parts], axis=-2)

        def half(counts: Counts) -> JudgedTable:
            own = counts.overall if group is None else counts.groups.get(group, Histogram())
            return pooled(counts.overall, own, by_flag) if outside else pooled(own, None, by_flag)

        halves = list(map(half, self.by_old_flag))
        return JudgedTable(
            np.concatenate([half.rows for half in halves], axis=-2),
            np.concatenate([half.labels for half in halves], axis=-2),
            sum(half.chosen for half in halves),
        )
