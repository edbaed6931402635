"""A group's own report curve: is it reported like the rest, at a rate of its own, or brigaded?"""

from typing import NamedTuple

import numpy as np

from fopu._core.evidence.curve import FIXED, Curve, Fit, Observed

# How far a group's curve may stray from everyone's, on the curve's unbounded scale.
_SHAPE_SPREADS, _RATE_SPREAD = (0.25, 0.7), 1.0
_RATE_SPREAD_IN_A_BRIGADE = 0.3
# As shares of the report rate: the false rate expected of a brigade, and the least that is one.
_USUAL_BRIGADE, _LEAST_BRIGADE = 0.4, 0.2
# A brigade's reports are discounted as soon as a brigade is the likeliest explanation. Waiting
# would let the model learn them, and they would then look like real abuse. Users are told of it
# only on this much more log-evidence.
_LEAD_TO_NAME = 3.5
_LEAD_TO_BE_UNEVEN = 0.5  # the log-evidence that a report rate of the group's own must gain
# Within a group, scores tell abuse apart less well, and understate how common or rare it is.
_SLOPE_SHARE, _SHIFT_SHARE = 0.7, 1.5


class GroupCurve(NamedTuple):
    curve: Curve
    brigaded: bool = False


def group_curve(
    group: Observed,
    everyone: Observed,
    overall: Curve,
    *,
    exact: bool = False,
    calibrated: bool = False,
) -> GroupCurve:
    """The likeliest of the three explanations. With `exact`, reports are the true labels.

    A base's scores are `calibrated`: they allow for the group's prevalence already.
    """
    if not group.counts.any():
        return GroupCurve(overall)
    excess = _log_odds(group, overall) - _log_odds(everyone, overall)
    shift = 0.0 if calibrated else _SHIFT_SHARE * excess
    belief = overall._replace(
        slope=_SLOPE_SHARE * overall.slope, intercept=_SLOPE_SHARE * overall.intercept + shift
    )
    if exact:
        return GroupCurve(reshaped(group, belief))
    # A brigade raises its group's scores too, so the test for one only half believes those scores.
    wary = Curve(*np.mean([overall, belief], axis=0).tolist())
    attacked = _below_certain(wary)
    attacked = attacked._replace(false_rate=_USUAL_BRIGADE * attacked.rate)
    brigade = group.fit(attacked, *_SHAPE_SPREADS, _RATE_SPREAD_IN_A_BRIGADE, _RATE_SPREAD)
    if brigade.curve.false_rate > overall.false_rate + _LEAST_BRIGADE * overall.rate:
        lead = brigade.evidence - _honest(group, wary).evidence
        if lead > 0:
            return GroupCurve(brigade.curve, lead > _LEAD_TO_NAME)
    return GroupCurve(_honest(group, belief).curve)


def _honest(group: Observed, belief: Curve) -> Fit:
    """Reported like the rest, or at a rate of its own."""
    even = group.fit(belief, *_SHAPE_SPREADS, FIXED, FIXED)
    uneven = group.fit(_below_certain(belief), *_SHAPE_SPREADS, _RATE_SPREAD, FIXED)
    return uneven if uneven.evidence > even.evidence + _LEAD_TO_BE_UNEVEN else even


def _below_certain(curve: Curve) -> Curve:
    """A rate of nearly 1 lies too far out on the unbounded scale for a fit to leave it."""
    return curve._replace(rate=min(curve.rate, 0.9))


def reshaped(part: Observed, whole: Curve) -> Curve:
    """The curve of some posts that are reported at the rates of the `whole`."""
    return part.fit(whole, *_SHAPE_SPREADS, FIXED, FIXED).curve


def _log_odds(observed: Observed, curve: Curve) -> float:
    posts = observed.counts.sum((0, 1))
    positives = posts @ curve.positive(observed.scores)
    return float(np.log((positives + 0.5) / (posts.sum() - positives + 0.5)))
