"""What more evidence would do: how many reviews, or how many more posts, settle a question.

A review shrinks the doubt about the audited posts, but not the sampling error in going from them to
new posts. What it will find is unknown, so the chance of a verdict is averaged over all that it
might find.
"""

from dataclasses import dataclass
from statistics import NormalDist

import numpy as np

from fopu._audit import rule
from fopu._base.arrays import Floats
from fopu._core.evidence.population import Population

# This share of a review goes to the open questions. The rest keeps it a sample of all posts.
AIMED_SHARE = 0.75
_LIKELY = 0.7  # the chance of a verdict at which a question counts as one that can be settled
_EFFORTS = np.r_[0, np.geomspace(1, 1e9, 150)]
_MORE_POSTS = np.geomspace(1.25, 100, 20)
_NORMAL = np.array([NormalDist().inv_cdf((step + 0.5) / 100) for step in range(100)])
# Keeps a cell in the review even if the curve is sure of it.
_LEAST_VARIANCE = 0.02


class Doubt:
    """A population's unlabelled posts by flag and fate, and what reviewing them would tell."""

    def __init__(self, population: Population) -> None:
        table, chance = population.table, population.positive_chance
        unlabelled = table.unlabelled
        self._sizes = unlabelled.sum(0)
        self.unlabelled = self._sizes.sum()
        self._spread = np.sqrt(np.maximum(chance * (1 - chance), _LEAST_VARIANCE))
        self._total_spread = np.maximum((self._spread * unlabelled).sum(0), 1e-9)
        variance = np.maximum(_variance(population.here.positives), 1e-6)
        # How many reviews would tell as much as is known already.
        self._worth = self._total_spread**2 / variance
        positives = population.here.positives.mean(0).sum(1)
        self._influence = {
            "tpr": _influence(positives),
            "fpr": _influence(table.rows.sum((0, 2)) - positives),
        }

    def reviews(self, rate: str) -> Floats:
        """Neyman's allocation, less what is known already, as (effort, flagged, fate)."""
        wanted = _EFFORTS[:, None, None] * self._influence[rate] * self._total_spread
        return np.asarray(np.clip(wanted - self._worth, 0, self._sizes))

    def variance(self, rate: str) -> Floats:
        """Of the rate, after the reviews of each effort."""
        reviews = self.reviews(rate)
        left = 1 - reviews / np.maximum(self._sizes, 1)
        by_cell = left * self._total_spread**2 / (self._worth + reviews)
        return np.asarray((self._influence[rate] ** 2 * by_cell).sum((1, 2)))

    def chances(self, reviews: Floats) -> Floats:
        """Each post's chance, by band, flag and fate, that gives so many reviews in each cell."""
        return np.asarray(self._spread * reviews / self._total_spread)


@dataclass(frozen=True)
class Outlook:
    """One question about one group, at rising efforts."""

    reviews: Floats  # (side, effort, flagged, fate), where the sides are the group and the others
    settled: Floats  # the chance of a verdict
    narrowed: Floats  # the share by which the range shrinks
    growth: float | None  # how many times the posts would settle it, all of them reviewed

    @classmethod
    def of(
        cls,
        group: Population,
        others: Population,
        rate: str,
        tolerance: float,
        groups: int,
        labels_lacking: tuple[int, int],
    ) -> "Outlook":
        """`labels_lacking` is how many more labels each side needs before any verdict."""
        here, beyond = (
            np.nan_to_num(own.rates()[rate] - rest.rates()[rate])
            for own, rest in ((group.here, others.here), (group.beyond, others.beyond))
        )
        sides = Doubt(group), Doubt(others)
        reviews = np.array([side.reviews(rate) for side in sides])
        left = sum(side.variance(rate) for side in sides) + np.full(len(_EFFORTS), 1e-18)
        left /= left[0]
        doubt, luck, z = _variance(here), _variance(beyond - here), rule.z_among(groups)

        def chance(outcomes: Floats, unknown: Floats, luck: Floats) -> Floats:
            size, reach = np.abs(outcomes), z * np.sqrt(unknown + luck)
            within = rule.is_within(size + rule.Z_95 * np.sqrt(unknown), size + reach, tolerance)
            return np.asarray((within | rule.is_beyond(size, size - reach, tolerance)).mean(1))

        middle, spread = np.median(here), np.quantile(here, (np.arange(100) + 0.5) / 100)
        outcomes = middle + np.sqrt(1 - left)[:, None] * (spread - middle)
        settled = chance(outcomes, doubt * left[:, None], luck)
        for side, lacking, planned in zip(sides, labels_lacking, reviews, strict=True):
            settled[planned.sum((1, 2)) < min(lacking, side.unlabelled)] = 0
        truths = middle + np.sqrt(doubt + luck) * _NORMAL[None]
        enough = chance(truths, np.zeros(1), luck / _MORE_POSTS[:, None]) >= _LIKELY
        growth = float(_MORE_POSTS[enough][0]) if enough.any() else None
        return cls(reviews, settled, 1 - np.sqrt(left), growth)

    @property
    def costs(self) -> Floats:
        return np.asarray(self.reviews.sum((0, 2, 3)))

    @property
    def reviews_needed(self) -> float | None:
        """The size of a review aimed at this question alone. None if no review is likely to do."""
        enough = (self.settled >= _LIKELY) & (self.costs > 0)
        return float(self.costs[enough][0] / AIMED_SHARE) if enough.any() else None


def _variance(draws: Floats) -> Floats:
    """The variance that the draws' 95% range implies, since verdicts rest on that range."""
    return np.asarray((np.ptp(np.quantile(draws, [0.025, 0.975], axis=0), 0) / 2 / rule.Z_95) ** 2)


def _influence(by_flag: Floats) -> Floats:
    """How far one more post, unflagged or flagged, moves the flagged share of such posts."""
    return np.asarray(((by_flag[::-1] + 1) / (by_flag.sum() + 2) ** 2)[:, None])
