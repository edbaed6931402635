"""What the stream has shown so far: the tally, what follows from it, and changes in the stream."""

import math
from dataclasses import replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from fopu._base.arrays import Bools, Floats, State, restored
from fopu._core.decision.decision import Decision
from fopu._core.evidence.curve import Curve
from fopu._core.evidence.table import FATES, HIDDEN, LABELLED, REPORTED
from fopu._core.guidance import Guidance
from fopu._core.lateness import Lateness
from fopu._core.ledger import Counted
from fopu._core.membership import Membership, check_group_count
from fopu._core.passages import PeakTally
from fopu._core.settings import Settings
from fopu._core.tally import (
    Cuts,
    Estimates,
    FlagBudget,
    Tally,
    Threshold,
    estimate,
    fair_cuts,
    plain_cut,
)
from fopu._core.tally.drift import Recent, rescale_reports
from fopu._core.tally.estimates import doubt_of, prevalence, reported_share
from fopu._core.tally.histogram import CENTRES, rebin
from fopu._core.tally.sides import Sides
from fopu._core.window.records import Records

# (share of the rows since the start or the last drift, fewest rows, most rows). The tally forgets
# old scores because a worse model gave them.
_HALF_LIFE = (0.5, 500, 40_000)
_REFRESH = (0.1, 100, 16_000)
_MOST_ROWS_IN_A_BLOCK = 1000
_LEAST_ROWS_BETWEEN_DRIFTS = 5000
# Learning assumes this until the report rate can be estimated. Assuming instead that all abuse is
# reported would learn too little from rare reports.
_FIRST_GUESS_OF_PREVALENCE = 0.1
_FEW_POSITIVES = 10  # a group with no more than these is taken to be like the rest
_FLAGS_TO_PLACE_A_BUDGET = 100

# The columns of `Monitor.totals`.
ROWS, REPORTS, VERDICTS, UNSEEN = range(4)


class Monitor:
    """Counts the stream in blocks, and refreshes its guidance only at a block's end.

    Blocks end at fixed rows, so it makes no difference how the stream is cut into calls.
    """

    def __init__(
        self,
        settings: Settings,
        visible_groups: tuple[str, ...],
        shared_offset: bool,
        has_base: bool = False,
    ) -> None:
        """If the model `has_base`, its scores are log-odds from the first post on."""
        self.has_base = has_base
        self._settings, self._shared_offset = settings, shared_offset
        self.visible = len(visible_groups)
        self.names: list[str] = []
        self.tally, self._recent, self.peaks = Tally(), Recent(), PeakTally()
        self.totals = np.zeros((1, 4))  # of all posts, then of each group
        # Two slots for each guessed group: the posts guessed to be in it, and those that are.
        self._guessed = Tally()
        self.halvings = 0.0  # how often the tally's counts have been halved
        self.drift_row = self._block_start = 0
        self._late_reports = 0.0  # how many of the tally's reports came late
        self._news = 0  # items of late news since the last new post
        self._admit(visible_groups)
        self.guidance = Guidance(np.array([[1.0, 0.0]]), 0.0, 0.0)
        self._refresh()

    @property
    def rows(self) -> int:
        return int(self.totals[0, ROWS])

    @property
    def rows_left_in_block(self) -> int:
        return min(self._next_refresh, self._block_start + _MOST_ROWS_IN_A_BLOCK) - self.rows

    @property
    def population(self) -> Floats:
        """The tally of the posts that flags are meant for, without a separate positive sample."""
        return self._without_samples(self.tally.counts)

    @property
    def moved(self) -> list[Floats]:
        """For each group with an offset, the part of the tally that it applies to."""
        return [*self.population[1 : 1 + self.visible], *self._guessed.counts[1::2]]

    @property
    def lateness(self) -> Lateness:
        reports = float(self.tally.posts[0, :, REPORTED].sum())
        return Lateness(reports, self._late_reports, self._news)

    def note_news(self, items: int) -> None:
        self._news += items

    @property
    def ceiling_is_hidden(self) -> bool:
        """Whether most flagged posts were hidden and never judged, so the report rate is unseen."""
        top = self.tally.counts[0][:, self.guidance.cut < CENTRES]
        return bool(top[0, :, HIDDEN].sum() - top[1 + LABELLED, :, HIDDEN].sum() > top[0].sum() / 2)

    @property
    def has_few_reports(self) -> bool:
        return doubt_of(self.tally) == "few_reports"

    @property
    def given_rate(self) -> float | None:
        """The report rate, if the settings imply it."""
        settings = self._settings
        if settings.fully_labelled:
            return 1.0
        if settings.prior:
            return min(reported_share(self.tally) / settings.prior, 1.0)
        return settings.report_rate

    @cached_property
    def decision(self) -> Decision:
        """What scoring needs, worked out from every post so far."""
        estimates = self._estimate()
        cut, offsets = self._fair_cuts(estimates)
        cuts = Cuts(cut, offsets[: self.visible + len(self._guessed.counts) // 2])
        return Decision(estimates, cuts, np.inf if estimates.doubt else self.peaks.margin(cuts.cut))

    def sides(self, estimates: Estimates) -> list[Sides]:
        """Each group against the rest."""
        everyone, *groups = self.population
        guessed, overall = self._guessed.counts[1:], estimates.overall

        def sides(at: int, own: Curve) -> Sides:
            if 0 <= (first := 2 * (at - self.visible)) < len(guessed):
                return Sides.of_guessed(
                    everyone, groups[at], overall, own, guessed[first : first + 2]
                )
            return Sides.of(everyone, groups[at], overall, own, seen=at < self.visible)

        return [sides(*each) for each in enumerate(estimates.groups)]

    def members(self, groups: Membership | None, rows: int) -> Bools:
        """Membership with a column for every group so far, in the tally's order."""
        groups = Membership.none(rows) if groups is None else groups
        present = [
            each for each in zip(groups.names, groups.members.T, strict=True) if each[1].any()
        ]
        self._admit(tuple(name for name, _ in sorted(present, key=lambda each: each[1].argmax())))
        members = np.zeros((rows, len(self.names)), np.bool_)
        for name, column in present:
            members[:, self.names.index(name)] |= column
        return members

    def count(
        self, scores: Floats, records: Records, members: Bools, guesses: Bools, weights: Floats
    ) -> None:
        """Add posts with their held-out scores: at most `rows_left_in_block`, or else one round."""
        self._news = 0
        named = np.asarray(members[:, : self.visible].any(axis=1))
        self._recent.add(scores, records, weights, named)
        self._add(scores, records, members, guesses, weights, 1)
        if self.rows_left_in_block <= 0:
            self._end_block()

    def recount(
        self,
        counted: Counted,
        scores: Floats,
        old: Records,
        new: Records,
        members: Bools,
        guesses: Bools,
    ) -> None:
        """Move posts whose records have changed. They now stand at `scores`."""
        weights = counted.weights * 0.5 ** np.maximum(self.halvings - counted.halvings, 0)
        self._add(counted.scores, old, members, guesses, weights, -1)
        self._add(scores, new, members, guesses, weights, 1)
        self._recent.add_late(
            counted.scores,
            weights * (new.reported - old.reported) * ~members[:, : self.visible].any(axis=1),
        )
        self._late_reports += float(weights @ (new.reported - old.reported))
        # A brigade that has been dismissed is over at once, not at the next refresh.
        if self.guidance.brigades and new.judged.any():
            self.guidance = replace(self.guidance, brigades=self._brigades(self.decision.estimates))

    def move_scores(self, bins: NDArray[np.intp]) -> None:
        """Put all counts on a new scale of scores, on which each bin is its entry in `bins`."""
        rebin(self.tally.counts, bins)
        rebin(self._guessed.counts, bins)
        rebin(self.peaks.counts, bins, axis=-1)
        self._recent.move_scores(bins)
        self.__dict__.pop("decision", None)
        self._refresh()

    def _add(
        self,
        scores: Floats,
        records: Records,
        members: Bools,
        guesses: Bools,
        weights: Floats,
        sign: int,
    ) -> None:
        self.__dict__.pop("decision", None)
        self.tally.add(scores, records, members, sign * weights)
        if guessed := guesses.shape[1]:
            rightly = guesses & members[:, self.visible : self.visible + guessed]
            pairs = np.stack([guesses, rightly], axis=2).reshape(len(scores), 2 * guessed)
            self._guessed.add(scores, records, pairs, sign * weights)
        added = np.array(
            [np.ones(len(scores)), records.reported > 0, records.judged, records.unseen]
        )
        self.totals[0] += sign * added.sum(axis=1)
        self.totals[1:] += sign * (added @ members).T

    def _end_block(self) -> None:
        rows, self._block_start = self.rows - self._block_start, self.rows
        if self.rows - self.drift_row >= _LEAST_ROWS_BETWEEN_DRIFTS:
            self._follow_changes()
        self._fade(rows / self._span(*_HALF_LIFE))
        self._recent.end_block(rows)
        if self.rows >= self._next_refresh:
            self._refresh()

    def _follow_changes(self) -> None:
        usual = self.tally.posts[0]
        if self._recent.has_drifted(usual):
            # Keep about as much as the recent posts weigh: the rest describes another stream.
            self._fade(max(np.log2(usual.sum() / self._recent.posts.sum()), 0))
            self.drift_row = self._next_refresh = self.rows
        # Where reports come late, the newest posts always seem to get too few.
        elif self.given_rate is None and self.lateness.is_rare:
            ratio = self._recent.change_in_reporting(usual, self.guidance.cut < CENTRES)
            if ratio != 1:
                for tally in (self.tally, self._guessed):
                    rescale_reports(tally.counts, ratio)
                self._next_refresh = self.rows

    def _span(self, share: float, least: int, most: int) -> float:
        return min(max(share * (self.rows - self.drift_row), least), most)

    def _fade(self, halvings: float) -> None:
        self.tally.counts *= 0.5**halvings
        self._guessed.counts *= 0.5**halvings
        self.peaks.counts *= 0.5**halvings
        self._late_reports *= 0.5**halvings
        self.halvings += halvings

    def _estimate(self) -> Estimates:
        settings = self._settings
        if settings.labels == "samples" and settings.prior:
            return self._estimate_from_samples(settings.prior)
        rate = self.given_rate
        if rate is None and self.ceiling_is_hidden:
            rate = float(self.guidance.rates[0, 0])
        return estimate(
            self.tally,
            rate,
            false_reports=not (settings.fully_labelled or settings.prior),
            exact=settings.fully_labelled,
            last_rate=float(self.guidance.rates[0, 0]) if self.totals[0, UNSEEN] else None,
            lifted=settings.risk == "likelihood",
            calibrated=self.has_base,
        )

    def _estimate_from_samples(self, prior: float) -> Estimates:
        """Treat the positive sample as reports. That inflates the odds by 1 / (1 - rate), which is
        undone below.
        """
        share = reported_share(self.tally)
        mixed = estimate(self.tally, share / (share + prior * (1 - share)), false_reports=False)
        if mixed.doubt:
            return mixed
        overall, *groups = (
            curve._replace(intercept=curve.intercept + float(np.log(max(1 - curve.rate, 1e-3))))
            for curve in (mixed.overall, *mixed.groups)
        )
        return mixed._replace(overall=overall, groups=groups)

    def _without_samples(self, counts: Floats) -> Floats:
        if self._settings.labels != "samples":
            return counts
        return np.asarray(counts * (np.arange(FATES) != REPORTED))

    def cut_for(self, threshold: Threshold) -> float:
        """Where another threshold than the settings' would cut the scores."""
        return plain_cut(*self._aim(self.decision.estimates, threshold))

    def _aim(
        self, estimates: Estimates, threshold: Threshold | None = None
    ) -> tuple[Floats, Estimates, Threshold]:
        """The posts to cut, what is known of them, and where to cut them."""
        posts, threshold = self.tally.posts[0], threshold or self._settings.threshold
        if isinstance(threshold, FlagBudget):
            # Scores spread out as a model learns. A budget needs no reports, so it can go by the
            # most recent posts, which keeps it on target.
            posts = self._recent.filled_up(posts, _FLAGS_TO_PLACE_A_BUDGET / threshold.share)
            threshold = FlagBudget(threshold.share / (1 + self.peaks.added_share))
        return self._without_samples(posts), estimates, threshold

    def _fair_cuts(self, estimates: Estimates) -> Cuts:
        fairness = self._settings.fairness
        return fair_cuts(
            *self._aim(estimates),
            groups=self.sides(estimates),
            parity=fairness.constraint == "dp",
            strength=fairness._adaptive_strength,
            shared=self.visible if self._shared_offset else 0,
        )

    def _refresh(self) -> None:
        estimates, settings = self._estimate(), self._settings
        curves = (estimates.overall, *estimates.groups)
        rates = np.array([(curve.rate, curve.false_rate) for curve in curves])
        if estimates.doubt and settings.fits_the_rate:
            rates[:, 0] = min(reported_share(self.tally) / _FIRST_GUESS_OF_PREVALENCE, 1)
        if estimates.doubt:
            positive_share = reported_share(self.tally) / rates[0, 0]
        else:
            positive_share = prevalence(self.tally.posts[0], estimates.overall)
        self.guidance = Guidance(
            rates,
            lift=math.log(positive_share) if settings.risk == "likelihood" else 0.0,
            cut=plain_cut(*self._aim(estimates)),
            brigades=self._brigades(estimates),
            group_lifts=self._group_lifts(estimates, positive_share),
        )
        self._next_refresh = self.rows + int(self._span(*_REFRESH))

    def _group_lifts(self, estimates: Estimates, positive_share: float) -> Floats:
        if estimates.doubt or not self._settings.fairness._adaptive_strength:
            return np.zeros(0)
        named = self.tally.posts[1 : 1 + self.visible]
        positives = np.array([*map(prevalence, named, estimates.groups)]) * named.sum((1, 2))
        expected = positive_share * named.sum((1, 2))
        return np.asarray(np.log((positives + _FEW_POSITIVES) / (expected + _FEW_POSITIVES)))

    def _brigades(self, estimates: Estimates) -> dict[str, float]:
        found = zip(self.names, estimates.groups, estimates.brigaded, strict=True)
        return {name: curve.false_rate for name, curve, brigaded in found if brigaded}

    def _admit(self, names: tuple[str, ...]) -> None:
        if new := [name for name in dict.fromkeys(names) if name not in self.names]:
            check_group_count(len(self.names) + len(new))
            self.__dict__.pop("decision", None)
            self.names += new
            self.tally.widen(len(self.names))
            self.totals = np.vstack([self.totals, np.zeros((len(new), 4))])

    def state(self) -> State:
        return {
            "names": list(self.names),
            "tally": self.tally.counts,
            "recent": self._recent.state(),
            "late_reports": self._late_reports,
            "news": self._news,
            "peaks": self.peaks.counts,
            "totals": self.totals,
            "guessed": self._guessed.counts,
            "halvings": self.halvings,
            "drift_row": self.drift_row,
            "block_start": self._block_start,
            "next_refresh": self._next_refresh,
            "guidance": self.guidance.state(),
            "decision": self.decision.state(),
        }

    def restore(self, state: State) -> None:
        self._admit(tuple(map(str, state["names"])))
        self.tally = Tally(restored(state["tally"], like=self.tally.counts).clip(0))
        self._recent.restore(state["recent"])
        self._late_reports, self._news = float(state["late_reports"]), int(state["news"])
        self.peaks = PeakTally(restored(state["peaks"], like=self.peaks.counts).clip(0))
        self.totals = restored(state["totals"], like=self.totals)
        guessed = min(len(state["guessed"]) // 2, len(self.names) - self.visible)
        self._guessed.widen(2 * guessed)
        self._guessed = Tally(restored(state["guessed"], like=self._guessed.counts).clip(0))
        self.halvings, self.drift_row = float(state["halvings"]), int(state["drift_row"])
        self._block_start, self._next_refresh = (
            int(state["block_start"]),
            int(state["next_refresh"]),
        )
        if self.rows_left_in_block <= 0 or not 0 <= self._block_start <= self.rows:
            raise ValueError("its counts of rows disagree")
        self.guidance = Guidance.restore(state["guidance"], len(self.names))
        if state["decision"] is not None:
            self.decision = Decision.restore(
                state["decision"], len(self.names), self.visible + guessed
            )
