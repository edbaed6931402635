"""Precision, recall and prevalence as ranges: all the values that the tally leaves open."""

import math
from typing import NamedTuple

import numpy as np

from fopu._base.arrays import Floats
from fopu._core.evidence.population import Population
from fopu._core.evidence.posterior import Posterior
from fopu._core.evidence.table import LABELLED, REPORTED, Table, label_layers

WANTED_MARGIN = 0.05
# `fopu review` spends about this share of its draws on flagged posts.
_REVIEWS_OF_FLAGGED = 0.5


class Figure(NamedTuple):
    """The median and the central 95%."""

    low: float
    middle: float
    high: float


def sampled_figures(
    counts: Floats, flagged: Floats, rate: float | None, *, exact: bool
) -> dict[str, Figure]:
    """For posts like those of one slot of a tally, of which `flagged` are flagged.

    `rate` is the report rate, if it is known. With `exact`, reports are the true labels.
    """
    both = np.stack([counts - flagged, flagged], axis=2)
    fine = Table(both[0], both[1:])
    merged = fine.merged(np.flatnonzero(np.diff(fine.band_numbers(), prepend=-1)))
    used = merged.rows.sum((1, 2)) >= 1
    rows, labels = merged.rows[used], merged.labels[:, used]
    # Faded counts are fractions, and drawing labels needs whole posts.
    table = Table(labels[LABELLED] + np.maximum(rows - labels[LABELLED], 0).round(), labels)
    rng, draws = np.random.default_rng(0), None
    if exact:
        truths = (np.arange(table.rows.shape[-1]) == REPORTED).astype(np.float64)
        table = Table(table.rows, label_layers(truths, 1 + 0 * truths)[:, None, None] * table.rows)
    else:
        draws = Posterior(table.ranks(), table).fit(table, rng, rate)
    rates = Population.fill(table, draws, rng).beyond.rates()
    return {
        name: Figure(*np.nanquantile(values, [0.025, 0.5, 0.975]).tolist())
        for name, values in rates.items()
    }


def reviews_needed(precision: Figure) -> int:
    """About how many more reviews would know precision to within the wanted margin."""

    def worth(margin: float) -> float:
        share = min(max(precision.middle, 0.1), 0.9)
        return share * (1 - share) * (1.96 / max(margin, 1e-9)) ** 2

    missing = worth(WANTED_MARGIN) - worth((precision.high - precision.low) / 2)
    return max(50 * math.ceil(missing / _REVIEWS_OF_FLAGGED / 50), 0)
