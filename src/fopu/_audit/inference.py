"""Decide what the counts can support, and fit every population that an audit compares."""

import zlib
from dataclasses import dataclass

import numpy as np

from fopu._audit.bands import Bands
from fopu._audit.counts import Counts
from fopu._base.arrays import Bools
from fopu._base.errors import FopuError
from fopu._core.reports.curve import Observed, overall_curve
from fopu._core.reports.groups import group_curve
from fopu._core.reports.population import Population
from fopu._core.reports.posterior import CurveDraws, Posterior
from fopu._core.reports.table import HIDDEN, REPORTED, Table

FEWEST_REPORTS = 10
ENOUGH_LABELS = 30  # to measure without reports, or in spite of them
_LOG_ODDS_PER_RANK = 3.0

# Without a group this small, the other rows' curve is that of all rows.
_NEGLIGIBLE_SHARE = 0.02


@dataclass(frozen=True)
class Comparison:
    group: Population
    others: Population
    brigade: float | None  # the share of its harmless posts that one reports
    overruled: bool  # its rows contradict the given report rate, so its own was estimated


class Inference:
    """The populations of an audit: all rows, each group, and all rows outside each group."""

    def __init__(self, counts: Counts, report_rate: float | None = None, seed: int = 0) -> None:
        if not counts.rows:
            raise FopuError("There is nothing to audit: no row has a score.")
        self.bands = Bands.of(counts)
        everyone = self.bands.table(counts.overall)
        self._seed = seed
        self._model = Posterior(self.bands.ranks, everyone)
        self._fitted: dict[bytes, tuple[Population, bool]] = {}

        self.blunt = self._model.blunt
        self.given_rate = report_rate if everyone.reports else None
        self.measurable = (
            everyone.fully_labelled
            or everyone.labelled >= ENOUGH_LABELS
            or (everyone.reports >= FEWEST_REPORTS and _scores_predict_reports(everyone))
        )

        self._estimated = self._curve = None
        self.given_rate_is_doubtful = False
        if self.measurable and not everyone.fully_labelled:
            self._estimated = self._curve = self._model.fit(everyone, self._rng(everyone))
            if self.given_rate is not None:
                self._curve = self._model.fit(everyone, self._rng(everyone), self.given_rate)
                self.given_rate_is_doubtful = _contradicts(self._estimated, self.given_rate)
        self.overall = Population.fill(everyone, self._curve, self._rng(everyone))

    def compare(self, group: Table) -> Comparison:
        everyone = self.overall.table
        others = everyone - group
        brigade = self._brigade(group, others)
        population, overruled = self._fit(group, brigade is not None)
        if max(group.reports / max(everyone.reports, 1), group.size / everyone.size) < (
            _NEGLIGIBLE_SHARE
        ):
            rest = Population.fill(others, self._curve, self._rng(others))
        else:
            rest, _ = self._fit(others, self._brigade(others, group) is not None)
        return Comparison(population, rest, brigade, overruled)

    def _brigade(self, group: Table, others: Table) -> float | None:
        """By the learner's own rule, with ranks standing in for its log-odds."""
        if self._estimated is None or others.reports < FEWEST_REPORTS:
            return None
        scores = _LOG_ODDS_PER_RANK * (self.bands.ranks - np.median(self.bands.ranks))
        rest = Observed.of(others, scores)
        curve, brigaded = group_curve(Observed.of(group, scores), rest, overall_curve(rest))
        return curve.false_rate if brigaded else None

    def _fit(self, table: Table, brigaded: bool) -> tuple[Population, bool]:
        """Remembered, because in a column of two values each group is the other's remainder."""
        key = table.rows.tobytes() + table.labels[:2].tobytes()
        if key not in self._fitted:
            rng, curve, overruled = self._rng(table), None, False
            if self._estimated is not None and not table.fully_labelled:
                curve = self._model.fit(table, rng, None, self._estimated, brigaded)
                if self.given_rate is not None:
                    overruled = _contradicts(curve, self.given_rate) and _differ(
                        curve, self._estimated
                    )
                    if not overruled:
                        curve = self._model.fit(table, rng, self.given_rate, self._curve, brigaded)
            if len(self._fitted) > 2:
                self._fitted.clear()
            self._fitted[key] = Population.fill(table, curve, rng), overruled
        return self._fitted[key]

    def _rng(self, table: Table) -> np.random.Generator:
        """Seeded by the counts, so that no figure depends on the order of the groups."""
        return np.random.default_rng([self._seed, zlib.crc32(table.rows.tobytes())])


def _contradicts(curve: CurveDraws, rate: float) -> bool:
    low, high = np.quantile(curve.report_rate[:, -1], [0.025, 0.975])
    return not low - 0.01 <= rate <= high + 0.01


def _differ(curve: CurveDraws, other: CurveDraws) -> bool:
    low, high = np.quantile(curve.report_rate[:, -1] - other.report_rate[:, -1], [0.025, 0.975])
    return not low <= 0 <= high


def _reports_among(table: Table, bands: Bools) -> tuple[float, float]:
    """The reports and the visible rows in some bands."""
    return float(table.rows[bands, :, REPORTED].sum()), float(table.rows[bands, :, :HIDDEN].sum())


def _clearly_above(first: tuple[float, float], second: tuple[float, float], times: float) -> bool:
    """Whether one share of reports is over `times` another, by four standard errors."""
    (hits, rows), (other_hits, other_rows) = first, second
    if not rows or not other_rows:
        return False
    # Square roots of counts have a standard error of a half, however small the counts.
    scale = np.sqrt(times * rows / other_rows)
    excess = np.sqrt(hits) - scale * np.sqrt(other_hits)
    return bool(excess > 4 * 0.5 * np.hypot(1, scale))


def _scores_predict_reports(table: Table) -> bool:
    above = np.arange(len(table.rows)) >= np.arange(1, len(table.rows))[:, None]
    return any(
        _clearly_above(_reports_among(table, top), _reports_among(table, ~top), 1.2)
        for top in above
    )
