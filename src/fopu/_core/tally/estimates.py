"""The report curves of the whole stream and of each group, from the tally."""

from typing import Literal, NamedTuple

import numpy as np

from fopu._base.arrays import Floats
from fopu._core.evidence.curve import Curve, Observed, overall_curve
from fopu._core.evidence.groups import group_curve
from fopu._core.evidence.table import HIDDEN, POSITIVE, REPORTED, UNREPORTED
from fopu._core.tally.histogram import CENTRES, Tally, separation, table_of

_FEWEST_REPORTS = 15
_LEAST_AUC_ERRORS = 3.0

Doubt = Literal["few_reports", "no_signal"]


class Estimates(NamedTuple):
    """Under `doubt` nothing was fitted: the curves take reports at face value."""

    overall: Curve
    groups: list[Curve]
    brigaded: list[bool]
    doubt: Doubt | None


def estimate(
    tally: Tally,
    rate: float | None = None,
    *,
    false_reports: bool = True,
    exact: bool = False,
    last_rate: float | None = None,
    lifted: bool = False,
    calibrated: bool = False,
) -> Estimates:
    """Fit the curves. `rate` fixes the report rate. With `exact`, reports are the true labels.

    Hiding the top-scored posts conceals the report rate, which is then expected to be no lower than
    `last_rate`. Scores are log-odds or, if `lifted`, log-odds less the log of the prevalence.
    `calibrated` ones are believed as they stand, until the reports say otherwise.
    """
    groups = len(tally.counts) - 1
    lift = float(np.log(reported_share(tally) / (rate or 1))) if lifted else 0.0
    if doubt := doubt_of(tally):
        curve = Curve(1.0, 0.0 if calibrated and doubt == "few_reports" else lift, rate or 1.0, 0.0)
        return Estimates(curve, [curve] * groups, [False] * groups, doubt)
    everyone, *others = (Observed.of(table_of(slot), CENTRES) for slot in tally.counts)
    overall = overall_curve(
        everyone, rate, false_reports=false_reports, last_rate=last_rate, calibrated=calibrated
    )
    found = [
        group_curve(group, everyone, overall, exact=exact, calibrated=calibrated)
        for group in others
    ]
    return Estimates(overall, [it.curve for it in found], [it.brigaded for it in found], None)


def reported_share(tally: Tally) -> float:
    """Of the visible posts, as if ten more had been seen and one of them reported."""
    by_fate = tally.posts[0].sum(0)
    return float((by_fate[REPORTED] + 1) / (by_fate[:HIDDEN].sum() + 10))


def doubt_of(tally: Tally) -> Doubt | None:
    # A hidden post that was upheld counts here as reported, and a dismissed one as unreported.
    posts, (judged, upheld) = tally.posts[0].copy(), tally.counts[0, 1 : 2 + POSITIVE, :, HIDDEN]
    posts[:, REPORTED] += upheld
    posts[:, UNREPORTED] += judged - upheld
    if posts[:, REPORTED].sum() < _FEWEST_REPORTS:
        return "few_reports"
    auc, error = separation(posts)
    return "no_signal" if auc < 0.5 + _LEAST_AUC_ERRORS * error else None


def prevalence(posts: Floats, curve: Curve) -> float:
    by_bin = posts.sum(-1)
    return float(by_bin @ curve.positive(CENTRES) / max(by_bin.sum(), 1e-9))
