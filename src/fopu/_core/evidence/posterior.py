"""The sampled fit: every report curve that a population's counts leave open.

The share of positives rises with the score along a smooth S-curve, so the share reported climbs
from a floor to a plateau. Reports show those two levels but not what they are made of: the
plateau is the report rate less some impurity, and the floor is false reports or missed positives.
Wide priors cover both splits, and reviews settle them.
"""

from dataclasses import dataclass
from typing import Literal, TypeAlias

import numpy as np

from fopu._base.arrays import Floats
from fopu._core.evidence import sampler
from fopu._core.evidence.table import HIDDEN, REPORTED, Table

# The parameters, on logit or log scales. The last are the curve's steepness at evenly spaced bands.
_PLATEAU, _FLOOR, _FALSE, _IMPURITY, _TILT, _MIDDLE, _STEEPNESS = range(7)
_KNOTS = 4

_CENTRE = np.array([0.0, -4.5, 0.0, -5.2, 0.0, 0.5, 1.4, *[0.0] * _KNOTS])
_SCALE = np.array([1.5, 1.5, 2.0, 1.3, 0.04, 2.0, 0.5, *[0.4] * _KNOTS])
# A group starts from the curve of all rows, and may differ from it by this much.
_GROUP_SCALE = np.array([0.8, 1.2, 2.0, 1.25, 0.04, 1.5, 0.3, *[0.4] * _KNOTS])

# The tilt is how much less often subtle positives are reported than blatant ones. Reports cannot
# show it, so it is assumed small until there are reviews, which can.
_TILT_ONCE_REVIEWED = 0.25

# Half of all communities are taken to depart too little to matter, in a standard Student t.
_USUAL = 0.75
_STEEPEST = 2.0  # at worst, subtle abuse is reported e**2 times less often than blatant

_END = 0.05  # the share of posts that counts as the best-scored, and as the worst-scored

# The usual share of positives in the lowest band. A floor far above it suggests false reports.
_USUAL_FLOOR = 0.01

# No smooth curve is exact, so a band never counts for more than this many reports or labels.
_MOST_EVIDENCE = 400

# Why a group's low-scored posts are reported so often: a brigade, or abuse that the model misses.
Excess: TypeAlias = Literal["brigade", "blind spot"]


@dataclass(frozen=True)
class CurveDraws:
    """Draws from the posterior. Arrays by band are (draws, bands)."""

    parameters: Floats
    positive: Floats  # P(positive | band)
    report_rate: Floats  # P(reported | positive, band)
    false_report_rate: Floats  # P(reported | negative), as a column

    @property
    def median_rate(self) -> float:
        return float(np.median(self.report_rate[:, -1]))

    @property
    def share_reported(self) -> Floats:
        """P(reported | band)"""
        false = self.false_report_rate
        return false + (self.report_rate - false) * self.positive

    def positive_given_fate(self) -> Floats:
        """P(positive | band, fate), as (draws, bands, fate)."""
        caught = self.positive * self.report_rate
        reported = caught + (1 - self.positive) * self.false_report_rate
        missed = (self.positive - caught) / (1 - reported)
        shares = np.stack([missed, caught / reported, self.positive], axis=-1)
        return np.asarray(np.clip(shares, 1e-9, 1 - 1e-9))


class Posterior:
    """Draws curves for the populations that share one set of bands."""

    def __init__(self, ranks: Floats, everyone: Table) -> None:
        unreported, reports, hidden = everyone.rows.sum(1).T
        # Add the reports that the hidden posts would have drawn.
        reports = reports + hidden * (reports + 1) / (reports + unreported + 2)
        place = np.linspace(0, 1, len(ranks))
        self._depth = 1 - place
        knots = np.linspace(0, 1, _KNOTS)
        self._knots = np.array([np.interp(place[1:], knots, unit) for unit in np.eye(_KNOTS)])
        # Row j of `_rise` is what the step from band j to band j + 1 adds to each band's log-odds.
        middle = np.searchsorted(np.cumsum(reports), reports.sum() / 2)
        climbed = np.triu(np.ones((len(ranks) - 1, len(ranks))), 1) * np.diff(ranks)[:, None]
        self._rise = climbed - climbed[:, [middle]]
        self._upper = np.cumsum(reports) > reports.sum() / 4
        self._usual_log_odds = self._upper_log_odds(everyone)
        # One band with most of the flagged rows, as with 0/1 scores, shows no plateau at all.
        flagged = everyone.rows[:, 1].sum(1)
        self.blunt = bool(flagged[-1] > 0.8 * flagged.sum() and reports[-1] > 0.2 * reports.sum())
        self._blur = _blur(everyone)
        self._reviewed = everyone.labelled > 0
        self._missed = (reports[:-1].sum() + 1) / (reports[-1] + 1)

    def fit(
        self,
        table: Table,
        rng: np.random.Generator,
        report_rate: float | None = None,
        like: CurveDraws | None = None,
        excess: Excess | None = None,
        *,
        wary: bool = False,
    ) -> CurveDraws:
        """`wary` draws allow for all that reports cannot show: see `_departed`."""
        centre, scale = self._prior(table, report_rate, like, excess)
        wary = wary and report_rate is None

        def curve_at(standard: Floats) -> CurveDraws:
            curve = self._curve(centre + scale * standard[:, : len(centre)], report_rate)
            return self._departed(curve, standard[:, -1:]) if wary else curve

        unreported, reported, _ = table.rows.sum(1).T
        trust = 1 / (1 + np.minimum(reported, unreported) / _MOST_EVIDENCE)
        positives, negatives = (labels.ravel() for labels in table.effective_labels())
        label_trust = 1 / (1 + (positives + negatives) / _MOST_EVIDENCE)

        def log_likelihood(standard: Floats) -> Floats:
            curve = curve_at(standard)
            total = _binomial(curve.share_reported, trust * reported, trust * unreported)
            if table.labelled:
                shares = curve.positive_given_fate().reshape(len(standard), -1)
                total += _binomial(shares, label_trust * positives, label_trust * negatives)
            return total

        standard = sampler.sample(log_likelihood, len(centre) + wary, rng)
        # The whole community shares one tilt. Sorting by it lines up the draws of different groups.
        return curve_at(standard[np.argsort(standard[:, _TILT])])

    def _departed(self, curve: CurveDraws, departure: Floats) -> CurveDraws:
        """The same shares reported, from a community that departs from the curve either way.

        Where no post is surely positive, the plateau is no ceiling, and the report rate may be
        anything up to 1. Where the worst abuse is reported most, the lower bands hide far more
        positives than their reports suggest. Only reviews can tell these from the usual case.
        """
        no_ceiling, blatant = (np.clip(it - _USUAL, 0, 1) for it in (departure, -departure))
        subtlety = _STEEPEST * np.minimum(2 * self._depth, 1)
        rate = curve.report_rate ** (1 - no_ceiling) * np.exp(-blatant * subtlety)
        share, false = curve.share_reported, curve.false_report_rate
        rate = np.maximum(rate, share * (1 + 1e-6))
        return CurveDraws(curve.parameters, (share - false) / (rate - false), rate, false)

    def _prior(
        self,
        table: Table,
        report_rate: float | None,
        like: CurveDraws | None,
        excess: Excess | None,
    ) -> tuple[Floats, Floats]:
        centre, scale = _CENTRE.copy(), (_SCALE if like is None else _GROUP_SCALE).copy()
        if self._blur > _sigmoid(_CENTRE[_IMPURITY]):
            # If the lowest-scored posts are reported nearly as often as the highest-scored, readers
            # disagree with each other. The highest-scored are then not all positive either.
            centre[_IMPURITY] = np.log(self._blur / (1 - self._blur))
            # A large share was counted from many reports, so it is known more precisely.
            scale[_IMPURITY] *= (1 - self._blur) ** 5
        if self.blunt:
            # With nothing else to go on, expect about as many wrong flags as missed positives.
            centre[_IMPURITY], scale[_IMPURITY] = np.clip(np.log(self._missed), -5, 0), 1.8
        elif report_rate is not None:
            centre[_IMPURITY], scale[_IMPURITY] = -3, 2
        if like is not None:
            centre = np.median(like.parameters, axis=0)
            # A group that scores high may be more often positive, or only mistaken for it.
            centre[_MIDDLE] += (self._upper_log_odds(table) - self._usual_log_odds) / 2
        if self._reviewed:
            scale[_TILT] = _TILT_ONCE_REVIEWED
        if excess == "brigade":
            centre[_FLOOR], scale[_FLOOR] = 0, 1
        elif excess == "blind spot":
            # Put a high floor down to abuse that the model misses, rather than to false reports.
            centre[_FALSE] = -4.5
            if like is not None:
                centre[_FLOOR], scale[_FLOOR], scale[_MIDDLE] = -1, 1.5, 4
        return centre, scale

    def _upper_log_odds(self, table: Table) -> float:
        upper = table.rows[self._upper].sum()
        return float(np.log((upper + 1) / (table.size - upper + 1)))

    def _curve(self, parameters: Floats, given_rate: float | None) -> CurveDraws:
        # Draws run along the last axis here, where NumPy broadcasts fastest.
        values = np.ascontiguousarray(parameters.T)
        plateau, floor, _, impurity = _sigmoid(values[:_TILT])
        false = _sigmoid(values[_FALSE] + np.log(floor / _USUAL_FLOOR))
        if given_rate is None:
            rate = np.minimum(plateau / (1 - impurity), 1)
        else:
            rate, plateau = np.full_like(plateau, given_rate), given_rate * (1 - impurity)
        floor = floor * plateau
        false = false * floor
        steepness = np.minimum(values[_STEEPNESS] + self._knots.T @ values[-_KNOTS:], 5)
        log_odds = values[_MIDDLE] + self._rise.T @ np.exp(steepness)
        if self.blunt:
            log_odds[-1] = np.inf
        positive = (floor - false + (plateau - floor) * _sigmoid(log_odds)) / (rate - false)
        tilted = rate * np.exp(np.outer(self._depth, -np.clip(values[_TILT], -3, 3)))
        return CurveDraws(parameters, positive.T, np.minimum(tilted, 1).T, false[:, None])


def _blur(table: Table) -> float:
    """The share reported among the lowest-scored posts, over that among the highest-scored."""
    by_fate = table.rows.sum(1)[:, :HIDDEN]

    def share_reported(from_the_end: Floats) -> float:
        reports, posts = (np.cumsum(it) for it in (from_the_end[:, REPORTED], from_the_end.sum(1)))
        return float(np.interp(_END * posts[-1], [0, *posts], [0, *reports]))

    return min(share_reported(by_fate) / (share_reported(by_fate[::-1]) + 1), 0.5)


def _sigmoid(values: Floats) -> Floats:
    return np.asarray(1 / (1 + np.exp(-np.clip(values, -16, 16))))


def _binomial(shares: Floats, hits: Floats, misses: Floats) -> Floats:
    return np.log(shares) @ hits + np.log(1 - shares) @ misses
