"""What learning takes from the window. It is worked out now and then, at fixed rows."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np

from fopu._base.arrays import Bools, Floats, State, restored
from fopu._core.decision.bins import BINS
from fopu._core.decision.blend import Blend
from fopu._core.decision.estimates import Estimates, prevalence
from fopu._core.decision.thresholds import plain_cut
from fopu._core.decision.weighing import weigh
from fopu._core.evidence.table import FATES, HIDDEN, REPORTED
from fopu._core.layout import Layout
from fopu._core.learners.base import Observations, Watch
from fopu._core.settings import Settings
from fopu._core.window.records import Records
from fopu._core.window.window import Window

# Learning assumes this until the report rate can be estimated. Assuming instead that all abuse is
# reported would learn too little from rare reports.
_FIRST_GUESS_OF_PREVALENCE = 0.1
_FEW_POSITIVES = 10  # a group with no more than these is taken to be like the rest


@dataclass(frozen=True)
class Assumptions:
    blend: Blend
    estimates: Estimates
    rate: float  # the chance that a positive post is reported
    # Added to each score in the likelihood: the log of the prevalence. So a post of unknown words
    # counts as an average one, and a new report rate leaves the weights as good as before.
    lift: float
    group_lifts: Floats  # for each visible group, the log of its prevalence over that of all posts
    cut: float
    usual: Floats  # (bin, fate): the posts so far, to compare the next ones with
    late_reports: float  # how many of their reports came late

    @classmethod
    def of(cls, window: Window, settings: Settings, layout: Layout) -> Self:
        tally, estimates = weigh(window, settings, layout)
        rate, share = estimates.overall.rate, tally.reported_share
        group_lifts = np.zeros(len(layout.visible_groups))
        if estimates.doubt:
            rate = min(share / _FIRST_GUESS_OF_PREVALENCE, 1) if settings.fits_the_rate else rate
            positive = share / rate
        else:
            positive = prevalence(tally.posts, estimates.overall)
            for at in range(len(group_lifts) if settings.fairness._adaptive_strength else 0):
                posts, curve = tally.groups[at][0], estimates.groups[at]
                sizes = np.array([prevalence(posts, curve), positive]) * posts.sum()
                group_lifts[at] = np.log(np.divide(*sizes + _FEW_POSITIVES))
        lift = math.log(positive) if settings.risk == "likelihood" else 0.0
        cut, late = plain_cut(tally, estimates, settings.threshold), float(tally.late.sum())
        return cls(tally.blend, estimates, rate, lift, group_lifts, cut, tally.posts, late)

    def report_rates(self, members: Bools) -> tuple[Floats, Floats]:
        """Each post's chance of a report if positive, and if clean.

        A post in several groups gets the chances of the one that differs most from all posts.
        """
        overall, groups, _, doubt = self.estimates
        rates = np.array([(self.rate, overall.false_rate), *(it[2:] for it in groups if not doubt)])
        oddness = np.abs(rates - rates[0]).sum(axis=1)
        slots = np.zeros(len(members), np.intp)
        for slot in np.argsort(oddness):
            if oddness[slot] > 1e-3:
                slots[members[:, slot - 1]] = slot
        return rates[slots, 0], rates[slots, 1]

    def observations(
        self, records: Records, members: Bools, weights: Floats, old: Records | None = None
    ) -> Observations:
        """Of new posts or, with `old`, of what has changed in their records.

        A group that draws more abuse gets its share of it in the shift, so no weight has to learn
        that naming the group is a sign of abuse.
        """
        named, rates = members[:, : len(self.group_lifts)], self.report_rates(members)
        shifts = self.lift + named @ self.group_lifts / np.maximum(named.sum(1), 1)
        before = np.zeros(len(records)) if old is None else old.log_ratios(*rates)
        weights = np.where(records.judged, 1.0, weights)  # a verdict counts even on a flood's copy
        return Observations(shifts, before, records.log_ratios(*rates), weights, self.rate)

    def watch(self, reports: Floats, judged: Bools, members: Bools, outside: Floats) -> Watch:
        """`outside` is what the other parts add to the learner's share of each score."""
        curve, doubt = self.estimates.overall, self.estimates.doubt
        posts = float(self.usual[:, :HIDDEN].sum())
        return Watch(
            reports,
            judged,
            np.asarray(members[:, : len(self.group_lifts)].any(axis=1)),
            curve.slope * outside + curve.intercept,
            float(curve.slope * self.blend.first[1]),
            0.0 if doubt else curve.rate,
            curve.false_rate,
            float(self.usual[:, REPORTED].sum() + 1) / (posts + 10),
            self.late_reports / (posts + 10),
        )

    def state(self) -> State:
        return vars(self) | {"blend": self.blend.state(), "estimates": self.estimates.state()}

    @classmethod
    def restore(cls, state: State, layout: Layout, most_groups: int) -> Self:
        groups = min(len(state["estimates"]["brigaded"]), most_groups)
        estimates = Estimates.restore(state["estimates"], groups)
        numbers = [state[name] for name in ("rate", "lift", "cut", "late_reports")]
        rate, lift, cut, late_reports = restored(numbers, like=np.empty(4)).tolist()
        if not estimates.overall.false_rate < rate <= 1:
            raise ValueError("its report rate is out of range")
        return cls(
            Blend.restore(state["blend"], layout),
            estimates,
            rate,
            lift,
            restored(state["group_lifts"], like=np.empty(len(layout.visible_groups))),
            cut,
            restored(state["usual"], like=np.empty((BINS, FATES))).clip(0),
            late_reports,
        )
