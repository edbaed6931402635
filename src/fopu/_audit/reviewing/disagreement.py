"""Choose the posts whose true labels would decide between two models."""

from collections.abc import Collection, Mapping

import numpy as np

from fopu._audit.comparing.pairing import NEW_ONLY, OLD_ONLY, Pairing
from fopu._base.arrays import Bools, Floats
from fopu._core.window.records import Records

# The rest of the review follows the plan for one model, which keeps it a sample of all posts.
DISPUTED_SHARE = 0.9
_FOR_GROUPS = 0.5
# How much a label tells, by fate: a reported post is probably abusive.
_SPREAD = np.array([1.0, 0.6, 1.0])


class Disagreements:
    """The posts that only one model flags, at either of the new one's thresholds."""

    def __init__(self, pairing: Pairing, size: int, groups: Collection[str] = ()) -> None:
        self._matching = pairing.matching_cut()
        cut = self._matching[0] if self._matching else None

        def spread(group: str | None) -> float:
            tables = (pairing.table(each, group) for each in (None, cut))
            return max(
                float((it.unlabelled[0, [NEW_ONLY, OLD_ONLY]] @ _SPREAD).sum()) for it in tables
            )

        # Each group's part of the budget grows with the square root of its disputed posts.
        roots = {name: root for name in groups or pairing.groups if (root := spread(name) ** 0.5)}
        budget = DISPUTED_SHARE * size
        self._by_group = {
            name: _FOR_GROUPS * budget / (root * sum(roots.values()))
            for name, root in roots.items()
        }
        self._overall = (1 - _FOR_GROUPS * bool(roots)) * budget / max(spread(None), 1)

    def priorities(
        self,
        old_flagged: Bools,
        scores: Floats,
        flagged: Bools,
        records: Records,
        groups: Mapping[str, Bools],
    ) -> Floats:
        """`scores` and `flagged` are as `Pairing.add` takes them."""
        disputed = old_flagged != flagged
        if self._matching:
            disputed |= old_flagged != (scores >= self._matching[1])
        aimed = np.zeros(len(scores))
        for name, chance in self._by_group.items():
            aimed = np.maximum(aimed, chance * groups.get(name, False))
        eligible = disputed & ~np.isnan(scores) & ~records.judged
        return np.asarray(eligible * (self._overall + aimed) * _SPREAD[records.fate])
