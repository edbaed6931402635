"""A surge of reports that the model did not expect: a raid, or a new kind of abuse?

Three running tests (Page's CUSUM) decide. Two raise the alarm together: reports come faster than
usual, and they fall on posts as if at random. The served weights are then held still, while the
latest ones go on learning. The third asks whether those foresee the next surprising reports. If
they do, the surge is real and they are served at once. If it ends first, they are thrown away.
"""

import numpy as np

from fopu._base.arrays import Floats
from fopu._base.jit import kernel

IS_ON, TRUSTED, _FAST, _RANDOM, _FORESEEN, _MEAN_RATIO, _MEAN_LEAD, _SQUARED_LEAD = range(8)
GOES_ON, WAS_A_RAID, IS_REAL = range(3)

_LIMIT = 9.0  # of each test, which then errs about once in the exponential of this many reports
_RANDOM_SHARE = 0.7  # the share of random reports that the alarm is quickest to find
_LEAST_RATIO = 0.1  # no single report is taken to be more surprising than this
# After a real surge, so many reports are served at once. The first few of them are not tested.
_TRUSTED_REPORTS, _UNTESTED_REPORTS = 100, 10
_POSTS_IN_A_MEAN, _POSTS_IN_A_LEAD = 200, 30


def calm() -> Floats:
    surge = np.zeros(8)
    surge[_MEAN_RATIO] = 1
    return surge


@kernel
def trust(surge: Floats) -> None:
    surge[IS_ON] = surge[_FAST] = surge[_RANDOM] = surge[_FORESEEN] = 0
    surge[TRUSTED] = _TRUSTED_REPORTS


@kernel
def note_post(surge: Floats, ratio: float, lead: float, usual_reports: float) -> int:
    """`ratio` is the post's chance of a report over the usual one.

    `lead` is how much more the latest weights raise its score than they raise the mean score.
    """
    surge[_MEAN_RATIO] += (ratio - surge[_MEAN_RATIO]) / _POSTS_IN_A_MEAN
    lead -= surge[_MEAN_LEAD]
    surge[_MEAN_LEAD] += lead / _POSTS_IN_A_LEAD
    surge[_SQUARED_LEAD] += (lead**2 - surge[_SQUARED_LEAD]) / _POSTS_IN_A_LEAD
    surge[_FAST] = max(surge[_FAST] - usual_reports, 0)
    return _outcome(surge)


@kernel
def note_report(surge: Floats, ratio: float, lead: float, weight: float) -> int:
    """A `lead` of NaN says nothing of whether the surge is real."""
    surge[TRUSTED] = max(surge[TRUSTED] - weight, 0)
    if surge[TRUSTED] > _TRUSTED_REPORTS - _UNTESTED_REPORTS:
        return GOES_ON
    ratio = max(ratio / surge[_MEAN_RATIO], _LEAST_RATIO)
    surprise = np.log(1 - _RANDOM_SHARE + _RANDOM_SHARE / ratio)
    surge[_FAST] = min(surge[_FAST] + weight * np.log(2), _LIMIT)  # against twice the usual pace
    surge[_RANDOM] = min(max(surge[_RANDOM] + weight * surprise, 0), _LIMIT)
    if not np.isnan(lead):
        lead -= surge[_MEAN_LEAD]
        # Late reports come with no posts between them, so they too keep the spread up to date.
        surge[_SQUARED_LEAD] += (lead**2 - surge[_SQUARED_LEAD]) / _POSTS_IN_A_LEAD
        errors = min(max(lead / np.sqrt(surge[_SQUARED_LEAD] + 1e-12), -2), 2)
        surge[_FORESEEN] = max(surge[_FORESEEN] + weight * (errors - 0.5), 0)
    # What was foreseen before a surge began says nothing of it.
    surge[_FORESEEN] = min(surge[_FORESEEN], 2 * max(surge[_FAST], surge[_RANDOM]), _LIMIT)
    return _outcome(surge)


@kernel
def note_dismissal(surge: Floats) -> int:
    surge[_FAST] = max(surge[_FAST] - np.log(2), 0)
    return _outcome(surge)


@kernel
def _outcome(surge: Floats) -> int:
    if surge[_FORESEEN] == _LIMIT:
        trust(surge)
        return IS_REAL
    alarm = min(surge[_FAST], surge[_RANDOM])
    if surge[IS_ON] and alarm == 0:
        surge[IS_ON] = surge[_FORESEEN] = 0
        return WAS_A_RAID
    if alarm == _LIMIT:
        surge[IS_ON], surge[TRUSTED] = 1, 0
    return GOES_ON
