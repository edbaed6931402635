"""Held-out scores, counted in fixed bins by group and by what became of each post."""

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from fopu._base.arrays import Bools, Floats
from fopu._base.jit import kernel
from fopu._core.evidence.table import FATES, LAYERS, REPORTED, UNREPORTED, Table, label_layers
from fopu._core.window.records import Records

BINS = 256
# Bins are narrow near 0 and widen outwards, to ±30: models differ in the scale of their scores.
_KNEE, _REACH = 0.5, 4.8
EDGES = _KNEE * np.sinh(np.linspace(-_REACH, _REACH, BINS + 1))
CENTRES = (EDGES[:-1] + EDGES[1:]) / 2


@dataclass
class Tally:
    """`counts` is (slot, layer, bin, fate). Slot 0 holds all posts, and slot `1 + g` group `g`.

    Layer 0 counts the posts, and the others are those of `Table.labels`.
    """

    counts: Floats = field(default_factory=lambda: np.zeros((1, 1 + LAYERS, BINS, FATES)))

    @property
    def posts(self) -> Floats:
        """(slot, bin, fate)"""
        return self.counts[:, 0]

    def widen(self, groups: int) -> None:
        if (new := 1 + groups - len(self.counts)) > 0:
            self.counts = np.concatenate([self.counts, np.zeros((new, *self.counts.shape[1:]))])

    def add(self, scores: Floats, records: Records, groups: Bools, weights: Floats) -> None:
        self.widen(groups.shape[1])
        labels, chances = records.sampled_labels()
        amounts = np.vstack([np.ones(len(scores)), np.nan_to_num(label_layers(labels, chances))])
        amounts[1:] *= ~np.isnan(labels)
        _add(self.counts, bins_of(scores), records.fates(), groups, amounts * weights)


def table_of(slot: Floats) -> Table:
    """One slot of a tally, with a band for each bin and nothing flagged."""
    return Table(slot[0, :, None], slot[1:, :, None])


def bins_of(scores: Floats) -> NDArray[np.intp]:
    return EDGES[1:-1].searchsorted(scores)


def matching_bins(old: Floats, new: Floats, weights: Floats) -> NDArray[np.intp]:
    """For each bin, the bin at the same rank among the `new` scores as it has among the `old`."""
    sizes = np.bincount(bins_of(old), weights, BINS)
    ranks = (np.cumsum(sizes) - sizes / 2) / sizes.sum()
    return bins_of(np.quantile(new, ranks.clip(0, 1), weights=weights, method="inverted_cdf"))


def rebin(counts: Floats, bins: NDArray[np.intp], axis: int = -2) -> None:
    """Move what each bin holds to its entry in `bins`."""
    by_bin = np.moveaxis(counts, axis, 0)
    held, by_bin[:] = by_bin.copy(), 0
    np.add.at(by_bin, bins, held)


def above(counts: Floats) -> Floats:
    """The sum above each of `EDGES`."""
    sums = np.zeros((*counts.shape[:-1], BINS + 1))
    sums[..., -2::-1] = np.cumsum(counts[..., ::-1], axis=-1)
    return sums


def separation(posts: Floats) -> tuple[float, float]:
    """The chance that a reported post outscores an unreported one, and its standard error."""
    reports, others = posts[:, REPORTED], posts[:, UNREPORTED]
    sizes = np.array([reports.sum(), others.sum()])
    if sizes.min() < 1:
        return 0.5, np.inf
    wins = reports @ (np.cumsum(others) - others / 2)
    return float(wins / sizes.prod()), float(np.sqrt((1 / sizes).sum() / 12))


@kernel
def _add(
    counts: Floats, bins: NDArray[np.intp], fates: Floats, groups: Bools, amounts: Floats
) -> None:
    for post in range(len(bins)):
        for slot in range(1 + groups.shape[1]):
            if slot == 0 or groups[post, slot - 1]:
                for layer in range(len(amounts) if amounts[1, post] else 1):
                    for fate in range(FATES):
                        cell = slot, layer, bins[post], fate
                        added = amounts[layer, post] * fates[post, fate]
                        counts[cell] = max(counts[cell] + added, 0)
