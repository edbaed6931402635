"""Choose the posts whose true labels are likeliest to settle an audit's open questions."""

from collections.abc import Collection, Mapping

import numpy as np
from numpy.typing import NDArray

from fopu._audit import rule
from fopu._audit.chosen import set_apart
from fopu._audit.conclusion import Conclusion
from fopu._audit.counts import Counts
from fopu._audit.inference import Inference
from fopu._audit.outlook import AIMED_SHARE, Doubt, Efforts, Outlook, Topic, promises, review_size
from fopu._audit.results import Question
from fopu._audit.reviewing.sample import PrioritySample
from fopu._base.arrays import Bools, Floats
from fopu._base.errors import FopuError
from fopu._core.window.records import Records

MOST_REVIEWS = 100_000

# This share of the effort is spread evenly, so that every post has a chance.
_EVEN_SHARE = 0.05
# How much it is worth to narrow a question's range to nothing, if settling it is worth 1.
_WORTH_OF_NARROWING: dict[Question, float] = {"false_flags": 0.2, "missed_abuse": 0.1}


class ReviewPlan:
    """How much each kind of post is worth reviewing."""

    def __init__(
        self,
        found: Conclusion,
        size: int,
        groups: Collection[str] = (),
        questions: Collection[Question] = (),
    ) -> None:
        """It aims at the `questions` about the `groups`: by default, at all of them.

        What the audit promised of a review of this size comes first.
        """
        check_size(size)
        inference = found.inference
        if unknown := sorted(set(groups) - found.audit.groups.keys()):
            known = ", ".join(map(repr, found.audit.groups)) or "none"
            raise FopuError(f"There is no group {unknown[0]!r}. The groups are: {known}.")
        asked = {
            (name, question): outlook
            for (name, question), outlook in found.outlooks.items()
            if name in (groups or [name]) and question in (questions or [question])
        }
        promised = promises(asked, {it: found.aims[it] for it in asked if it in found.aims}, size)
        reviews, spent = _allotted(asked, promised, size)
        self._by_side: dict[str, Floats] = {}
        for topic, outlook in asked.items():
            chances = np.array(list(map(Doubt.chances, outlook.sides, reviews[topic])))
            self._by_side[topic[0]] = np.maximum(self._by_side.get(topic[0], 0), chances)

        everyone = Doubt(inference.under_review(inference.overall))
        left = (1 - _EVEN_SHARE) * size - AIMED_SHARE * spent
        overall = [_within(everyone.reviews(rate), left / 2) for rate in rule.RATES.values()]
        self._overall = everyone.chances(np.sum(overall, axis=0))
        self._even = _EVEN_SHARE * size / inference.counts.rows
        self._bands = inference.bands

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


def _allotted(
    outlooks: Mapping[Topic, Outlook], promised: Efforts, size: int
) -> tuple[dict[Topic, Floats], float]:
    """Each question's reviews, by side, flag and fate, and how much of the size they take.

    What the promises leave of the size buys the most verdicts that it can.
    """

    def bought(price: float) -> Efforts:
        efforts = {}
        for topic, it in outlooks.items():
            worth = it.settled + _WORTH_OF_NARROWING[topic[1]] * it.narrowed
            efforts[topic] = max(int(np.argmax(worth - price * it.costs)), promised.get(topic, 0))
        return efforts

    dear, cheap = 10.0, 1e-9
    for _ in range(25):
        price = (dear * cheap) ** 0.5
        dear, cheap = (
            (dear, price) if review_size(outlooks, bought(price)) > size else (price, cheap)
        )
    # What is left over goes to the next question, which a later round can settle.
    under, over = bought(dear), bought(cheap)
    spent, wanted = review_size(outlooks, under), review_size(outlooks, over)
    part = float(np.clip((size - spent) / max(wanted - spent, 1e-9), 0, 1))
    reviews = {
        topic: (1 - part) * it.reviews[under[topic]] + part * it.reviews[over[topic]]
        for topic, it in outlooks.items()
    }
    return reviews, min(wanted, size)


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
    set_apart([counts])
    # The seed is the draw's alone, so that the plan follows the audit that asked for it.
    plan = ReviewPlan(Conclusion(Inference(counts)), size)
    sample = PrioritySample(size, seed)
    sample.offer(plan.priorities(scores, flagged, records, groups), iter)
    rows, chances = sample.drawn()
    return np.array(rows, np.intp), chances
