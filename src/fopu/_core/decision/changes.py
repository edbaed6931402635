"""Noticing that the latest posts are not like those before them."""

import numpy as np

from fopu._base.arrays import Floats
from fopu._core.decision.assumptions import Assumptions
from fopu._core.decision.bins import CENTRES, separation
from fopu._core.decision.tally import Counter
from fopu._core.evidence.table import HIDDEN, REPORTED
from fopu._core.window.columns import unpacked
from fopu._core.window.window import Window

# How many of the latest posts each test looks at. A slight change in reporting takes more to show.
DRIFT_POSTS, REPORTING_POSTS, SLOW_REPORTING_POSTS = 2000, 1000, 8000
_LEAST_ERRORS = 4.0  # a change is clear if it is this many standard errors, and also as large as:
_LEAST_DROP_IN_AUC, _LEAST_RATIO_OF_RATES = 0.1, 1.5
_RARELY_LATE = 0.15


def has_drifted(window: Window, assumed: Assumptions) -> bool:
    """Whether the scores rank reports worse than they did.

    Hiding takes the best-ranked posts away, so the usual posts are first thinned alike.
    """
    latest, usual = _latest(window, assumed, DRIFT_POSTS), assumed.usual
    now, before = ((it[:, :HIDDEN].sum(1) + 1e-9) / (it.sum(1) + 1e-9) for it in (latest, usual))
    auc = separation(usual * np.minimum(now / before, 1)[:, None])[0]
    reports = latest[:, REPORTED].sum()
    error = np.sqrt(max(auc * (1 - auc), 0) / (reports + 1) / 2)
    drop = auc - separation(latest)[0]
    return reports >= 10 and bool(drop > max(_LEAST_DROP_IN_AUC, _LEAST_ERRORS * error))


def change_in_reporting(window: Window, assumed: Assumptions, posts: int) -> float:
    """How many times as often as expected the flagged among these posts were reported; or 1."""
    # Where reports come late, the newest posts always seem to get too few.
    often_late = assumed.late_reports >= _RARELY_LATE * assumed.usual[:, REPORTED].sum()
    if often_late or assumed.estimates.doubt or window.rows < 2 * posts:
        return 1.0
    top, curve = assumed.cut < CENTRES, assumed.estimates.overall
    latest = _latest(window, assumed, posts)[top]
    reports = latest[:, REPORTED].sum()
    expected = curve.reported(CENTRES[top]) @ latest[:, :HIDDEN].sum(1)
    ratio = float((reports + 1) / (expected + 1))
    # The square root of a count has a standard error of a half.
    is_clear = abs(np.sqrt(reports) - np.sqrt(expected)) > _LEAST_ERRORS / 2
    return ratio if is_clear and max(ratio, 1 / ratio) > _LEAST_RATIO_OF_RATES else 1.0


def _latest(window: Window, assumed: Assumptions, posts: int) -> Floats:
    """(bin, fate). Posts that name a group are left out, or a brigade would pass for a change."""
    columns = window.columns.at(slice(-posts, None))
    named = unpacked(columns.groups, len(assumed.group_lifts)).any(axis=1)
    counter = Counter(columns, assumed.blend.scores(columns.scores), columns.counts * ~named)
    return counter.count()[0]  # type: ignore[no-any-return]
