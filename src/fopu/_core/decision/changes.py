"""Noticing that the latest posts are not like those before them."""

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


def posts_since_reporting_changed(window: Window, assumed: Assumptions, posts: int) -> int:
    """How many of these latest posts came since abuse began to draw more reports, or fewer; or 0.

    A rise must show among the flagged posts, or it may be new abuse. A fall must show among all,
    or the reports may have turned to other posts.
    """
    if assumed.estimates.doubt:
        return 0
    columns, scores, weights = _latest(window, assumed, min(posts, window.rows // 2))
    records, weights = columns.records(), weights * columns.sound() * (columns.eras == 0)
    reports = weights * records.reports(scores)
    expected = weights * (1 - records.unseen) * assumed.estimates.overall.reported(scores)
    flagged = scores > assumed.cut
    rise = _clearest(reports * flagged, expected * flagged, 1)
    # Where reports come late, the newest posts always seem to get too few.
    if rise or assumed.late_reports >= _RARELY_LATE * assumed.usual[:, REPORTED].sum():
        return rise
    return _clearest(reports, expected, -1)


def _clearest(reports: Floats, expected: Floats, direction: int) -> int:
    reports, expected = (np.cumsum(each[::-1]) + 1 for each in (reports, expected))
    # The square root of a count has a standard error of a half.
    errors = 2 * direction * (np.sqrt(reports) - np.sqrt(expected))
    at = int(errors.argmax())
    ratio = float(reports[at] / expected[at])
    is_clear = errors[at] > _LEAST_ERRORS and ratio**direction > _LEAST_RATIO_OF_RATES
    return at + 1 if is_clear else 0


def _latest(window: Window, assumed: Assumptions, posts: int) -> tuple[Columns, Floats, Floats]:
    """With their scores and weights. Posts that name a group weigh 0: a brigade is no change."""
    columns = window.columns.at(slice(-posts, None))
    named = unpacked(columns.groups, len(assumed.group_lifts)).any(axis=1)
    return columns, assumed.blend.scores(columns.scores), np.where(named, 0.0, columns.counts)
