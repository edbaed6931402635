"""What more evidence would do: how many reviews, or how many more posts, settle a question.

A review shrinks the doubt about the audited posts, but not the luck in going from them to new
posts. What it will find is unknown, so the chance of a verdict is averaged over all that it might
find. The audit's advice and the review's draw both come from here, so they cannot disagree.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from statistics import NormalDist
from typing import NamedTuple, TypeAlias

import numpy as np

from fopu._audit import rule
from fopu._audit.results import Question
from fopu._base.arrays import Floats
from fopu._core.evidence.population import Population

# This share of a review goes to the open questions. The rest keeps it a sample of all posts.
AIMED_SHARE = 0.85
_PROMISED = 0.9  # the chance of a verdict from which evidence is said to settle a question
_EFFORTS = np.r_[0, np.geomspace(1, 1e9, 150)]
_MORE_POSTS = np.geomspace(1.25, 100, 20)
_QUANTILES = (np.arange(100) + 0.5) / 100
_NORMAL = np.array([NormalDist().inv_cdf(it) for it in _QUANTILES])
# Keeps a cell in the review even if the curve is sure of it.
_LEAST_VARIANCE = 0.02
# A label counts for less than one: chances differ, and the report curve has learned it too.
_EFFICIENCY = 0.6

Topic: TypeAlias = tuple[str, Question]  # a group, and a question about it


class Doubt:
    """A population's unlabelled posts by flag and fate, and what reviewing them would tell."""

    def __init__(self, population: Population, labels_lacking: int = 0) -> None:
        """`labels_lacking` is how many more labels these posts need before any verdict."""
        table, chance = population.table, population.positive_chance
        self.key = table.rows.tobytes()
        self._unlabelled, self.sizes = table.unlabelled, table.unlabelled.sum(0)
        self.labels_lacking = labels_lacking
        # A draw may fall short of its plan, by about the root of its size.
        wanted = labels_lacking + 2 * labels_lacking**0.5
        self._fewest = self.sizes * min(wanted / max(self.sizes.sum(), 1), 1)
        self._spread = np.sqrt(np.maximum(chance * (1 - chance), _LEAST_VARIANCE))
        share = (chance * self._unlabelled).sum(0) / np.maximum(self.sizes, 1)
        # A cell's count of abuse is uncertain through its share, and through each post by itself.
        self._by_post = (chance * (1 - chance) * self._unlabelled).sum(0)
        by_share = np.maximum(_variance(population.here.positives) - self._by_post, 1e-6)
        self._after_one = self.sizes**2 * np.maximum(share * (1 - share), 1e-3) / _EFFICIENCY
        self._worth = self._after_one / by_share  # of what is known already, in reviews
        positives = population.here.positives.mean(0).sum(1)
        self._influence = {
            "tpr": _influence(positives),
            "fpr": _influence(table.rows.sum((0, 2)) - positives),
        }

    def reviews(self, rate: str) -> Floats:
        """Neyman's allocation, less what is known already, as (effort, flagged, fate)."""
        spread = np.sqrt(self._after_one + self._by_post * self.sizes)
        wanted = _EFFORTS[:, None, None] * self._influence[rate] * spread
        worth = spread**2 / np.maximum(self._count_variance(np.zeros(1)), 1e-9)
        return np.asarray(np.clip(wanted - worth, self._fewest * (wanted > 0), self.sizes))

    def variance(self, rate: str) -> Floats:
        """Of the rate, after the reviews of each effort."""
        by_cell = self._influence[rate] ** 2 * self._count_variance(self.reviews(rate))
        return np.asarray(by_cell.sum((1, 2)))

    def chances(self, reviews: Floats) -> Floats:
        """Each post's chance, by band, flag and fate, that gives so many reviews in each cell."""
        chances = self._spread
        for _ in range(10):  # What a band cannot take, since all of it is drawn, goes to the rest.
            drawn = (chances * self._unlabelled).sum(0)
            chances = np.minimum(chances * reviews / np.maximum(drawn, 1e-9), 1)
        return chances

    def _count_variance(self, reviews: Floats) -> Floats:
        left = 1 - reviews / np.maximum(self.sizes, 1)
        by_share = self._after_one / np.maximum(self._worth + reviews, 1e-9)
        return np.asarray(left**2 * by_share + left * self._by_post)


@dataclass(frozen=True)
class Outlook:
    """One question about one group, at rising efforts."""

    sides: tuple[Doubt, Doubt]  # the group, and the other posts
    reviews: Floats  # (effort, side, flagged, fate)
    settled: Floats  # the chance of a verdict
    settled_here: Floats  # and of one for the audited posts alone
    narrowed: Floats  # the share by which the range shrinks
    growth: float | None  # how many times the posts would settle it, all of them reviewed

    @classmethod
    def of(
        cls,
        sides: tuple[Doubt, Doubt],
        rate: str,
        gaps: tuple[Floats, Floats],
        tolerance: float,
        groups: int,
    ) -> "Outlook":
        """`gaps` are draws of the gap in these posts, and in new ones."""
        here, beyond = map(np.nan_to_num, gaps)
        reviews = np.stack([it.reviews(rate) for it in sides], axis=1)
        # Luck is lopsided where a group has few posts, so each direction has its own.
        luck = (np.quantile(beyond - here, [0.025, 0.975]) / rule.Z_95) ** 2
        z = rule.z_among(groups)

        def chance(found: Floats, doubt: Floats, luck: Floats) -> Floats:
            below, above = (z * np.sqrt(doubt + it) for it in luck)
            low, high = found - below, found + above
            largest = np.abs(found) + rule.Z_95 * np.sqrt(doubt)
            is_small = rule.is_within(largest, np.maximum(-low, high), tolerance)
            is_large = rule.is_beyond(found, np.maximum(low, -high), tolerance)
            return np.asarray((is_small | is_large).mean(1))

        doubt = sides[0].variance(rate) + sides[1].variance(rate)
        left, middle = doubt / max(doubt[0], 1e-18), np.median(here)
        moves = np.sqrt(np.abs(1 - left))[:, None] * (np.quantile(here, _QUANTILES) - middle)
        found, doubt = middle + moves, np.maximum(doubt, left * _variance(here))[:, None]
        judged = all(side.labels_lacking <= side.sizes.sum() for side in sides)
        settled, settled_here = (judged * chance(found, doubt, it) for it in (luck, 0 * luck))
        # A gap that may not be shown yet, for want of labels, is no guide to the one in new posts.
        expected = 0.0 if any(side.labels_lacking for side in sides) else middle
        truths = expected + np.sqrt(_variance(beyond)) * _NORMAL[None]
        enough = (
            chance(truths, np.zeros(1), luck[:, None, None] / _MORE_POSTS[:, None]) >= _PROMISED
        )
        growth = float(_MORE_POSTS[enough][0]) if enough.any() else None
        return cls(sides, reviews, settled, settled_here, 1 - np.sqrt(left), growth)

    @property
    def costs(self) -> Floats:
        return np.asarray(self.reviews.sum((1, 2, 3)))

    def promise(self, here: bool = False) -> int | None:
        """The least effort from which on a verdict can be counted on."""
        chances = self.settled_here if here else self.settled
        enough = np.minimum.accumulate(chances[::-1])[::-1] >= _PROMISED
        return next(iter(np.flatnonzero(enough & (self.costs >= 1)).tolist()), None)

    @property
    def unlabelled(self) -> int:
        return int(sum(side.sizes.sum() for side in self.sides))


Efforts: TypeAlias = Mapping[Topic, int]


class Aim(NamedTuple):
    """What a review could do for a question. The lowest come first."""

    goal: int  # one of GOALS
    cost: float
    effort: int


# A verdict; one for the audited posts alone; or to keep one that rests on reports alone.
GOALS = VERDICT, VERDICT_HERE, KEEPING = range(3)


def review_size(outlooks: Mapping[Topic, Outlook], efforts: Efforts) -> float:
    """The size of a review that makes these efforts.

    The groups mostly have the same other posts, so one review of those serves them all.
    """
    groups = {outlooks[topic].sides[0].key for topic in efforts}
    by_side: dict[bytes | None, Floats] = {}
    for topic, effort in efforts.items():
        outlook = outlooks[topic]
        for side, reviews in zip(outlook.sides, outlook.reviews[effort], strict=True):
            key = side.key if side.key in groups else None
            by_side[key] = np.maximum(by_side.get(key, 0), reviews)
    return float(sum(it.sum() for it in by_side.values())) / AIMED_SHARE


def promises(outlooks: Mapping[Topic, Outlook], aims: Mapping[Topic, Aim], size: float) -> Efforts:
    """The aims that a review of this size meets, each with its effort."""
    kept: dict[Topic, int] = {}
    for topic in sorted(aims, key=aims.__getitem__):
        tried = kept | {topic: aims[topic].effort}
        if min(review_size(outlooks, tried), outlooks[topic].unlabelled) <= size:
            kept = tried
    return kept


def _variance(draws: Floats) -> Floats:
    """The variance that the draws' 95% range implies, since verdicts rest on that range."""
    return np.asarray((np.ptp(np.quantile(draws, [0.025, 0.975], axis=0), 0) / 2 / rule.Z_95) ** 2)


def _influence(by_flag: Floats) -> Floats:
    """How far one more post, unflagged or flagged, moves the flagged share of such posts."""
    return np.asarray(((by_flag[::-1] + 1) / (by_flag.sum() + 2) ** 2)[:, None])
