"""Noticing that the latest posts are not like those before them."""

from typing import NamedTuple

import numpy as np

from fopu._base.arrays import Floats
from fopu._core.decision.assumptions import Assumptions
from fopu._core.decision.bins import separation
from fopu._core.decision.tally import Counter
from fopu._core.evidence.table import HIDDEN, REPORTED
from fopu._core.window.columns import Columns, unpacked
from fopu._core.window.window import Window

POSTS_BETWEEN_LOOKS, RECENT_POSTS, POSTS_OF_A_SLIGHT_CHANGE = 1000, 2000, 16_000
_LEAST_ERRORS = 4.0  # a change is clear if it is this many standard errors, and also as large as:
_LEAST_DROP_IN_AUC, _LEAST_RATIO_OF_RATES = 0.1, 1.5
_RARELY_LATE = 0.15


class Change(NamedTuple):
    """The latest `posts` were reported `ratio` times as often as those before them."""

    posts: int
    ratio: float


def has_drifted(window: Window, assumed: Assumptions) -> bool:
    """Whether the scores rank reports worse than they did.

    Hiding takes the best-ranked posts away, so the usual posts are first thinned alike.
    """
    latest, usual = Counter(*_latest(window, assumed, RECENT_POSTS)).count()[0], assumed.usual
    now, before = ((it[:, :HIDDEN].sum(1) + 1e-9) / (it.sum(1) + 1e-9) for it in (latest, usual))
    auc = separation(usual * np.minimum(now / before, 1)[:, None])[0]
    reports = latest[:, REPORTED].sum()
    error = np.sqrt(max(auc * (1 - auc), 0) / (reports + 1) / 2)
    drop = auc - separation(latest)[0]
    return reports >= 10 and bool(drop > max(_LEAST_DROP_IN_AUC, _LEAST_ERRORS * error))


def change_in_reporting(window: Window, assumed: Assumptions, posts: int) -> Change | None:
    """The point among these latest posts from which the flagged drew more reports, or fewer."""
    if assumed.estimates.doubt:
        return None
    columns, scores, weights = _latest(window, assumed, min(posts, window.rows // 2))
    top = np.flatnonzero(scores > assumed.cut)[::-1]
    posts_since = len(scores) - top
    columns, scores, weights = columns.at(top), scores[top], weights[top]
    records, weights = columns.records(), weights * columns.sound()
    reports = np.cumsum(weights * records.reports(scores) * columns.report_worth)
    expected = np.cumsum(
        weights * (1 - records.unseen) * assumed.estimates.overall.reported(scores)
    )
    ratios = (reports + 1) / (expected + 1)
    # The square root of a count has a standard error of a half.
    errors = 2 * (np.sqrt(reports + 1) - np.sqrt(expected + 1))
    # Where reports come late, the newest posts always seem to get too few.
    if assumed.late_reports < _RARELY_LATE * assumed.usual[:, REPORTED].sum():
        errors = np.abs(errors)
    if not len(top) or errors[at := errors.argmax()] < _LEAST_ERRORS:
        return None
    is_large = max(ratios[at], 1 / ratios[at]) > _LEAST_RATIO_OF_RATES
    return Change(int(posts_since[at]), float(ratios[at])) if is_large else None


def _latest(window: Window, assumed: Assumptions, posts: int) -> tuple[Columns, Floats, Floats]:
    """With their scores and weights. Posts that name a group weigh 0: a brigade is no change."""
    columns = window.columns.at(slice(-posts, None))
    named = unpacked(columns.groups, len(assumed.group_lifts)).any(axis=1)
    return columns, assumed.blend.scores(columns.scores), columns.counts * ~named
