"""Precision, recall and prevalence as ranges: all the values that the tally leaves open."""

import math
from typing import NamedTuple

import numpy as np

from fopu._base.arrays import Floats
from fopu._core.aims import PrecisionTarget
from fopu._core.decision.bins import EDGES
from fopu._core.decision.estimates import Estimates
from fopu._core.decision.tally import Tally
from fopu._core.decision.thresholds import plain_cut
from fopu._core.evidence.population import Population
from fopu._core.evidence.posterior import Posterior
from fopu._core.evidence.table import LABELLED, REPORTED, Table, label_layers

WANTED_MARGIN = 0.05
NEVER = 1e6  # a cut that no score reaches
_QUANTILES = 0.025, 0.5, 0.975
# `fopu review` spends about this share of its draws on flagged posts.
_REVIEWS_OF_FLAGGED = 0.5


class Figure(NamedTuple):
    """The median and the central 95%."""

    low: float
    middle: float
    high: float


class Promise(NamedTuple):
    """The lowest cut whose precision is at least a target, even at the low end of its range."""

    cut: float = NEVER
    reviews: int | None = None  # without one: about how many would allow one, if any would


def sampled_figures(tally: Tally, flagged: Floats) -> dict[str, Figure]:
    """For posts like the tally's, of which the counts `flagged` are flagged."""
    rates = _population(tally, flagged)[0].beyond.rates()
    return {name: Figure(*np.nanquantile(it, _QUANTILES).tolist()) for name, it in rates.items()}


def promise(target: PrecisionTarget, tally: Tally, estimates: Estimates) -> Promise:
    if estimates.doubt:
        return Promise()
    expected = plain_cut(tally, estimates, target)
    if tally.has_samples:  # the given prior fixes the curve
        return Promise(expected)
    flagged = tally.everyone * share_above(expected)
    population, floors = _population(tally, flagged)
    precision = np.nan_to_num(population.beyond.rates_by_threshold()["precision"])
    low, middle, _ = np.quantile(precision, _QUANTILES, axis=0)
    if (met := low >= target.precision).any():
        return Promise(float(floors[met.argmax()]))
    if (best := min(middle.max(), 1 - (1 - target.precision) / 4)) <= target.precision:
        return Promise()
    # Only the reviews that fall on the best-scored half of the flags can show it.
    return Promise(reviews=_rounded(2 * _sample_size(best, best - target.precision)))


def reviews_needed(precision: Figure) -> int:
    """About how many more reviews would know precision to within the wanted margin."""
    share, margin = min(max(precision.middle, 0.1), 0.9), (precision.high - precision.low) / 2
    return _rounded(_sample_size(share, WANTED_MARGIN) - _sample_size(share, margin))


def share_above(cut: float) -> Floats:
    """(bin, 1): how much of each bin lies above the cut."""
    return np.asarray(np.clip((EDGES[1:] - cut) / np.diff(EDGES), 0, 1)[:, None])


def _population(tally: Tally, flagged: Floats) -> tuple[Population, Floats]:
    """Draws of the posts' true labels, in bands, and the lowest score of each band."""
    both = np.stack([tally.everyone - flagged, flagged], axis=2)
    fine = Table(both[0], both[1:])
    starts = np.flatnonzero(np.diff(fine.band_numbers(), prepend=-1))
    merged = fine.merged(starts)
    used = merged.rows.sum((1, 2)) >= 1
    rows, labels = merged.rows[used], merged.labels[:, used]
    # Faded counts are fractions, and drawing labels needs whole posts.
    table = Table(labels[LABELLED] + np.maximum(rows - labels[LABELLED], 0).round(), labels)
    rng, draws = np.random.default_rng(0), None
    if tally.settings.fully_labelled:
        truths = (np.arange(table.rows.shape[-1]) == REPORTED).astype(np.float64)
        table = Table(table.rows, label_layers(truths, 1 + 0 * truths)[:, None, None] * table.rows)
    else:
        draws = Posterior(table.ranks(), table).fit(table, rng, tally.given_rate, wary=True)
    return Population.fill(table, draws, rng), EDGES[starts[used]]


def _sample_size(share: float, margin: float) -> float:
    return share * (1 - share) * (1.96 / max(margin, 1e-9)) ** 2


def _rounded(reviews_of_flagged: float) -> int:
    return max(50 * math.ceil(reviews_of_flagged / _REVIEWS_OF_FLAGGED / 50), 0)
