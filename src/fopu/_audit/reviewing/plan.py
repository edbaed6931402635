"""How much each post is worth reviewing, to settle an audit's open questions or a comparison."""

from collections.abc import Callable, Collection, Sequence
from typing import TypeAlias

import numpy as np

from fopu._audit import rule
from fopu._audit.answers import Case
from fopu._audit.comparing.pairing import DISPUTED, Pairing
from fopu._audit.inference import Inference
from fopu._audit.outlook import AIMED_SHARE, Doubt, Efforts, Outlook, promises, review_size
from fopu._audit.results import Question
from fopu._audit.rows import Rows
from fopu._base.arrays import Floats
from fopu._base.errors import FopuError

# This share of the effort is spread evenly, so that every post has a chance.
_EVEN_SHARE = 0.05
# How much it is worth to narrow a question's range to nothing, if settling it is worth 1.
_WORTH_OF_NARROWING: dict[Question, float] = {"false_flags": 0.2, "missed_abuse": 0.1}
# The rest of a comparison's review follows the plan for one model, and so is a sample of all posts.
_DISPUTED_SHARE = 0.9
_FOR_GROUPS = 0.5
# How much a disputed post's label tells, by fate: a reported post is probably abusive.
_SPREAD = np.array([1.0, 0.6, 1.0])

# In proportion to the chances that the posts should have: 0 with a label, or with no score.
Priorities: TypeAlias = Callable[[Rows], Floats]


def for_one_model(
    inference: Inference, size: int, groups: Collection[str], questions: Collection[str]
) -> Priorities:
    """Aimed at the `questions` about the `groups`: by default, at all of them."""
    if unknown := sorted(set(groups) - inference.counts.groups.keys()):
        known = ", ".join(map(repr, sorted(inference.counts.groups))) or "none"
        raise FopuError(f"There is no group {unknown[0]!r}. The groups are: {known}.")
    cases = (Case(inference, name) for name in sorted(set(groups) or inference.counts.groups))
    outlooks = [outlook for case in cases for outlook in case.answers()[1]]
    asked = [it for it in outlooks if it.question in questions or not questions]
    reviews, spent = _allotted(asked, size)
    by_side: dict[str, Floats] = {}
    for outlook in asked:
        chances = np.array(list(map(Doubt.chances, outlook.sides, reviews[outlook])))
        by_side[outlook.group] = np.maximum(by_side.get(outlook.group, 0), chances)

    everyone = Doubt(inference.under_review(inference.overall))
    left = (1 - _EVEN_SHARE) * size - AIMED_SHARE * spent
    overall = [_within(everyone.reviews(rate), left / 2) for rate in rule.RATES.values()]
    by_cell = everyone.chances(np.sum(overall, axis=0))

    def priorities(rows: Rows) -> Floats:
        scores, flagged = rows.scored[-1].scores, rows.scored[-1].flagged
        cells = inference.bands.locate(scores), flagged.astype(np.intp), rows.records.fate
        aimed = np.zeros(len(scores))
        for name, (inside, outside) in by_side.items():
            own = np.where(rows.groups.get(name, False), inside[cells], outside[cells])
            aimed = np.maximum(aimed, own)
        found = aimed + by_cell[cells] + _EVEN_SHARE * size / inference.counts.rows
        return np.where(np.isnan(scores) | rows.records.judged, 0, found)

    return priorities


def for_two_models(
    pairing: Pairing, size: int, groups: Collection[str], alone: Priorities
) -> Priorities:
    """Aimed at the posts that only one model flags, at either of the new one's thresholds."""
    thresholds = pairing.thresholds()

    def spread(group: str | None) -> float:
        tables = (pairing.table(cut, group) for cut in thresholds)
        return max(float((it.unlabelled[0, DISPUTED] @ _SPREAD).sum()) for it in tables)

    # Each group's part of the budget grows with the square root of its disputed posts.
    roots = {name: root for name in groups or pairing.groups if (root := spread(name) ** 0.5)}
    budget = _DISPUTED_SHARE * size
    overall = (1 - _FOR_GROUPS * bool(roots)) * budget / max(spread(None), 1)

    def priorities(rows: Rows) -> Floats:
        old, new = rows.scored
        disputed, aimed = old.flagged != new.flagged, np.zeros(len(new.scores))
        for cut in thresholds.keys() - {None}:
            disputed |= old.flagged != (new.scores >= thresholds[cut])
        for name, root in roots.items():
            chance = _FOR_GROUPS * budget / (root * sum(roots.values()))
            aimed = np.maximum(aimed, chance * rows.groups.get(name, False))
        eligible = disputed & ~np.isnan(old.scores) & ~np.isnan(new.scores) & ~rows.records.judged
        own = eligible * (overall + aimed) * _SPREAD[rows.records.fate]
        return np.asarray((1 - _DISPUTED_SHARE) * alone(rows) + own)

    return priorities


def _allotted(outlooks: Sequence[Outlook], size: int) -> tuple[dict[Outlook, Floats], float]:
    """Each question's reviews, by side, flag and fate, and how much of the size they take.

    What the audit promised of a review of this size comes first. The rest buys the most verdicts
    that it can.
    """
    promised = promises(outlooks, size)

    def bought(price: float) -> Efforts:
        efforts = {}
        for it in outlooks:
            worth = it.settled + _WORTH_OF_NARROWING[it.question] * it.narrowed
            efforts[it] = max(int(np.argmax(worth - price * it.costs)), promised.get(it, 0))
        return efforts

    dear, cheap = 10.0, 1e-9
    for _ in range(25):
        price = (dear * cheap) ** 0.5
        dear, cheap = (dear, price) if review_size(bought(price)) > size else (price, cheap)
    # What is left over goes to the next question, which a later round can settle.
    under, over = bought(dear), bought(cheap)
    spent, wanted = review_size(under), review_size(over)
    part = float(np.clip((size - spent) / max(wanted - spent, 1e-9), 0, 1))
    reviews = {it: (1 - part) * it.reviews[under[it]] + part * it.reviews[over[it]] for it in under}
    return reviews, min(wanted, size)


def _within(reviews: Floats, budget: float) -> Floats:
    """The smallest allocation that uses up the budget, scaled down to fit it."""
    costs = reviews.sum((1, 2))
    effort = min(int(np.searchsorted(costs, budget)), len(costs) - 1)
    return np.asarray(reviews[effort] * min(budget / max(costs[effort], 1e-9), 1))
