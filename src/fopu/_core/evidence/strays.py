"""Let reviews overrule the report curve.

Real readers fit no curve: they report borderline harmless posts, and overlook subtle abuse. So once
there are reviews, the log-odds of each cell (flagged or not, by fate) may stray from the curve's,
and the cell's own labels say how far.
"""

import numpy as np

from fopu._base.arrays import Floats
from fopu._core.evidence.table import (
    HIDDEN,
    POSITIVE_WEIGHT,
    REPORTED,
    SQUARED_WEIGHT,
    WEIGHT,
    Table,
)

# How far a cell's log-odds may stray, by flag and fate: the scale of a Student t. The posts that
# nobody flagged or reported are too many to review, so they must lean on the curve.
_LEEWAY: Floats = np.array([[0.15, 0.5, 0.5], [0.5, 0.5, 0.5]])
_IF_BLURRED = 3
# The curve was fitted to the same labels, so here each counts for less than one.
_FRESH = 0.7
_TAILS = 3
_STEP = 0.05
_LOG_ODDS = np.arange(-10, 10, _STEP)


def is_blurred(table: Table) -> bool:
    """Whether the lower half of the scores has over a tenth of the reports.

    That is the mark of readers who disagree with each other, and whom no curve describes well.
    """
    posts, reports = table.rows[..., :HIDDEN].sum((1, 2)), table.rows[..., REPORTED].sum(1)
    lower_half = np.interp(posts.sum() / 2, [0, *np.cumsum(posts)], [0, *np.cumsum(reports)])
    return bool(lower_half > 0.1 * table.reports)


def leeway_in(community: Table) -> Floats:
    return _IF_BLURRED * _LEEWAY if is_blurred(community) else _LEEWAY


def corrected(table: Table, chances: Floats, leeway: Floats, rng: np.random.Generator) -> Floats:
    """`chances` are draws of P(positive), as (draws, band, flagged or one for both, fate)."""
    chances = np.broadcast_to(chances, (len(chances), *table.rows.shape)).copy()
    unknown = table.unlabelled
    for flag, fate in np.argwhere(unknown.sum(0)):
        cell = np.s_[..., flag, fate]
        chances[cell] = _shifted(
            chances[cell], table.labels[cell], unknown[cell], leeway[flag, fate], rng
        )
    return chances


def _shifted(
    chances: Floats, labels: Floats, unknown: Floats, leeway: float, rng: np.random.Generator
) -> Floats:
    """Shift one cell's log-odds in every band alike, by a draw from the shift's posterior."""
    weight = labels[WEIGHT].sum()
    mix = labels[WEIGHT] / weight if weight else unknown / unknown.sum()
    kish = _FRESH * weight / max(labels[SQUARED_WEIGHT].sum(), 1e-9)
    worth, positives = kish * weight, kish * labels[POSITIVE_WEIGHT].sum()

    def log_odds(chances: Floats) -> Floats:
        share = np.clip(chances @ mix, 1e-9, 1 - 1e-9)
        return np.asarray(np.log(share / (1 - share)))

    target = _posterior_log_odds(log_odds(chances), positives, worth, leeway, rng)
    for _ in range(4):  # The bands differ, so a shift moves their mean by less than itself.
        factor = np.exp(target - log_odds(chances))[:, None]
        chances = chances * factor / (1 - chances + chances * factor)
    return chances


def _posterior_log_odds(
    expected: Floats, positives: float, labels: float, leeway: float, rng: np.random.Generator
) -> Floats:
    """For each draw of what the curve expects, a draw of the truth, by summing over a grid."""
    nearest = np.minimum(np.searchsorted(_LOG_ODDS, expected - _STEP / 2), len(_LOG_ODDS) - 1)
    centres, which = np.unique(nearest, return_inverse=True)
    strays = (_LOG_ODDS - _LOG_ODDS[centres, None]) / leeway
    fit = positives * _LOG_ODDS - labels * np.logaddexp(0, _LOG_ODDS)
    mass = np.cumsum(np.exp(fit - fit.max()) * (1 + strays**2 / _TAILS) ** (-(_TAILS + 1) / 2), 1)
    # Row k is laid on the stretch from k to k + 1, so that one search serves all draws.
    stacked = (mass / mass[:, -1:] + np.arange(len(centres))[:, None]).ravel()
    drawn = np.searchsorted(stacked, which + rng.random(len(which))) % len(_LOG_ODDS)
    return np.asarray(_LOG_ODDS[drawn] + _STEP * (rng.random(len(drawn)) - 0.5))
