"""What the stream has shown so far: the tally, the estimates that follow from it, and drift."""

import math
from functools import cached_property

import numpy as np

from fopu._base.arrays import Bools, Floats, State, restored
from fopu._core.current import Current
from fopu._core.feedback import Feedback
from fopu._core.membership import Membership, check_group_count
from fopu._core.passages import PeakTally
from fopu._core.settings import Settings
from fopu._core.tally import Estimates, Tally, estimate, fair_cuts, plain_cut
from fopu._core.tally.drift import RECENT_HALF_LIFE_ROWS, has_drifted

# Both as a share of the rows since the start or the last drift, within bounds. The tally forgets
# because its older scores came from a worse model.
_HALF_LIFE = (0.5, 500, 40_000)
_REFRESH = (0.08, 100, 16_000)
_ROWS_BETWEEN_DRIFT_CHECKS = 1000
_LEAST_ROWS_BETWEEN_DRIFTS = 5000
# Steps go by this until the report rate shows. Taking rare reports at face value would waste them.
_FIRST_GUESS_OF_PREVALENCE = 0.1


class Monitor:
    """Each visible group gets a threshold of its own or, with `shared_offset`, one for them all."""

    def __init__(
        self, settings: Settings, visible_groups: tuple[str, ...], shared_offset: bool
    ) -> None:
        self._settings, self._shared_offset = settings, shared_offset
        self._visible = len(visible_groups)
        self.names: list[str] = []
        self.tally, self._recent, self.peaks = Tally(), Tally(), PeakTally()
        self.totals = np.zeros((1, 3))  # rows, reports and verdicts: of all, then of each group
        self.halvings = 0.0  # of the tally's counts, so far
        self.drift_row = 0
        self._admit(visible_groups)
        self._refresh()

    @property
    def rows(self) -> int:
        return int(self.totals[0, 0])

    @property
    def population(self) -> Floats:
        """The tally of the rows that flags are meant for: a sample of positives is not of them."""
        if self._settings.labels != "samples":
            return self.tally.counts
        unlabelled = self.tally.counts.copy()
        unlabelled[:, 1::2] = 0
        return unlabelled

    @property
    def lift(self) -> float:
        """What the likelihood adds to each score: the log of the estimated prevalence.

        So a row of unknown words counts as an average one. And a new estimate of the report rate
        leaves the weights, and the tally's older scores, as good as before.
        """
        if self._settings.risk != "likelihood":
            return 0.0
        return math.log(self._reported_share / self._rates[0, 0])

    @property
    def _reported_share(self) -> float:
        rows, reports, _ = self.totals[0]
        return float((reports + 1) / (rows + 1 / _FIRST_GUESS_OF_PREVALENCE))

    @cached_property
    def current(self) -> Current:
        """For scoring. Learning makes do with figures that are refreshed now and then."""
        estimates, fairness = self._estimate(), self._settings.fairness
        cuts = fair_cuts(
            self.population,
            estimates,
            self._settings.threshold,
            visible=self._visible,
            parity=fairness.constraint == "dp",
            strength=fairness._adaptive_strength,
            shared=self._shared_offset,
        )
        return Current(estimates, cuts, np.inf if estimates.doubt else self.peaks.margin(cuts.cut))

    def members(self, groups: Membership | None, rows: int) -> Bools:
        """Membership with a column for every group so far, in the tally's order."""
        groups = Membership.none(rows) if groups is None else groups
        self._admit(groups.names)
        members = np.zeros((rows, len(self.names)), np.bool_)
        for name, column in zip(groups.names, groups.members.T, strict=True):
            members[:, self.names.index(name)] |= column
        return members

    def report_rates(self, members: Bools) -> tuple[Floats, Floats]:
        """Each row's chance of a report if positive, and if clean: that of its oddest group."""
        slots = np.zeros(len(members), np.intp)
        for slot in self._odd_slots:
            slots[members[:, slot - 1]] = slot
        return self._rates[slots, 0], self._rates[slots, 1]

    def count(self, scores: Floats, feedback: Feedback, members: Bools) -> None:
        """Add a round's held-out scores."""
        rows = len(scores)
        self._fade(rows / self._span(*_HALF_LIFE))
        self._recent.counts *= 0.5 ** (rows / RECENT_HALF_LIFE_ROWS)
        self._recent.add(scores, feedback.outcomes(), np.zeros((rows, 0), np.bool_), np.ones(rows))
        self._add(scores, feedback, members, np.ones(rows), 1)
        if self.rows % _ROWS_BETWEEN_DRIFT_CHECKS < rows:
            self._check_drift()
        if self.rows >= self._next_refresh:
            self._refresh()

    def recount(
        self, scores: Floats, halvings: Floats, old: Feedback, new: Feedback, members: Bools
    ) -> None:
        """Move rows that were counted when the tally had halved `halvings` times."""
        weights = 0.5 ** np.maximum(self.halvings - halvings, 0)
        self._add(scores, old, members, weights, -1)
        self._add(scores, new, members, weights, 1)
        fresh = new.reported > old.reported
        self._recent.add(scores[fresh], new[fresh].outcomes(), members[fresh, :0], weights[fresh])

    def _add(
        self, scores: Floats, feedback: Feedback, members: Bools, weights: Floats, sign: int
    ) -> None:
        self.__dict__.pop("current", None)
        self.tally.add(scores, feedback.outcomes(), members, sign * weights)
        added = sign * np.array([np.ones(len(scores)), feedback.reported, feedback.judged])
        self.totals[0] += added.sum(axis=1)
        self.totals[1:] += (added @ members).T

    def _span(self, share: float, least: int, most: int) -> float:
        return min(max(share * (self.rows - self.drift_row), least), most)

    def _fade(self, halvings: float) -> None:
        self.tally.counts *= 0.5**halvings
        self.peaks.counts *= 0.5**halvings
        self.halvings += halvings

    def _check_drift(self) -> None:
        settled = self.rows - self.drift_row >= _LEAST_ROWS_BETWEEN_DRIFTS
        if settled and has_drifted(self._recent.counts[0], self.tally.counts[0]):
            # Keep about as much as the recent rows weigh: the rest describes another stream.
            self._fade(max(np.log2(self.tally.counts[0].sum() / self._recent.counts.sum()), 0))
            self.drift_row = self._next_refresh = self.rows

    def _estimate(self) -> Estimates:
        settings = self._settings
        if settings.labels == "samples" and settings.prior:
            return self._estimate_from_samples(settings.prior)
        exact = settings.fully_labelled
        at_zero = self._reported_share if settings.risk == "likelihood" else None
        return estimate(self.tally.counts, settings.report_rate, settings.prior, exact, at_zero)

    def _estimate_from_samples(self, prior: float) -> Estimates:
        """Mixed, the samples are a stream of reports, with odds too high by 1 / (1 - rate)."""
        unlabelled_share = (self.population[0].sum() + 1) / (self.tally.counts[0].sum() + 1)
        mixed = estimate(self.tally.counts, None, 1 - (1 - prior) * unlabelled_share, exact=False)
        if mixed.doubt:
            return mixed
        overall, *groups = (
            curve._replace(intercept=curve.intercept + float(np.log(max(1 - curve.rate, 1e-3))))
            for curve in (mixed.overall, *mixed.groups)
        )
        return mixed._replace(overall=overall, groups=groups)

    def _refresh(self) -> None:
        estimates = self._estimate()
        curves = (estimates.overall, *estimates.groups)
        rates = np.array([(curve.rate, curve.false_rate) for curve in curves])
        if estimates.doubt and self._settings.fits_the_rate:
            rates[:, 0] = min(self._reported_share / _FIRST_GUESS_OF_PREVALENCE, 1)
        self._use_rates(rates)
        self.campaigns = {
            name: curve.false_rate
            for name, curve, brigaded in zip(
                self.names, estimates.groups, estimates.brigaded, strict=True
            )
            if brigaded
        }
        self.cut = plain_cut(self.population, estimates, self._settings.threshold)
        self._next_refresh = self.rows + int(self._span(*_REFRESH))

    def _use_rates(self, rates: Floats) -> None:
        self._rates = rates
        oddness = np.abs(rates - rates[0]).sum(axis=1)
        self._odd_slots = [slot for slot in np.argsort(oddness).tolist() if oddness[slot] > 1e-3]

    def _admit(self, names: tuple[str, ...]) -> None:
        if new := [name for name in dict.fromkeys(names) if name not in self.names]:
            check_group_count(len(self.names) + len(new))
            self.__dict__.pop("current", None)
            self.names += new
            self.tally.widen(len(self.names))
            self.totals = np.vstack([self.totals, np.zeros((len(new), 3))])

    def state(self) -> State:
        return {
            "names": list(self.names),
            "tally": self.tally.counts,
            "recent": self._recent.counts,
            "peaks": self.peaks.counts,
            "campaigns": self.campaigns,
            "totals": self.totals,
            "halvings": self.halvings,
            "drift_row": self.drift_row,
            "rates": self._rates,
            "cut": self.cut,
            "next_refresh": self._next_refresh,
            "current": self.current.state(),
        }

    def restore(self, state: State) -> None:
        self._admit(tuple(map(str, state["names"])))
        self.tally = Tally(restored(state["tally"], like=self.tally.counts).clip(0))
        self._recent = Tally(restored(state["recent"], like=self._recent.counts).clip(0))
        self.peaks = PeakTally(restored(state["peaks"], like=self.peaks.counts).clip(0))
        self.campaigns = {name: float(rate) for name, rate in state["campaigns"].items()}
        self.totals = restored(state["totals"], like=self.totals)
        rates = restored(state["rates"], like=self.totals[: len(state["rates"]) or 1, :2])
        if not ((rates[:, 1] >= 0) & (rates[:, 1] < rates[:, 0]) & (rates[:, 0] <= 1)).all():
            raise ValueError("its report rates are out of range")
        self._use_rates(rates)
        self.halvings, self.cut = float(state["halvings"]), float(state["cut"])
        self.drift_row, self._next_refresh = int(state["drift_row"]), int(state["next_refresh"])
        if state["current"] is not None:
            self.current = Current.restore(state["current"], len(self.names), self._visible)
