"""Merge the fine score grid into a few bands, placed where the reports are."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from fopu._audit.counts import Counts, Histogram, score_bins
from fopu._base.arrays import Floats
from fopu._core.reports.table import BANDS, Table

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

    def table(self, histogram: Histogram) -> Table:
        return histogram.table.merged(self.starts)

    def locate(self, scores: Floats) -> NDArray[np.intp]:
        bins = score_bins(scores, self.threshold)
        return np.maximum(np.searchsorted(self.starts, bins, side="right") - 1, 0)
