"""Decide what the counts can support, and fit every population that an audit compares."""

import zlib
from dataclasses import dataclass

import numpy as np

from fopu._audit.bands import Bands, Table
from fopu._audit.counts import Counts
from fopu._audit.curve import Curve, CurveModel
from fopu._audit.population import Population
from fopu._base.arrays import Bools
from fopu._base.errors import FopuError

FEWEST_REPORTS = 10
ENOUGH_LABELS = 30  # to measure without reports, or in spite of them

# Without a group this small, the other rows' curve is that of all rows.
_NEGLIGIBLE_SHARE = 0.02


@dataclass(frozen=True)
class Comparison:
    group: Population
    others: Population
    brigaded: bool
    overruled: bool  # its rows contradict the given report rate, so its own was estimated


class Inference:
    """The populations of an audit: all rows, each group, and all rows outside each group."""

    def __init__(self, counts: Counts, report_rate: float | None = None, seed: int = 0) -> None:
        if not counts.rows:
            raise FopuError("There is nothing to audit: no row has a score.")
        self.bands = Bands.of(counts)
        everyone = self.bands.table(counts.overall)
        self._seed = seed
        self._model = CurveModel(self.bands.ranks, everyone)
        self._fitted: dict[bytes, tuple[Population, bool]] = {}

        sizes = everyone.rows.sum((1, 2))
        # The lower-scored three quarters, short of the threshold, should hold few reports.
        self.quiet = (np.cumsum(sizes) - sizes / 2 < 0.75 * sizes.sum()) & (
            self.bands.lowest < counts.threshold
        )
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
        brigaded = _is_brigade(group, others, self.quiet)
        population, overruled = self._fit(group, brigaded)
        if max(group.reports / max(everyone.reports, 1), group.size / everyone.size) < (
            _NEGLIGIBLE_SHARE
        ):
            rest = Population.fill(others, self._curve, self._rng(others))
        else:
            rest, _ = self._fit(others, _is_brigade(others, group, self.quiet))
        return Comparison(population, rest, brigaded, overruled)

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


def _contradicts(curve: Curve, rate: float) -> bool:
    low, high = np.quantile(curve.report_rate[:, -1], [0.025, 0.975])
    return not low - 0.01 <= rate <= high + 0.01


def _differ(curve: Curve, other: Curve) -> bool:
    low, high = np.quantile(curve.report_rate[:, -1] - other.report_rate[:, -1], [0.025, 0.975])
    return not low <= 0 <= high


def reports_among(table: Table, bands: Bools) -> tuple[float, float]:
    """The reports and the rows in some bands."""
    return float(table.rows[bands, :, 1].sum()), float(table.rows[bands].sum())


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
        _clearly_above(reports_among(table, top), reports_among(table, ~top), 1.2) for top in above
    )


def _is_brigade(group: Table, others: Table, quiet: Bools) -> bool:
    """Whether the group's low-scored rows draw far more reports than its abuse could explain."""
    here, elsewhere = reports_among(group, quiet), reports_among(others, quiet)
    return here[0] > 0.05 * here[1] and _clearly_above(here, elsewhere, 3)
