"""Fill in the unknown labels once for both models, and read each model's rates off them.

Given the rates at which abuse and harmless posts are reported, the share reported among the posts
that only one model flags shows how many of them are abusive. No score enters, so neither model
marks its own work.
"""

from collections.abc import Iterator
from dataclasses import replace
from typing import TypeAlias

import numpy as np

from fopu._audit.comparing.pairing import BOTH
from fopu._base.arrays import Floats, sigmoid
from fopu._core.evidence.population import Filling
from fopu._core.evidence.posterior import CurveDraws
from fopu._core.evidence.sampler import DRAWS
from fopu._core.evidence.strays import corrected
from fopu._core.evidence.table import POSITIVE, POSITIVE_WEIGHT, WEIGHT, Table

_STEP = 0.1
_LOG_ODDS = np.arange(-8, 8, _STEP)
_PSEUDO_POSTS = 0.25  # of each kind and label, so that an empty kind is not certain to stay empty

# Draws of the old model's rates and of the new one's, in posts like the audited ones.
Marks: TypeAlias = list[dict[str, Floats]]


def marked(
    table: Table, curve: CurveDraws | None, leeway: Floats | None, rng: np.random.Generator
) -> Marks:
    """Without a curve, unlabelled posts count as harmless: only flag rates then hold."""
    positives = table.labels[POSITIVE][None]
    if curve is not None:
        chances = np.stack(list(_chances(table, curve, rng)), 1)[:, None]
        if leeway is not None:
            chances = corrected(table, chances, leeway[[0, 1, 1, 1]], rng)
        positives = positives + rng.binomial(table.unlabelled.astype(int), chances)
    abusive, harmless = (
        rng.gamma(posts.sum((1, 3)) + _PSEUDO_POSTS, size=(DRAWS, BOTH + 1)).reshape(-1, 2, 2)
        for posts in (positives, table.rows - positives)
    )
    # The axes are draws, the old flag and the new. For each model the other's flag is summed away.
    by_model = (abusive, harmless), (abusive.mT, harmless.mT)
    return [Filling(yes, no, yes.sum(2), no.sum(2)).rates() for yes, no in by_model]


def _chances(table: Table, curve: CurveDraws, rng: np.random.Generator) -> Iterator[Floats]:
    """Draws of P(abusive | fate) in each kind of post, on a grid, from Jeffreys' prior."""

    def at(log_odds: Floats) -> CurveDraws:
        return replace(curve, positive=sigmoid(log_odds), report_rate=curve.report_rate[:, -1:])

    grid = at(np.broadcast_to(_LOG_ODDS, (DRAWS, len(_LOG_ODDS))))
    if_reported, if_not = np.log(grid.share_reported), np.log1p(-grid.share_reported)
    if table.labels[WEIGHT].any():
        chances = grid.positive_given_fate()
        if_positive, if_negative = np.log(chances), np.log1p(-chances)
    for kind, (unreported, reported, _) in enumerate(table.rows[0]):
        fit = reported * if_reported + unreported * if_not
        fit += _LOG_ODDS / 2 - np.logaddexp(0, _LOG_ODDS)
        labels, positives = table.labels[[WEIGHT, POSITIVE_WEIGHT], 0, kind]
        if labels.any():
            fit += if_positive @ positives + if_negative @ (labels - positives)
        mass = np.cumsum(np.exp(fit - fit.max(1, keepdims=True)), axis=1)
        drawn = _LOG_ODDS[(mass < rng.random((DRAWS, 1)) * mass[:, -1:]).sum(1)]
        yield at((drawn + _STEP * (rng.random(DRAWS) - 0.5))[:, None]).positive_given_fate()[:, 0]
