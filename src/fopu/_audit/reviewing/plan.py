"""Choose the posts whose true labels are likeliest to settle an audit's open questions."""

from collections.abc import Collection, Iterable, Mapping

import numpy as np
from numpy.typing import NDArray

from fopu._audit import rule
from fopu._audit.answers import Case
from fopu._audit.counts import Counts
from fopu._audit.inference import Inference
from fopu._audit.outlook import AIMED_SHARE, Doubt, Outlook
from fopu._audit.results import Question
from fopu._audit.reviewing.sample import PrioritySample
from fopu._base.arrays import Bools, Floats
from fopu._base.errors import FopuError
from fopu._core.window.records import Records

MOST_REVIEWS = 100_000

# This share of the effort is spread evenly, so that every post has a chance.
EVEN_SHARE = 0.05
# How much it is worth to narrow a question's range to nothing, if settling it is worth 1.
_WORTH_OF_NARROWING: dict[Question, float] = {"false_flags": 0.2, "missed_abuse": 0.1}


class ReviewPlan:
    """How much each kind of post is worth reviewing."""

    def __init__(
        self,
        counts: Counts,
        size: int,
        report_rate: float | None = None,
        seed: int = 0,
        tolerance: float = rule.TOLERANCE,
        groups: Collection[str] = (),
        questions: Collection[Question] = (),
    ) -> None:
        """It aims at the `questions` about the `groups`: by default, all that are open."""
        check_size(size)
        inference = Inference(counts, report_rate, seed)
        self._bands = inference.bands
        self._even = EVEN_SHARE * size / counts.rows
        doubts = {}
        outlooks: dict[tuple[str, Question], Outlook] = {}
        for name in groups or counts.groups:
            case = Case(inference, *inference.sides(name), tolerance)
            doubts[name] = [Doubt(side) for side in case.under_review]
            outlooks |= {(name, it): case.outlook(it) for it in questions or rule.RATES}
        reviews = _allotted(outlooks, AIMED_SHARE * size)
        self._by_side = {
            name: [doubt.chances(cells) for doubt, cells in zip(pair, reviews[name], strict=True)]
            for name, pair in doubts.items()
        }
        everyone = Doubt(inference.under_review(inference.overall))
        left = (1 - EVEN_SHARE) * size - _total(reviews.values())
        overall = [_within(everyone.reviews(rate), left / 2) for rate in rule.RATES.values()]
        self._overall = everyone.chances(np.sum(overall, axis=0))

    def priorities(
        self, scores: Floats, flagged: Bools, records: Records, groups: Mapping[str, Bools]
    ) -> Floats:
        """Numbers in proportion to the chances that the posts should have.

        They are 0 for posts with no score, and for those with a label.
        """
        cells = self._bands.locate(scores), flagged.astype(np.intp), records.fate
        aimed = np.zeros(len(scores))
        for name, (inside, outside) in self._by_side.items():
            aimed = np.maximum(
                aimed, np.where(groups.get(name, False), inside[cells], outside[cells])
            )
        priorities = aimed + self._overall[cells] + self._even
        return np.where(np.isnan(scores) | records.judged, 0, priorities)


def check_size(size: int) -> None:
    if not 0 < size <= MOST_REVIEWS:
        raise FopuError(f"A review has 1 to {MOST_REVIEWS:,} posts, not {size:,}.")


def _allotted(outlooks: Mapping[tuple[str, Question], Outlook], budget: float) -> dict[str, Floats]:
    """Each group's reviews, by side, flag and fate, that give the most verdicts for the budget."""

    def bought(price: float) -> dict[str, Floats]:
        reviews: dict[str, Floats] = {}
        for (name, question), it in outlooks.items():
            worth = it.settled + _WORTH_OF_NARROWING[question] * it.narrowed
            best = it.reviews[:, np.argmax(worth - price * it.costs)]
            reviews[name] = np.maximum(reviews.get(name, 0), best)
        return reviews

    dear, cheap = 1.0, 1e-9
    for _ in range(25):
        price = (dear * cheap) ** 0.5
        dear, cheap = (dear, price) if _total(bought(price).values()) > budget else (price, cheap)
    # What is left over goes to the next question, which a later round can settle.
    under, over = bought(dear), bought(cheap)
    spent, wanted = _total(under.values()), _total(over.values())
    part = min((budget - spent) / (wanted - spent), 1) if wanted > spent else 0
    return {name: under[name] + part * (over[name] - under[name]) for name in under}


def _total(reviews: Iterable[Floats]) -> float:
    """The groups mostly have the same other posts, so one review of those serves them all."""
    stacked = np.array([*reviews, np.zeros((2, 2, 3))])
    return float(stacked[:, 0].sum() + stacked[:, 1].max(0).sum())


def _within(reviews: Floats, budget: float) -> Floats:
    """The smallest allocation that uses up the budget, scaled down to fit it."""
    costs = reviews.sum((1, 2))
    effort = min(int(np.searchsorted(costs, budget)), len(costs) - 1)
    return np.asarray(reviews[effort] * min(budget / max(costs[effort], 1e-9), 1))


def choose_reviews(
    scores: Floats,
    records: Records,
    groups: Mapping[str, Bools],
    size: int,
    *,
    threshold: float = 0.5,
    flagged: Bools | None = None,
    rounds: Floats | None = None,
    seed: int = 0,
) -> tuple[NDArray[np.intp], Floats]:
    """The unlabelled rows to review, among rows held in memory, and the chance that each had."""
    flagged = scores >= threshold if flagged is None else flagged
    counts = Counts(threshold).add(scores, records, groups, flagged=flagged, rounds=rounds)
    priorities = ReviewPlan(counts, size, seed=seed).priorities(scores, flagged, records, groups)
    sample = PrioritySample(size, seed)
    sample.offer(priorities, iter)
    rows, chances = sample.drawn()
    return np.array(rows, np.intp), chances
