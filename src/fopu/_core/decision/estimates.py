"""The report curves of the whole stream and of each group, from the tally."""

from typing import Literal, NamedTuple, Self, get_args

import numpy as np

from fopu._base.arrays import Floats, State, restored
from fopu._core.decision.bins import CENTRES, separation, table_of
from fopu._core.decision.tally import Tally
from fopu._core.evidence.curve import FEWEST_REPORTS, Curve, Observed, overall_curve
from fopu._core.evidence.groups import group_curve
from fopu._core.evidence.table import (
    HIDDEN,
    LABELLED,
    POSITIVE,
    POSITIVE_WEIGHT,
    REPORTED,
    UNREPORTED,
)

CLEAR_ERRORS = 3.0  # scores clearly predict reports if their AUC is this many errors above a half
_MOST_STALENESS = 6.0  # by then the model has had twenty times the reports that its records show

Doubt = Literal["few_reports", "no_signal", "late_reports"]


class Estimates(NamedTuple):
    """Under `doubt` nothing was fitted: the curves take reports at face value."""

    overall: Curve
    groups: list[Curve]
    brigaded: list[bool]
    doubt: Doubt | None

    def state(self) -> State:
        return {
            "curves": np.array([self.overall, *self.groups]),
            "brigaded": np.array(self.brigaded, np.bool_),
            "doubt": self.doubt,
        }

    @classmethod
    def restore(cls, state: State, groups: int) -> Self:
        curves = restored(state["curves"], like=np.empty((1 + groups, 4)))
        brigaded = restored(state["brigaded"], like=np.empty(groups, np.bool_))
        overall, *others = (Curve(*curve) for curve in curves.tolist())
        if not all(c.slope > 0 and 0 <= c.false_rate < c.rate <= 1 for c in (overall, *others)):
            raise ValueError("its report curves are out of range")
        if (doubt := state["doubt"]) not in {None, *get_args(Doubt)}:
            raise ValueError("its doubt is of an unknown kind")
        return cls(overall, others, brigaded.tolist(), doubt)


def estimate(tally: Tally) -> Estimates:
    """Hiding the top-scored posts conceals the report rate, so the last one seen stands.

    A base's scores are believed as they stand, until the reports say otherwise.
    """
    settings, has_base, seen_rate = tally.settings, tally.layout.has_base, tally.window.seen_rate
    rate = tally.given_rate or (seen_rate if ceiling_is_hidden(tally) else None)
    if doubt := doubt_of(tally):
        lifted = settings.risk == "likelihood" and not (has_base and doubt != "no_signal")
        return in_doubt(doubt, tally, rate, lifted=lifted)
    everyone = Observed.of(table_of(tally.everyone), CENTRES)
    overall = overall_curve(
        everyone,
        rate,
        false_reports=not (settings.fully_labelled or settings.prior),
        last_rate=seen_rate if tally.posts[:, HIDDEN].any() else None,
        calibrated=has_base,
    )
    found = [
        group_curve(
            Observed.of(table_of(counts), CENTRES),
            everyone,
            overall,
            exact=settings.fully_labelled,
            calibrated=has_base,
        )
        for counts in tally.groups
    ]
    curves = [overall, *(each.curve for each in found)]
    if tally.has_samples:  # taken as reports, a sample of positives inflates the odds
        curves = [
            it._replace(intercept=it.intercept + float(np.log(max(1 - it.rate, 1e-3))))
            for it in curves
        ]
    return Estimates(curves[0], curves[1:], [each.brigaded for each in found], None)


def in_doubt(doubt: Doubt, tally: Tally, rate: float | None, *, lifted: bool) -> Estimates:
    """The likelihood's scores are `lifted`: they are log-odds less the log of the prevalence."""
    intercept = float(np.log(tally.reported_share / (rate or 1))) * lifted
    curve, groups = Curve(1.0, intercept, rate or 1.0, 0.0), len(tally.groups)
    return Estimates(curve, [curve] * groups, [False] * groups, doubt)


def ceiling_is_hidden(tally: Tally) -> bool:
    """Whether most posts that look like abuse were hidden, and never judged."""
    posts, unjudged = tally.posts, (tally.posts - tally.everyone[1 + LABELLED])[:, HIDDEN]
    from_the_top = np.cumsum(posts[::-1].sum(1))[::-1]
    top = from_the_top <= posts[:, REPORTED:].sum()
    return bool(unjudged[top].sum() > posts[top].sum() / 2)


def suspects(tally: Tally) -> Floats:
    """The posts by bin and fate, with those that reviews found positive counted as reported."""
    posts, labels = tally.posts.copy(), tally.everyone[1:]
    upheld, drawn = labels[POSITIVE, :, HIDDEN], labels[POSITIVE_WEIGHT, :, UNREPORTED]
    drawn = drawn * labels[POSITIVE, :, UNREPORTED].sum() / max(drawn.sum(), 1e-9)
    posts[:, REPORTED] += upheld + drawn
    posts[:, UNREPORTED] += labels[LABELLED, :, HIDDEN] - upheld
    return posts


def doubt_of(tally: Tally) -> Doubt | None:
    posts = suspects(tally)
    if posts[:, REPORTED].sum() < FEWEST_REPORTS:
        return "few_reports"
    if tally.window.clock.staleness > _MOST_STALENESS:
        return "late_reports"
    auc, error = separation(posts)
    return "no_signal" if auc < 0.5 + CLEAR_ERRORS * error else None


def prevalence(posts: Floats, curve: Curve) -> float:
    by_bin = posts.sum(-1)
    return float(by_bin @ curve.positive(CENTRES) / max(by_bin.sum(), 1e-9))
