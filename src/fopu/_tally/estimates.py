"""The report curves of the whole stream and of each group."""

from typing import Literal, NamedTuple

import numpy as np

from fopu._arrays import Floats
from fopu._tally.curve import FIXED, Curve, fit
from fopu._tally.histogram import above, reports_of, rows_of, separation

FEWEST_REPORTS = 15
_LEAST_AUC, _LEAST_AUC_ERRORS = 0.53, 3.5
_LEAST_RATE = 0.01
_SLOPE_SPREAD, _INTERCEPT_SPREAD = 1.0, 3.0
_RATE_SPREAD = 0.3
_FALSE_SHARE, _FALSE_SPREAD = 0.02, 1.0
_TOP = 2.0

_FEWEST_GROUP_ROWS = 5
_GROUP_SLOPE, _GROUP_SHIFT = 0.75, 0.75
_B0 = 0.0
_GROUP_SPREADS = (0.15, 0.35)
_GROUP_RATE_SPREAD = 1.0
_UNEVEN_LOG_ODDS = -0.5
_BRIGADE_LOG_ODDS = -6.0
_BRIGADE_SHARE = 0.4

Doubt = Literal["few_reports", "no_signal"]


class Estimates(NamedTuple):
    """Under `doubt` nothing was fitted: the curves take reports at face value."""

    overall: Curve
    groups: list[Curve]
    brigaded: list[bool]
    doubt: Doubt | None


def estimate(counts: Floats, rate: float | None, prior: float | None, exact: bool) -> Estimates:
    """`rate` and `prior` are the user's, if given. With `exact`, reports are the true labels."""
    reports, rows = reports_of(counts[0]).sum(), counts[0].sum()
    if exact:
        rate = 1.0
    elif prior:
        rate = float(np.clip((reports + prior) / (prior * (rows + 1)), _LEAST_RATE, 1))
    if doubt := _doubt(counts[0]):
        curve = Curve(1.0, 0.0, rate or 1.0, 0.0)
        return Estimates(curve, [curve] * (len(counts) - 1), [False] * (len(counts) - 1), doubt)

    known_share = exact or prior is not None
    overall = _overall(counts[0], rate, known_share)
    prevalence = _prevalence(counts[0], overall)
    groups = [_group(group, overall, prevalence, exact) for group in counts[1:]]
    return Estimates(overall, [curve for curve, _ in groups], [alarm for _, alarm in groups], None)


def _doubt(counts: Floats) -> Doubt | None:
    if reports_of(counts).sum() < FEWEST_REPORTS:
        return "few_reports"
    auc, error = separation(counts)
    return "no_signal" if auc < max(_LEAST_AUC, 0.5 + _LEAST_AUC_ERRORS * error) else None


def _overall(counts: Floats, rate: float | None, no_false_reports: bool) -> Curve:
    reports, rows = reports_of(counts), rows_of(counts)
    ceiling = rate or _top_rate(reports, rows)
    false_rate = (
        0.0 if no_false_reports else _FALSE_SHARE * min(reports.sum() / rows.sum(), ceiling)
    )
    spread = (
        _SLOPE_SPREAD,
        _INTERCEPT_SPREAD,
        FIXED if rate else _RATE_SPREAD,
        FIXED if no_false_reports else _FALSE_SPREAD,
    )
    return fit(counts, Curve(1.0, 0.0, ceiling, false_rate), spread).curve


def _top_rate(reports: Floats, rows: Floats) -> float:
    """The share reported among the best-scored rows, which are nearly all positive."""
    top_reports = _TOP * np.sqrt(reports.sum())
    top_rows = np.interp(top_reports, above(reports)[::-1], above(rows)[::-1])
    return float(np.clip((top_reports + 1) / (top_rows + 1), _LEAST_RATE, 0.99))


def _group(counts: Floats, overall: Curve, prevalence: float, exact: bool) -> tuple[Curve, bool]:
    """The best of three accounts: reported like the rest, at a rate of its own, or brigaded."""
    if counts.sum() < _FEWEST_GROUP_ROWS:
        return overall, False
    belief = _group_belief(counts, overall, prevalence)
    even = fit(counts, belief, (*_GROUP_SPREADS, FIXED, FIXED))
    if exact:
        return even.curve, False
    belief = belief._replace(rate=min(belief.rate, 0.9))
    uneven = fit(counts, belief, (*_GROUP_SPREADS, _GROUP_RATE_SPREAD, FIXED))
    belief = belief._replace(false_rate=_BRIGADE_SHARE * belief.rate)
    brigade = fit(counts, belief, (*_GROUP_SPREADS, _RATE_SPREAD, _FALSE_SPREAD))
    odds = [even.evidence, uneven.evidence + _UNEVEN_LOG_ODDS, brigade.evidence + _BRIGADE_LOG_ODDS]
    best = int(np.argmax(odds))
    return (even, uneven, brigade)[best].curve, best == 2


def _group_belief(counts: Floats, overall: Curve, prevalence: float) -> Curve:
    """A model that is fitted to everyone is less sure within a group, and understates how much the
    group differs: where its rows score high, still more of them are positive than the scores say.
    """
    shift = _logit(_prevalence(counts, overall)) - _logit(prevalence)
    return overall._replace(
        slope=_GROUP_SLOPE * overall.slope,
        intercept=_GROUP_SLOPE * overall.intercept + _GROUP_SHIFT * shift + _B0,
    )


def _prevalence(counts: Floats, curve: Curve) -> float:
    return float((rows_of(counts) @ curve.positive() + 0.5) / (counts.sum() + 1))


def _logit(share: float) -> float:
    return float(np.log(share / (1 - share)))
