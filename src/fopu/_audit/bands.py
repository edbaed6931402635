"""Merge the fine score grid into a few bands, placed where the reports are."""

from dataclasses import dataclass
from statistics import NormalDist

import numpy as np
from numpy.typing import NDArray

from fopu._audit.counts import LABELLED, POSITIVE, Counts, Histogram, score_bins
from fopu._base.arrays import Floats

_BANDS = 24
# With every label known no curve is fitted, so there can be enough bands for a precise AUC.
_BANDS_WHEN_LABELLED = 300


@dataclass(frozen=True)
class Table:
    """One population's rows and labels, by band, flagged and reported."""

    rows: Floats
    labels: Floats

    def __sub__(self, other: "Table") -> "Table":
        return Table(self.rows - other.rows, np.maximum(self.labels - other.labels, 0))

    @property
    def size(self) -> int:
        return int(self.rows.sum())

    @property
    def reports(self) -> int:
        return int(self.rows[..., 1].sum())

    @property
    def labelled(self) -> int:
        return int(self.labels[LABELLED].sum())

    @property
    def fully_labelled(self) -> bool:
        return self.labelled == self.size


@dataclass(frozen=True)
class Bands:
    """Ranges of the score, lowest first, shared by every group of an audit."""

    starts: NDArray[np.intp]  # each band's first bin
    lowest: Floats  # each band's lowest score
    ranks: Floats  # the normal quantile of each band's middle row, which no score scale affects
    threshold: float

    @classmethod
    def of(cls, counts: Counts) -> "Bands":
        rows, labels = counts.overall.rows, counts.overall.labels
        sizes, positives, wanted = rows.sum((1, 2)), rows[..., 1].sum(1), _BANDS
        if labels is not None:
            positives = np.maximum(positives, labels[POSITIVE].sum((1, 2)))
            if labels[LABELLED].sum() == sizes.sum():
                wanted = _BANDS_WHEN_LABELLED
        used = np.flatnonzero(sizes)
        mass = (sizes / sizes.sum() + 3 * positives / max(positives.sum(), 1))[used]
        band = np.floor((np.cumsum(mass) - mass / 2) / mass.sum() * wanted)
        band += counts.lowest[used] >= counts.threshold
        starts = used[np.diff(band, prepend=-1) > 0]
        shares = np.add.reduceat(sizes, starts) / sizes.sum()
        ranks = [NormalDist().inv_cdf(rank) for rank in np.cumsum(shares) - shares / 2]
        return cls(starts, counts.lowest[starts], np.array(ranks), counts.threshold)

    def __len__(self) -> int:
        return len(self.starts)

    def table(self, histogram: Histogram) -> Table:
        rows = np.add.reduceat(histogram.rows, self.starts)
        if histogram.labels is None:
            return Table(rows, np.zeros((5, *rows.shape)))
        return Table(rows, np.add.reduceat(histogram.labels, self.starts, axis=1))

    def locate(self, scores: Floats) -> NDArray[np.intp]:
        bins = score_bins(scores, self.threshold)
        return np.maximum(np.searchsorted(self.starts, bins, side="right") - 1, 0)
