"""The report curves of the whole stream and of each group."""

from typing import Literal, NamedTuple

import numpy as np

from fopu._base.arrays import Floats
from fopu._core.tally.curve import FIXED, Curve, fit
from fopu._core.tally.group_curve import group_curve
from fopu._core.tally.histogram import above, reports_of, rows_of, separation

_FEWEST_REPORTS = 15
_LEAST_AUC, _LEAST_AUC_ERRORS = 0.53, 3.5
_LEAST_RATE = 0.01

# Priors: normal, with these spreads, on the curve's unbounded scale.
_SLOPE_SPREAD, _INTERCEPT_SPREAD, _RATE_SPREAD = 1.0, 3.0, 0.3
_FALSE_SHARE, _FALSE_SPREAD = 0.02, 1.0  # of the share of rows reported

Doubt = Literal["few_reports", "no_signal"]


class Estimates(NamedTuple):
    """Under `doubt` nothing was fitted: the curves take reports at face value."""

    overall: Curve
    groups: list[Curve]
    brigaded: list[bool]
    doubt: Doubt | None


def estimate(
    counts: Floats,
    rate: float | None,
    prior: float | None,
    exact: bool,
    reported_at_zero: float | None = None,
) -> Estimates:
    """`rate` and `prior` are the user's, if given. With `exact`, reports are the true labels.

    `reported_at_zero` is the chance of a report that a score of 0 stands for. Without it, scores
    are meant as log-odds.
    """
    reports, rows = reports_of(counts[0]).sum(), counts[0].sum()
    if exact:
        rate = 1.0
    elif prior:
        rate = float(np.clip((reports + prior) / (prior * (rows + 1)), _LEAST_RATE, 1))
    if doubt := _doubt(counts[0]):
        curve = _expected(rate or 1.0, 0.0, reported_at_zero)
        return Estimates(curve, [curve] * (len(counts) - 1), [False] * (len(counts) - 1), doubt)

    no_false_reports = exact or prior is not None
    overall = _overall(counts[0], rate, no_false_reports, reported_at_zero)
    groups = [group_curve(group, counts[0], overall, exact) for group in counts[1:]]
    return Estimates(overall, [curve for curve, _ in groups], [alarm for _, alarm in groups], None)


def _doubt(counts: Floats) -> Doubt | None:
    if reports_of(counts).sum() < _FEWEST_REPORTS:
        return "few_reports"
    auc, error = separation(counts)
    return "no_signal" if auc < max(_LEAST_AUC, 0.5 + _LEAST_AUC_ERRORS * error) else None


def _expected(rate: float, false_rate: float, reported_at_zero: float | None) -> Curve:
    intercept = float(np.log(reported_at_zero / rate)) if reported_at_zero else 0.0
    return Curve(1.0, intercept, rate, false_rate)


def _overall(
    counts: Floats, rate: float | None, no_false_reports: bool, reported_at_zero: float | None
) -> Curve:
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
    return fit(counts, _expected(ceiling, false_rate, reported_at_zero), spread).curve


def _top_rate(reports: Floats, rows: Floats) -> float:
    """The share reported among the best-scored rows, which are nearly all positive."""
    top_reports = 2 * np.sqrt(reports.sum())
    top_rows = np.interp(top_reports, above(reports)[::-1], above(rows)[::-1])
    return float(np.clip((top_reports + 1) / (top_rows + 1), _LEAST_RATE, 0.99))
