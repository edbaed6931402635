"""Merge the fine score grid into a few bands, placed where the reports are."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from fopu._audit.chosen import JudgedTable
from fopu._audit.counts import CHOSEN, Counts, Histogram, score_bins
from fopu._base.arrays import Floats
from fopu._core.evidence.table import (
    BANDS,
    LABELLED,
    LAYERS,
    POSITIVE_WEIGHT,
    SQUARED_WEIGHT,
    WEIGHT,
)

# With every label known no curve is fitted, so there can be enough bands for a precise AUC.
_BANDS_WHEN_LABELLED = 300


@dataclass(frozen=True)
class Bands:
    """Ranges of the score, lowest first, shared by every group of an audit."""

    starts: NDArray[np.intp]  # each band's first bin
    lowest: Floats  # each band's lowest score
    ranks: Floats  # the normal quantile of each band's middle row, which no score scale affects
    threshold: float

    @classmethod
    def of(cls, counts: Counts) -> "Bands":
        fine = counts.overall.table
        used = np.flatnonzero(fine.rows.sum((1, 2)))
        band = fine.band_numbers(_BANDS_WHEN_LABELLED if fine.fully_labelled else BANDS)[used]
        band += counts.lowest[used] >= counts.threshold
        starts = used[np.diff(band, prepend=-1) > 0]
        return cls(starts, counts.lowest[starts], fine.merged(starts).ranks(), counts.threshold)

    def __len__(self) -> int:
        return len(self.starts)

    def table(self, histogram: Histogram, without: Histogram | None = None) -> JudgedTable:
        return pooled(histogram, without, lambda bins: np.add.reduceat(bins, self.starts, axis=-3))

    def locate(self, scores: Floats) -> NDArray[np.intp]:
        bins = score_bins(scores, self.threshold)
        return np.maximum(np.searchsorted(self.starts, bins, side="right") - 1, 0)


def pooled(
    histogram: Histogram, without: Histogram | None, merged: Callable[[Floats], Floats]
) -> JudgedTable:
    """The table of some posts less some of them, with bins `merged` into bands.

    Each round of review is a sample of its own. In each cell its weights are scaled to add up to
    the number of evenly drawn labels that they are worth, so that the rounds can be added.
    """
    without = without or Histogram()
    rows = merged(histogram.rows - without.rows)
    total, chosen = np.zeros((LAYERS, *rows.shape)), 0
    for number, fine in sorted(histogram.labels.items()):
        labels = merged(fine - without.labels.get(number, 0))
        # Subtraction leaves rounding errors.
        labels = np.maximum(labels, 0) * (labels[LABELLED] > 0)
        chosen += int(labels[LABELLED].sum()) * (number == CHOSEN)
        weight, squares = np.maximum(labels[[WEIGHT, SQUARED_WEIGHT]].sum(1), 1e-9)
        worth = weight**2 / squares  # Kish's effective sample size
        if number > 0 and (answered := labels[LABELLED].sum()):
            drawn = answered + histogram.unanswered[number] - without.unanswered[number]
            eligible = np.maximum((rows - total[LABELLED]).sum(0), 1)
            worth = _discounted(worth, weight * drawn / answered / eligible)
        labels[[WEIGHT, POSITIVE_WEIGHT]] *= worth / weight
        labels[SQUARED_WEIGHT] = labels[WEIGHT]
        total += labels
    return JudgedTable(rows, total, chosen)


def _discounted(worth: Floats, covered: Floats) -> Floats:
    """Count labels for less if their weights add up to only a share of the cell's posts.

    The review has then missed some kind of post. That kind may be abusive more or less often, by a
    quarter or so, however many labels there are.
    """
    missed = np.maximum(1 - covered, 0) ** 2 - 1 / worth  # beyond what luck explains
    return np.asarray(1 / (1 / worth + np.maximum(missed, 0) / 4))
