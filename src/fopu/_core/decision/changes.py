"""Noticing that the latest posts are not like those before them."""

import numpy as np

from fopu._base.arrays import Floats
from fopu._core.decision.assumptions import Assumptions
from fopu._core.decision.bins import CENTRES, separation
from fopu._core.decision.tally import Counter
from fopu._core.evidence.table import HIDDEN, REPORTED
from fopu._core.window.columns import unpacked
from fopu._core.window.window import Window

DRIFT_POSTS, REPORTING_POSTS = 2000, 1000  # how many of the latest posts each test looks at
_LEAST_ERRORS = 4.0  # a change is clear if it is this many standard errors, and also as large as:
_LEAST_DROP_IN_AUC, _LEAST_RATIO_OF_RATES = 0.1, 2.5
_RARELY_LATE = 0.15


def has_drifted(window: Window, assumed: Assumptions) -> bool:
    """Whether the scores rank reports worse than they did.

    Hiding takes the best-ranked posts away, so the usual posts are first thinned alike.
    """
    latest, usual = _latest(window, assumed, DRIFT_POSTS), assumed.usual
    now, before = ((it[:, :HIDDEN].sum(1) + 1e-9) / (it.sum(1) + 1e-9) for it in (latest, usual))
    auc = separation(usual * np.minimum(now / before, 1)[:, None])[0]
    reports = latest[:, REPORTED].sum()
    error = np.sqrt(max(auc * (1 - auc), 0) / (reports + 1)) / 2
    drop = auc - separation(latest)[0]
    return reports >= 10 and bool(drop > max(_LEAST_DROP_IN_AUC, _LEAST_ERRORS * error))


def change_in_reporting(window: Window, assumed: Assumptions) -> float:
    """How many times as often as usual the latest flagged posts were reported; 1 if unclear."""
    # Where reports come late, the newest posts always seem to get too few.
    if assumed.late_reports >= _RARELY_LATE * assumed.usual[:, REPORTED].sum():
        return 1.0
    top = assumed.cut < CENTRES
    latest, usual = _latest(window, assumed, REPORTING_POSTS)[top], assumed.usual[top]
    shares = usual[:, REPORTED] / (usual[:, :HIDDEN].sum(1) + 1e-9)
    reports, expected = latest[:, REPORTED].sum(), shares @ latest[:, :HIDDEN].sum(1)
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
