"""One population's posts, counted by score, by flag and by what readers did with them."""

from dataclasses import dataclass
from statistics import NormalDist

import numpy as np
from numpy.typing import NDArray

from fopu._base.arrays import Floats

# A post's fate: the last axis of every array of counts.
UNREPORTED, REPORTED, HIDDEN = range(3)
FATES = 3

# The layers of `Table.labels`. A label's weight is one over its post's chance of being reviewed.
LABELLED, POSITIVE, WEIGHT, POSITIVE_WEIGHT, SQUARED_WEIGHT = range(5)
LAYERS = 5

BANDS = 24


def label_layers(labels: Floats, chances: Floats) -> Floats:
    """What each label adds to each layer, as (layer, post)."""
    weights = 1 / chances
    return np.array([np.ones(len(labels)), labels, weights, weights * labels, weights**2])


@dataclass(frozen=True)
class Table:
    rows: Floats  # (band, flagged, fate)
    labels: Floats  # (layer, band, flagged, fate)

    def __sub__(self, other: "Table") -> "Table":
        return Table(self.rows - other.rows, np.maximum(self.labels - other.labels, 0))

    @property
    def size(self) -> int:
        return int(self.rows.sum())

    @property
    def reports(self) -> int:
        return int(self.rows[..., REPORTED].sum())

    @property
    def hidden(self) -> int:
        return int(self.rows[..., HIDDEN].sum())

    @property
    def labelled(self) -> int:
        return int(self.labels[LABELLED].sum())

    @property
    def unlabelled(self) -> Floats:
        return np.asarray(np.maximum(self.rows - self.labels[LABELLED], 0))

    @property
    def fully_labelled(self) -> bool:
        return self.labelled == self.size

    def effective_labels(self) -> tuple[Floats, Floats]:
        """Positive and negative labels by band and fate, as if drawn with equal chances (Kish)."""
        sums = self.labels.sum(2)
        worth = sums[WEIGHT] / np.maximum(sums[SQUARED_WEIGHT], 1e-9)
        negative_weight = np.maximum(sums[WEIGHT] - sums[POSITIVE_WEIGHT], 0)
        return worth * sums[POSITIVE_WEIGHT], worth * negative_weight

    def band_numbers(self, bands: int = BANDS) -> NDArray[np.intp]:
        """A coarser band for each of these. They are narrowest where the positives are."""
        sizes = self.rows.sum((1, 2))
        suspects = self.rows[..., REPORTED:].sum((1, 2))
        positives = np.maximum(suspects, self.labels[POSITIVE].sum((1, 2)))
        mass = sizes / sizes.sum() + 3 * positives / max(positives.sum(), 1)
        return np.asarray((np.cumsum(mass) - mass / 2) / mass.sum() * bands, np.intp)

    def merged(self, starts: NDArray[np.intp]) -> "Table":
        return Table(np.add.reduceat(self.rows, starts), np.add.reduceat(self.labels, starts, 1))

    def ranks(self) -> Floats:
        """The normal quantile of each band's middle post, which no scale of scores affects."""
        shares = self.rows.sum((1, 2)) / self.rows.sum()
        middles = np.clip(np.cumsum(shares) - shares / 2, 1e-12, 1 - 1e-12)
        return np.array([NormalDist().inv_cdf(rank) for rank in middles])
