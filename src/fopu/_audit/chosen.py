"""Verdicts that moderators chose to give. They settle their own posts, and are no sample of others.

What they say of other posts is as in learning: a dismissed report is none, and a removal is a
report, unless the removals only follow the scores.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from fopu._audit.counts import CHOSEN, UNDRAWN, Counts, Histogram
from fopu._audit.results import LabelSource
from fopu._base.arrays import Floats
from fopu._core.evidence.table import HIDDEN, LABELLED, POSITIVE, REPORTED, UNREPORTED, Table
from fopu._core.window.records import removal_credit

# "Labels" of unreported posts that are nearly all abuse are a log of removals by another name.
_LOG_SHARE, _LOG_POSTS = 0.9, 10


@dataclass(frozen=True)
class JudgedTable(Table):
    """Its labels include the chosen verdicts, which have no weight."""

    chosen: int = 0

    @property
    def labelled(self) -> int:
        """The labels that speak for other posts too."""
        return super().labelled - self.chosen * (not self.fully_labelled)

    @property
    def fully_labelled(self) -> bool:
        return super().labelled == self.size

    @property
    def label_source(self) -> LabelSource:
        if self.fully_labelled:
            return "oracle"
        return "reports and reviews" if self.labelled else "reports"

    def beside_known(self, chances: Floats) -> Floats:
        """From the chance of abuse in a whole cell to that in its posts without a verdict."""
        left = chances * self.rows - self.labels[POSITIVE]
        return np.asarray(np.clip(left / np.maximum(self.unlabelled, 1), 0, 1))


def set_apart(models: Sequence[Counts], others: Sequence[Counts], said_to_be_drawn: bool) -> None:
    """Set them apart in each model's counts, and alike in `others` of the same posts."""
    first = models[0].overall
    if UNDRAWN not in first.labels or first.table.fully_labelled:
        return
    judged, upheld = first.labels[UNDRAWN][[LABELLED, POSITIVE], ..., UNREPORTED].sum((1, 2))
    if said_to_be_drawn and not (_LOG_POSTS <= upheld > _LOG_SHARE * judged):
        return
    are_reports = all(_credit(each.overall) > 0.5 for each in models)
    for counts in (*models, *others):
        for histogram in (counts.overall, *counts.groups.values()):
            if UNDRAWN in histogram.labels:
                _set_apart(histogram, are_reports)


def _credit(posts: Histogram) -> float:
    known = posts.labels.get(UNDRAWN, posts.table.labels * 0).sum(2)
    dismissed = (known[LABELLED] - known[POSITIVE])[:, REPORTED]
    reports = posts.rows[..., REPORTED].sum(1) - dismissed
    return removal_credit(
        np.arange(len(reports), dtype=float), reports, known[POSITIVE, :, UNREPORTED]
    )


def _set_apart(posts: Histogram, removals_are_reports: bool) -> None:
    """Verdicts on hidden posts stay a sample, since no reader could have picked those."""
    labels, chosen = posts.labels[UNDRAWN], np.zeros_like(posts.labels[UNDRAWN])
    chosen[[LABELLED, POSITIVE], ..., :HIDDEN] = labels[[LABELLED, POSITIVE], ..., :HIDDEN]
    labels[..., :HIDDEN] = 0
    dismissed = (chosen[LABELLED] - chosen[POSITIVE])[..., REPORTED]
    removed = chosen[POSITIVE, ..., UNREPORTED] * removals_are_reports
    for counts, more in (
        (posts.rows, removed - dismissed),
        (chosen[LABELLED], removed - dismissed),
        (chosen[POSITIVE], removed),
    ):
        counts[..., REPORTED] += more
        counts[..., UNREPORTED] -= more
    posts.labels[CHOSEN] = chosen + posts.labels.get(CHOSEN, 0)
