"""Fill in a population's unknown labels many times over, and read every rate off each filling."""

from dataclasses import dataclass

import numpy as np

from fopu._base.arrays import Floats
from fopu._core.evidence.posterior import CurveDraws
from fopu._core.evidence.sampler import DRAWS
from fopu._core.evidence.strays import corrected, leeway_in
from fopu._core.evidence.table import FATES, HIDDEN, POSITIVE, REPORTED, Table


@dataclass(frozen=True)
class Filling:
    """Draws of a population's positives and negatives.

    The first two arrays are (draws, flagged, fate), and the last two (draws, bands).
    """

    positives: Floats
    negatives: Floats
    positives_by_band: Floats
    negatives_by_band: Floats

    def rates(self) -> dict[str, Floats]:
        (missed, caught), (passed, wronged) = self.positives.sum(2).T, self.negatives.sum(2).T
        positives, negatives = missed + caught, passed + wronged
        return {
            "report_rate": _share_reported(self.positives),
            "false_report_rate": _share_reported(self.negatives),
            "prevalence": ratio(positives, positives + negatives),
            "flag_rate": ratio(caught + wronged, positives + negatives),
            "tpr": ratio(caught, positives),
            "fpr": ratio(wronged, negatives),
            "precision": ratio(caught, caught + wronged),
            "f1": ratio(2 * caught, positives + caught + wronged),
            "auc": auc(self, self),
        }

    def rates_by_threshold(self) -> dict[str, Floats]:
        """The rates, as (draws, bands), of flagging each band and all above it."""
        caught = np.cumsum(self.positives_by_band[:, ::-1], axis=1)[:, ::-1]
        wronged = np.cumsum(self.negatives_by_band[:, ::-1], axis=1)[:, ::-1]
        return {
            "tpr": ratio(caught, caught[:, :1]),
            "fpr": ratio(wronged, wronged[:, :1]),
            "precision": ratio(caught, caught + wronged),
        }


@dataclass(frozen=True)
class Population:
    table: Table
    here: Filling  # the rates in these very rows
    beyond: Filling  # in new rows like them, which adds sampling error
    positive_chance: Floats  # of an unlabelled row, by band, flag and fate

    @classmethod
    def fill(
        cls,
        table: Table,
        curve: CurveDraws | None,
        rng: np.random.Generator,
        leeway: Floats | None = None,
    ) -> "Population":
        """Without a curve, unlabelled rows count as negative: only flag rates then hold.

        The rows may stray from the curve by `leeway`; without one, only if some have labels.
        """
        if curve is None:
            return cls.drawn(table, np.zeros((1, *table.rows.shape)), rng)
        chances = curve.positive_given_fate()[:, :, None]
        if leeway is None and table.labelled:
            leeway = leeway_in(table)
        if leeway is not None:
            chances = corrected(table, chances, leeway, rng)
        return cls.drawn(table, chances, rng)

    @classmethod
    def drawn(cls, table: Table, chances: Floats, rng: np.random.Generator) -> "Population":
        """`chances` are draws of P(positive), as (draws, band, flagged or one for both, fate)."""
        positives = table.labels[POSITIVE] + rng.binomial(table.unlabelled.astype(int), chances)
        negatives = table.rows - positives
        here = Filling(
            positives.sum(1), negatives.sum(1), positives.sum((2, 3)), negatives.sum((2, 3))
        )
        return cls(table, here, _resample(here, rng), chances.mean(0))


def _resample(filling: Filling, rng: np.random.Generator) -> Filling:
    """The Bayesian bootstrap, with Jeffreys' half a row so that an empty cell is not certain."""

    def draw(counts: Floats, pseudo_rows: float | Floats) -> Floats:
        return rng.gamma(counts + pseudo_rows, size=(DRAWS, *counts.shape[1:]))

    per_fate = 0.25 * (np.arange(FATES) != HIDDEN)
    per_band = 1 / filling.positives_by_band.shape[1]
    return Filling(
        draw(filling.positives, per_fate),
        draw(filling.negatives, per_fate),
        draw(filling.positives_by_band, per_band),
        draw(filling.negatives_by_band, per_band),
    )


def _share_reported(posts: Floats) -> Floats:
    return ratio(posts[..., REPORTED].sum(1), posts[..., :HIDDEN].sum((1, 2)))


def auc(positives_of: Filling, negatives_of: Filling) -> Floats:
    """The chance that a positive of one population outscores a negative of another."""
    positives, negatives = positives_of.positives_by_band, negatives_of.negatives_by_band
    beaten = np.cumsum(negatives, axis=1) - negatives / 2
    return ratio((positives * beaten).sum(1), positives.sum(1) * negatives.sum(1))


def ratio(part: Floats, whole: Floats) -> Floats:
    """Divide, with NaN where there is nothing to divide by."""
    return part / np.where(whole > 0, whole, np.nan)
