"""The fixed bins in which held-out scores are counted."""

import numpy as np
from numpy.typing import NDArray

from fopu._base.arrays import Floats, Vectors
from fopu._core.evidence.table import REPORTED, UNREPORTED, Table

BINS = 256
# Bins are narrow near 0 and widen outwards, to ±30: models differ in the scale of their scores.
_KNEE, _REACH = 0.5, 4.8
EDGES = _KNEE * np.sinh(np.linspace(-_REACH, _REACH, BINS + 1))
CENTRES = (EDGES[:-1] + EDGES[1:]) / 2


def bins_of(scores: Floats) -> NDArray[np.intp]:
    places = (np.arcsinh(scores / _KNEE, dtype=np.float32) + _REACH) * (BINS / 2 / _REACH)
    return np.asarray(places.clip(0, BINS - 1), np.intp)


def by_bin(bins: NDArray[np.intp], amounts: Floats | Vectors) -> Floats:
    return np.asarray(np.bincount(bins, amounts, BINS), np.float64)


def table_of(counts: Floats) -> Table:
    """One population of a tally, with a band for each bin and nothing flagged."""
    return Table(counts[0, :, None], counts[1:, :, None])


def above(counts: Floats) -> Floats:
    """The sum above each of `EDGES`."""
    sums = np.zeros((*counts.shape[:-1], BINS + 1))
    sums[..., -2::-1] = np.cumsum(counts[..., ::-1], axis=-1)
    return sums


def cut_of_top(posts: Floats, share: float) -> float:
    """The score that this share of the posts, counted by bin, lie above."""
    flagged = above(posts)
    return float(np.interp(share * flagged[0], flagged[::-1], EDGES[::-1])) if posts.any() else 0.0


def separation(posts: Floats) -> tuple[float, float]:
    """The chance that a reported post outscores an unreported one, and its standard error."""
    reports, others = posts[:, REPORTED], posts[:, UNREPORTED]
    sizes = np.array([reports.sum(), others.sum()])
    if sizes.min() < 1:
        return 0.5, np.inf
    wins = reports @ (np.cumsum(others) - others / 2)
    return float(wins / sizes.prod()), float(np.sqrt((1 / sizes).sum() / 12))
