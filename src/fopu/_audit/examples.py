"""A few texts to show: the lowest-scored posts on which the model and the evidence disagree."""

from typing import Literal, TypeAlias

import numpy as np

from fopu._audit.results import Example
from fopu._audit.rows import Rows, Scored
from fopu._audit.words import shortened
from fopu._base.arrays import Bools

_MOST = 3  # of each kind, for each group
_LONGEST = 400

_Kind: TypeAlias = Literal["flagged", "missed"]


class Examples:
    def __init__(self) -> None:
        self._kept: dict[tuple[str, _Kind], list[Example]] = {}  # "" stands for all posts

    def offer(self, rows: Rows, scored: Scored) -> None:
        records, texts, scores = rows.records, rows.texts, scored.scores
        if texts is None:
            return
        positive = np.where(records.judged, records.verdicts, records.reported) > 0
        disagree = (
            (positive != scored.flagged) & (records.judged | ~records.unseen) & ~np.isnan(scores)
        )
        kinds: dict[_Kind, Bools] = {"flagged": disagree & ~positive, "missed": disagree & positive}
        for kind, mask in kinds.items():
            lowest_first = np.flatnonzero(mask)[np.argsort(scores[mask], kind="stable")]
            for group, members in [("", mask), *rows.groups.items()]:
                found = [
                    Example(
                        kind,
                        group or None,
                        float(scores[at]),
                        shortened(texts[at].as_py(), _LONGEST),
                    )
                    for at in lowest_first[members[lowest_first]][:_MOST].tolist()
                ]
                kept = dict.fromkeys([*self._kept.get((group, kind), []), *found])
                self._kept[group, kind] = sorted(kept, key=lambda it: it.score)[:_MOST]

    def kept(self, by_group: bool) -> list[Example]:
        keys = sorted(key for key in self._kept if key[0] or not by_group)
        return [example for key in keys for example in self._kept[key]]
