"""Decide what the counts can support, and fit every population that an audit compares."""

import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from fopu._audit import signs
from fopu._audit.bands import Bands
from fopu._audit.chosen import JudgedTable
from fopu._audit.counts import Counts
from fopu._audit.estimates import Draws, Estimate
from fopu._audit.rule import ENOUGH_LABELS, Terms
from fopu._base.errors import FopuError
from fopu._core.evidence.population import Population
from fopu._core.evidence.posterior import CurveDraws, Excess, Posterior
from fopu._core.evidence.sampler import DRAWS
from fopu._core.evidence.strays import corrected, is_blurred, leeway_in
from fopu._core.evidence.table import HIDDEN, Table

# For a group under this share of the posts, the curve of all posts stands for that of the rest.
_NEGLIGIBLE_SHARE = 0.02
_FEWEST_ROWS = 10  # below this, a figure that rests on unknown labels would be the prior's alone
_SIDES_KEPT = 16  # of a few megabytes each
# Where reports show nothing, a review starts from this chance of abuse, by flag and fate.
_FIRST_GUESS = np.array([[0.05, 0.5, 0.5], [0.5, 0.5, 0.5]])


@dataclass(frozen=True)
class Side:
    """A group, the posts outside it, or all posts."""

    population: Population
    curve: CurveDraws | None = None  # None if every label is known, or nothing can be measured
    excess: Excess | None = None
    overruled: bool = False  # its posts contradict the given report rate, so its own was estimated

    @property
    def table(self) -> Table:
        return self.population.table

    @property
    def scant(self) -> bool:
        return self.table.reports < signs.FEWEST_REPORTS and self.table.labelled < ENOUGH_LABELS

    @property
    def unreviewed(self) -> bool:
        return self.table.labelled < ENOUGH_LABELS and not self.table.fully_labelled

    @property
    def mostly_hidden(self) -> bool:
        """Whether most flagged posts were hidden, and have no label."""
        return bool(self.table.unlabelled[:, 1, HIDDEN].sum() > self.table.rows[:, 1].sum() / 2)

    @property
    def caveat(self) -> str | None:
        """Why ranges from reports alone may miss the truth, beyond what they always assume."""
        doubts = {
            "Most flagged posts were hidden before anyone could report them": self.mostly_hidden,
            "These reports are unlike the rest": self.excess,
            "Reports follow the scores only loosely": is_blurred(self.table),
        }
        cause = next((cause for cause, holds in doubts.items() if holds and self.unreviewed), None)
        return (
            cause and f"{cause}, so the truth may lie outside these ranges until there is a review."
        )


class Inference:
    """The populations of an audit: all posts, each group, and all posts outside each group."""

    def __init__(self, counts: Counts, terms: Terms) -> None:
        if not counts.rows:
            raise FopuError("There is nothing to audit: no row has a score.")
        self.counts, self.terms, self.bands = counts, terms, Bands.of(counts)
        self.everyone = everyone = self.bands.table(counts.overall)
        self._model = Posterior(self.bands.ranks, everyone)
        self._fitted: dict[bytes, Side] = {}
        self._borrowed: dict[bytes, float] = {}

        self.blunt = self._model.blunt
        self.leeway = leeway_in(everyone)
        self.reviewed = everyone.labelled > 0
        self.given_rate = terms.report_rate if everyone.reports else None
        self.measurable = (
            everyone.fully_labelled
            or everyone.labelled >= ENOUGH_LABELS
            or (everyone.reports >= signs.FEWEST_REPORTS and signs.scores_predict_reports(everyone))
        )
        blind_spot = any(signs.is_blind_spot(*self.tables(name)) for name in counts.groups)
        self._fit_all = partial(self._model.fit, excess="blind spot" if blind_spot else None)
        self._estimated = curve = None
        self.given_rate_is_doubtful = False
        if self.measurable and not everyone.fully_labelled:
            self._estimated = curve = self._fit_all(everyone, self._rng(everyone))
            if self.given_rate is not None:
                curve = self._fit_all(everyone, self._rng(everyone), self.given_rate)
                self.given_rate_is_doubtful = _contradicts(self._estimated, self.given_rate)
        self.overall = Side(self._filled(everyone, curve), curve)

    def wary(self) -> Population | None:
        """All posts, if the community may depart from the curve in ways that only reviews show."""
        if not (self._estimated and self.overall.unreviewed) or self.given_rate:
            return None
        curve = self._fit_all(self.everyone, self._rng(self.everyone), wary=True)
        return self._filled(self.everyone, curve)

    def figures(self, rates: dict[str, Draws], *sides: Side) -> dict[str, Estimate]:
        """Estimates that rest on `sides`, less those that they cannot support."""
        unsupported = set() if self.everyone.reports else {"report_rate", "false_report_rate"}
        if not self.measurable or any(
            side.table.size < _FEWEST_ROWS and not side.table.fully_labelled for side in sides
        ):
            unsupported = rates.keys() - {"flag_rate"}
        scant = any(side.scant for side in sides)
        return {
            rate: Estimate() if rate in unsupported else draws.estimate(scant)
            for rate, draws in rates.items()
        }

    def tables(self, name: str) -> tuple[JudgedTable, JudgedTable]:
        members = self.counts.groups[name]
        return self.bands.table(members), self.bands.table(self.counts.overall, members)

    def sides(self, name: str) -> tuple[Side, Side]:
        """A group, and all other posts."""
        group, others = self.tables(name)
        if len(self._fitted) > _SIDES_KEPT:
            self._fitted.clear()
        return self._side(group, others), self._side(others, group)

    def borrow_rates(self, name: str, curves: Sequence[CurveDraws | None]) -> None:
        """Use another model's report rates for a group and the rest, if they are clearly higher.

        A model that gives its top scores to harmless posts makes the rate seem low, and so hides
        its own false flags.
        """
        for side, other in zip(self.sides(name), curves, strict=True):
            if side.curve and other and not self.given_rate:
                rate = other.median_rate
                if rate > side.curve.median_rate and _contradicts(side.curve, rate):
                    self._borrowed[_key(side.table)] = rate
                    self._fitted.clear()

    def under_review(self, side: Side) -> Population:
        """A side's posts as a first review will treat them: free to stray from the curve."""
        table, rng = side.table, self._rng(side.table)
        if self.measurable and self.reviewed:
            return side.population
        if self.measurable:
            return Population.fill(table, side.curve, rng, self.leeway)
        guess = np.broadcast_to(_FIRST_GUESS, (DRAWS, *table.rows.shape))
        chances = corrected(table, guess, np.ones_like(_FIRST_GUESS), rng)
        return Population.drawn(table, chances, rng)

    def _rng(self, table: Table) -> np.random.Generator:
        """Seeded by the counts, so that no figure depends on the order of the groups."""
        return np.random.default_rng([self.terms.seed, zlib.crc32(table.rows.tobytes())])

    def _side(self, table: JudgedTable, rest: JudgedTable) -> Side:
        """Remembered, since a comparison asks twice, and of two groups each is the other's rest."""
        if (key := _key(table)) not in self._fitted:
            self._fitted[key] = self._fit(table, rest)
        return self._fitted[key]

    def _fit(self, table: JudgedTable, rest: JudgedTable) -> Side:
        if self._estimated is None or table.fully_labelled:
            return Side(self._filled(table, None))
        everyone, rng = self.everyone, self._rng(table)
        share = max(rest.reports / max(everyone.reports, 1), rest.size / everyone.size)
        if share < _NEGLIGIBLE_SHARE:
            return Side(self._filled(table, self.overall.curve), self.overall.curve)
        excess, overruled = signs.excess(table, rest, self.bands.ranks), False
        curve = self._model.fit(
            table, rng, self._borrowed.get(_key(table)), self._estimated, excess
        )
        if rate := self.given_rate:
            overruled = _contradicts(curve, rate) and _differ(curve, self._estimated)
            if not overruled:
                curve = self._model.fit(table, rng, rate, self.overall.curve, excess)
        return Side(self._filled(table, curve), curve, excess, overruled)

    def _filled(self, table: JudgedTable, curve: CurveDraws | None) -> Population:
        if curve and table.chosen and not self.reviewed:
            chances = table.beside_known(curve.positive_given_fate()[:, :, None])
            return Population.drawn(table, chances, self._rng(table))
        return Population.fill(
            table, curve, self._rng(table), self.leeway if self.reviewed else None
        )


def _key(table: Table) -> bytes:
    return table.rows.tobytes() + table.labels[:2].tobytes()


def _contradicts(curve: CurveDraws, rate: float) -> bool:
    low, high = np.quantile(curve.report_rate[:, -1], [0.025, 0.975])
    return not low - 0.01 <= rate <= high + 0.01


def _differ(curve: CurveDraws, other: CurveDraws) -> bool:
    low, high = np.quantile(curve.report_rate[:, -1] - other.report_rate[:, -1], [0.025, 0.975])
    return not low <= 0 <= high
