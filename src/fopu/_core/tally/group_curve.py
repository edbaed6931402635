"""A group's own report curve: is it reported like the rest, at a rate of its own, or brigaded?

A group has few reports, so its priors do much of the work. They are normal, with the spreads below,
on the curve's unbounded scale.
"""

from typing import NamedTuple

import numpy as np

from fopu._base.arrays import Floats
from fopu._core.tally.curve import FIXED, Curve, fit
from fopu._core.tally.histogram import rows_of

_FEWEST_ROWS = 5
_SLOPE_SHARE, _SHIFT_SHARE = 0.72, 0.8
_SHAPE_SPREADS, _LOOSE_SHAPE_SPREADS = (0.2, 0.45), (0.4, 1.5)
_OWN_RATE_SPREAD, _BRIGADE_SPREADS = 1.0, (0.3, 1.0)
_PREVALENCE_SPREAD, _MOST_DISBELIEF = 1.3, 6.0
_ABSORBED_SHARE = 0.7
_LOOSE_CURVE_LEAD = 3.0

# Against a group that is reported like the rest. A campaign is discounted on less evidence than it
# takes to name it: once the model has learned one, it looks like abuse and the evidence is gone.
_UNEVEN_LOG_ODDS, _BRIGADE_LOG_ODDS, _ALARM_LOG_ODDS = -0.5, -1.0, -3.5
# Shares of the report rate: the false rate expected of a campaign, and the least that is one.
_USUAL_BRIGADE, _LEAST_BRIGADE = 0.4, 0.2


class _Account(NamedTuple):
    support: float
    curve: Curve


def group_curve(
    counts: Floats, everyone: Floats, overall: Curve, exact: bool
) -> tuple[Curve, bool]:
    """The curve, and whether to warn of a brigade. With `exact`, reports are the true labels."""
    if counts.sum() < _FEWEST_ROWS:
        return overall, False
    usual_odds = _prevalence_odds(everyone, overall)

    def account(belief: Curve, *spreads: float) -> _Account:
        curve, evidence = fit(counts, belief, spreads)
        # That nearly all of a group's rows are positive is hard to believe.
        excess = max(_prevalence_odds(counts, curve) - usual_odds, 0) / _PREVALENCE_SPREAD
        return _Account(evidence - min(excess**2 / 2, _MOST_DISBELIEF), curve)

    # A model fitted to everyone is less sure within a group, and understates how the group differs:
    # where its rows score high, even more of them are positive than the scores say.
    shift = _SHIFT_SHARE * (_prevalence_odds(counts, overall) - usual_odds)
    belief = overall._replace(
        slope=_SLOPE_SHARE * overall.slope, intercept=_SLOPE_SHARE * overall.intercept + shift
    )
    even = account(belief, *_SHAPE_SPREADS, FIXED, FIXED)
    if exact:
        return even.curve, False
    belief = belief._replace(rate=min(belief.rate, 0.9))
    uneven = account(belief, *_SHAPE_SPREADS, _OWN_RATE_SPREAD, FIXED)
    honest_support = max(even.support, uneven.support + _UNEVEN_LOG_ODDS)

    fresh = belief._replace(false_rate=_USUAL_BRIGADE * belief.rate)
    half_learned = fresh._replace(slope=overall.slope, intercept=overall.intercept - 1)
    tight = account(fresh, *_SHAPE_SPREADS, *_BRIGADE_SPREADS)
    loose = account(half_learned, *_LOOSE_SHAPE_SPREADS, *_BRIGADE_SPREADS)
    # Either is evidence of a campaign, but the loose curve is a poor base for a threshold.
    curve = loose.curve if loose.support > tight.support + _LOOSE_CURVE_LEAD else tight.curve
    lead = max(tight.support, loose.support) - honest_support
    notable = curve.false_rate > overall.false_rate + _LEAST_BRIGADE * overall.rate
    if notable and lead + _BRIGADE_LOG_ODDS > 0:
        return curve, lead + _ALARM_LOG_ODDS > 0
    if even.support == honest_support:
        return even.curve, False
    # Until the difference in reporting showed, the model was learning it as one in positives.
    absorbed = _ABSORBED_SHARE * float(np.log(uneven.curve.rate / overall.rate))
    belief = belief._replace(intercept=belief.intercept - absorbed)
    return account(belief, *_SHAPE_SPREADS, _OWN_RATE_SPREAD, FIXED).curve, False


def _prevalence_odds(counts: Floats, curve: Curve) -> float:
    positives = rows_of(counts) @ curve.positive()
    return float(np.log((positives + 0.5) / (counts.sum() - positives + 0.5)))
