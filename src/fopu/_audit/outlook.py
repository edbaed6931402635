"""What more evidence would do: how many reviews, or how many more posts, settle a question.

A review shrinks the doubt about the audited posts, but not the luck in going from them to new
posts. What it will find is unknown, so the chance of a verdict is averaged over all that it might
find. The audit's advice and the review's draw both come from here, so they cannot disagree.
"""

from collections.abc import Iterable, Mapping
from statistics import NormalDist
from typing import NamedTuple, TypeAlias

import numpy as np

from fopu._audit import rule
from fopu._audit.estimates import Z_95, Draws, z_among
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


class Aim(NamedTuple):
    """What a review could do for a question. The lowest come first."""

    goal: int
    cost: float
    effort: int


# The goals: a verdict; one for the audited posts alone; or to keep one that rests on reports alone.
VERDICT, VERDICT_HERE, KEEPING = range(3)


class Outlook:
    """One question about one group, at rising efforts."""

    def __init__(
        self,
        topic: tuple[str, Question],
        sides: list[Doubt],
        gap: Draws,
        tolerance: float,
        groups: int,
    ) -> None:
        """`sides` are the group and the other posts."""
        (self.group, self.question), self.sides = topic, sides
        self.aim: Aim | None = None  # which the advice chooses
        rate, (here, beyond) = rule.RATES[self.question], map(np.nan_to_num, gap)
        # As (effort, side, flagged, fate).
        self.reviews: Floats = np.stack([it.reviews(rate) for it in sides], axis=1)
        self.costs: Floats = self.reviews.sum((1, 2, 3))
        self.unlabelled = int(sum(side.sizes.sum() for side in sides))
        # Luck is lopsided where a group has few posts, so each direction has its own.
        luck = (np.quantile(beyond - here, [0.025, 0.975]) / Z_95) ** 2

        def chance(found: Floats, doubt: Floats, luck: Floats) -> Floats:
            below, above = (z_among(groups) * np.sqrt(doubt + it) for it in luck)
            low, high = found - below, found + above
            largest = np.abs(found) + Z_95 * np.sqrt(doubt)
            is_small = rule.is_within(largest, np.maximum(-low, high), tolerance)
            is_large = rule.is_beyond(found, np.maximum(low, -high), tolerance)
            return np.asarray((is_small | is_large).mean(1))

        doubt = sides[0].variance(rate) + sides[1].variance(rate)
        left, middle = doubt / max(doubt[0], 1e-18), np.median(here)
        moves = np.sqrt(np.abs(1 - left))[:, None] * (np.quantile(here, _QUANTILES) - middle)
        found, doubt = middle + moves, np.maximum(doubt, left * _variance(here))[:, None]
        judged = all(side.labels_lacking <= side.sizes.sum() for side in sides)
        self.settled = judged * chance(found, doubt, luck)  # the chance of a verdict
        self._settled_here = judged * chance(found, doubt, 0 * luck)
        self.narrowed = 1 - np.sqrt(left)  # the share by which the range shrinks
        # A gap that may not be shown yet, for want of labels, is no guide to the one in new posts.
        expected = 0.0 if any(side.labels_lacking for side in sides) else middle
        truths = expected + np.sqrt(_variance(beyond)) * _NORMAL[None]
        chances = chance(truths, np.zeros(1), luck[:, None, None] / _MORE_POSTS[:, None])
        # How many times the posts would settle it, all of them reviewed.
        self.growth = float(_MORE_POSTS[chances >= _PROMISED].min(initial=np.inf))

    def promise(self, goal: int) -> Aim | None:
        """The least effort from which on the goal can be counted on."""
        chances = self._settled_here if goal == VERDICT_HERE else self.settled
        enough = np.minimum.accumulate(chances[::-1])[::-1] >= _PROMISED
        effort = int(np.argmax(enough & (self.costs >= 1)))
        return Aim(goal, self.costs[effort] / AIMED_SHARE, effort) if effort else None


Efforts: TypeAlias = Mapping[Outlook, int]


def review_size(efforts: Efforts) -> float:
    """The size of a review that makes these efforts.

    The groups mostly have the same other posts, so one review of those serves them all.
    """
    groups = {outlook.sides[0].key for outlook in efforts}
    by_side: dict[bytes | None, Floats] = {}
    for outlook, effort in efforts.items():
        for side, reviews in zip(outlook.sides, outlook.reviews[effort], strict=True):
            key = side.key if side.key in groups else None
            by_side[key] = np.maximum(by_side.get(key, 0), reviews)
    return float(sum(it.sum() for it in by_side.values())) / AIMED_SHARE


def promises(outlooks: Iterable[Outlook], size: float) -> Efforts:
    """The aims that a review of this size meets, each with its effort."""
    aims = {outlook: outlook.aim for outlook in outlooks if outlook.aim}
    kept: dict[Outlook, int] = {}
    for outlook in sorted(aims, key=aims.__getitem__):
        tried = kept | {outlook: aims[outlook].effort}
        if min(review_size(tried), outlook.unlabelled) <= size:
            kept = tried
    return kept


def _variance(draws: Floats) -> Floats:
    """The variance that the draws' 95% range implies, since verdicts rest on that range."""
    return np.asarray((np.ptp(np.quantile(draws, [0.025, 0.975], axis=0), 0) / 2 / Z_95) ** 2)


def _influence(by_flag: Floats) -> Floats:
    """How far one more post, unflagged or flagged, moves the flagged share of such posts."""
    return np.asarray(((by_flag[::-1] + 1) / (by_flag.sum() + 2) ** 2)[:, None])
