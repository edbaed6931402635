"""The quick fit: the likeliest report curve, with `sigmoid(slope * score + intercept)` as the
chance of being positive. Its ceiling is the report rate, and its floor the rate of false reports.
"""

from typing import NamedTuple, Self

import numpy as np

from fopu._base.arrays import Floats, sigmoid
from fopu._base.jit import kernel
from fopu._core.evidence.table import FATES, HIDDEN, REPORTED, UNREPORTED, Table

FEWEST_REPORTS = 15  # with fewer, nothing is fitted
FIXED = 1e-4  # the spread of a belief that the data cannot move

# Priors are normal, with these spreads, on the curve's unbounded scale.
_SPREADS = 1.0, 3.0, 0.3  # of the slope, the intercept and the rate
_CALIBRATED_SPREADS = 0.2, 0.3, 1.0
_FALSE_SPREAD = 1.0
FALSE_SHARE = 0.02  # the false rate expected, as a share of the share reported
_UNLABELLED, _CLEAN, _POSITIVE = range(3)


class Curve(NamedTuple):
    slope: float
    intercept: float
    rate: float
    false_rate: float

    def positive(self, scores: Floats) -> Floats:
        return sigmoid(self.slope * scores + self.intercept)

    def reported(self, scores: Floats) -> Floats:
        return self.false_rate + (self.rate - self.false_rate) * self.positive(scores)

    def unbounded(self) -> Floats:
        """The scale of the fit. The false rate is a share of the rate, and so stays below it."""
        shares = np.clip([self.rate, self.false_rate / self.rate], 1e-9, 1 - 1e-9)
        return np.array([np.log(self.slope), self.intercept, *np.log(shares / (1 - shares))])

    @classmethod
    def from_unbounded(cls, point: Floats) -> Self:
        rate, false_share = sigmoid(point[2:]).tolist()
        return cls(float(np.exp(point[0])), float(point[1]), rate, rate * false_share)


class Fit(NamedTuple):
    curve: Curve
    evidence: float  # the log of the marginal likelihood, by Laplace's approximation


class Observed(NamedTuple):
    """A table as the fit reads it."""

    counts: Floats  # (label, fate, band)
    scores: Floats  # of each band

    @classmethod
    def of(cls, table: Table, scores: Floats) -> Self:
        positives, negatives = table.effective_labels()
        unlabelled = np.maximum(table.rows.sum(1) - positives - negatives, 0)
        return cls(np.array([unlabelled.T, negatives.T, positives.T], order="C"), scores)

    def fit(self, belief: Curve, *spreads: float) -> Fit:
        """The likeliest curve, under a normal prior around `belief` on the unbounded scale."""
        point, precision = belief.unbounded(), np.array(spreads) ** -2.0
        evidence = _climb(point, self.counts, self.scores, belief.unbounded(), precision)
        return Fit(Curve.from_unbounded(point), evidence)


def overall_curve(
    observed: Observed,
    rate: float | None = None,
    *,
    false_reports: bool = True,
    last_rate: float | None = None,
    calibrated: bool = False,
) -> Curve:
    """The curve of all posts, whose scores are roughly log-odds. `rate` fixes its ceiling."""
    by_fate = observed.counts.sum(0)
    reports, visible = by_fate[REPORTED], by_fate[REPORTED] + by_fate[UNREPORTED]
    ceiling = rate or _top_rate(reports, visible)
    if last_rate and not rate:
        ceiling = max(ceiling, min(last_rate, 0.99))
    share = min(reports.sum() / max(visible.sum(), 1), ceiling)
    belief = Curve(1.0, 0.0, ceiling, false_reports * FALSE_SHARE * share)
    slope, intercept, rate_spread = _CALIBRATED_SPREADS if calibrated else _SPREADS
    false_spread = _FALSE_SPREAD if false_reports else FIXED
    return observed.fit(
        belief, slope, intercept, FIXED if rate else rate_spread, false_spread
    ).curve


def _top_rate(reports: Floats, visible: Floats) -> float:
    """The share reported among the best-scored posts, which are nearly all positive."""
    top_reports = 2 * np.sqrt(reports.sum())
    reports, visible = (np.cumsum(np.append(counts, 0)[::-1]) for counts in (reports, visible))
    top_posts = float(np.interp(top_reports, reports, visible))
    return float(np.clip((top_reports + 1) / (top_posts + 1), 0.01, 0.99))


@kernel
def _posterior(
    point: Floats, counts: Floats, scores: Floats, mean: Floats, precision: Floats
) -> tuple[float, Floats, Floats]:
    """The log posterior, its gradient, and the outer-product estimate of its curvature."""
    slope, rate, share = np.exp(point[0]), 1 / (1 + np.exp(-point[2])), 1 / (1 + np.exp(-point[3]))
    value, gradient, curvature, slopes = 0.0, np.zeros(4), np.zeros((4, 4)), np.zeros(4)
    for i in range(4):
        value -= precision[i] * (point[i] - mean[i]) ** 2 / 2
        gradient[i], curvature[i, i] = -precision[i] * (point[i] - mean[i]), precision[i]
    for outcome in range(3 * FATES):
        label, fate = divmod(outcome, FATES)
        # The chance of this fate is `base + sign * rate`. A hidden post's is 1 whatever it is.
        base, sign = fate != REPORTED, 0 if fate == HIDDEN else 1 if fate == REPORTED else -1
        may_be_positive, may_be_clean = label != _CLEAN, label != _POSITIVE
        if_positive = may_be_positive * (base + sign * rate)
        if_clean = may_be_clean * (base + sign * rate * share)
        for place in range(len(scores)):
            count = counts[label, fate, place]
            if count < 1e-6:
                continue
            p = 1 / (1 + np.exp(-slope * scores[place] - point[1]))
            chance = p * if_positive + (1 - p) * if_clean + 1e-9
            by_logit = (if_positive - if_clean) * p * (1 - p)
            by_false_rate = sign * may_be_clean * (1 - p)
            slopes[0], slopes[1] = by_logit * slope * scores[place], by_logit
            slopes[2] = (sign * may_be_positive * p + by_false_rate * share) * rate * (1 - rate)
            slopes[3] = by_false_rate * rate * share * (1 - share)
            value += count * np.log(chance)
            for i in range(4):
                gradient[i] += count * slopes[i] / chance
                for j in range(4):
                    curvature[i, j] += count * slopes[i] * slopes[j] / chance**2
    return value, gradient, curvature


@kernel
def _solve(matrix: Floats, vector: Floats) -> float:
    """Gauss-Jordan, in place, for a positive definite matrix. Returns its log determinant.

    NumPy's solver, compiled, would load SciPy's LAPACK at every start.
    """
    log_determinant = 0.0
    for i in range(len(vector)):
        log_determinant += np.log(matrix[i, i])
        for j in range(len(vector)):
            if j != i:
                factor = matrix[j, i] / matrix[i, i]
                vector[j] -= factor * vector[i]
                for k in range(len(vector)):
                    matrix[j, k] -= factor * matrix[i, k]
    for i in range(len(vector)):
        vector[i] /= matrix[i, i]
    return log_determinant


@kernel
def _climb(point: Floats, counts: Floats, scores: Floats, mean: Floats, precision: Floats) -> float:
    """Move `point` to the posterior's peak by Newton steps, and return the log evidence."""
    value, step, curvature = _posterior(point, counts, scores, mean, precision)
    log_determinant, trial = _solve(curvature, step), point.copy()
    length = 1.0
    for _ in range(60):
        longest = max(abs(step[0]), abs(step[1]), abs(step[2]), abs(step[3]), 1.0)
        for i in range(4):
            trial[i] = point[i] + length * step[i] / longest
        reached, gradient, curvature = _posterior(trial, counts, scores, mean, precision)
        if reached >= value:
            gain, value, step, length = reached - value, reached, gradient, 1.0
            for i in range(4):
                point[i] = trial[i]
            log_determinant = _solve(curvature, step)
            if gain < 1e-3:
                break
        elif length < 1e-3:
            break
        else:
            length /= 3
    for i in range(4):
        log_determinant -= np.log(precision[i])
    return float(value - log_determinant / 2)
