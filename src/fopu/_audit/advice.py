"""What to do about the questions that are open, in sentences."""

import math
from collections.abc import Collection, Mapping
from dataclasses import replace

from fopu._audit import words
from fopu._audit.outlook import (
    AIMED_SHARE,
    GOALS,
    KEEPING,
    VERDICT,
    VERDICT_HERE,
    Aim,
    Outlook,
    Topic,
    promises,
    review_size,
)
from fopu._audit.results import Answer, AuditData
from fopu._core.evidence.table import Table

_AFFORDABLE = 500  # reviews in one round


def advised(answer: Answer, outlook: Outlook, group: Table) -> Answer:
    """An open answer, with the way to settle this question alone."""
    if effort := outlook.promise():
        reviews = _size(outlook.costs[effort] / AIMED_SHARE, outlook)
        step = f"A review of {words.counted(reviews, 'post')} should settle it."
        return replace(answer, next_step=step, reviews_needed=reviews)
    if not outlook.growth:
        return replace(answer, next_step="Settling it takes over 100 times as many posts.")
    more = outlook.growth - 1
    reports = words.rounded_up(more * group.reports) if group.reports else None
    step = f"Settling it takes about {words.rounded_up(more * group.size):,} more of its posts"
    step += f" ({reports:,} more reports)" if reports else ""
    step += "." if group.fully_labelled else ", and a review."
    return replace(answer, next_step=step, reports_needed=reports)


def aim_for(answer: Answer, outlook: Outlook) -> Aim | None:
    """Where a verdict is out of reach or dear, one for the audited posts will do for a start."""

    def aim(goal: int) -> Aim | None:
        effort = outlook.promise(here=goal == VERDICT_HERE)
        return Aim(goal, outlook.costs[effort] / AIMED_SHARE, effort) if effort else None

    if answer.verdict != "cannot tell":
        return aim(KEEPING) if outlook.settled[0] < 1 else None
    options = aim(VERDICT), None if answer.verdict_here else aim(VERDICT_HERE)
    return next((it for it in options if it and it.cost <= _AFFORDABLE), options[0])


def with_next_step(
    audit: AuditData, outlooks: Mapping[Topic, Outlook], aims: Mapping[Topic, Aim]
) -> AuditData:
    """The audit, with the one thing to do next."""
    if not audit.groups:
        step = "Name a column of groups, or a lexicon of terms that the posts contain."
        return replace(audit, next_step=step)
    if not (costs := [aim.cost for aim in aims.values() if aim.goal != KEEPING]):
        return replace(audit, next_step=_more_posts(audit, outlooks))
    any_outlook = next(iter(outlooks.values()))
    efforts = promises(outlooks, aims, max(_AFFORDABLE, _size(min(costs), any_outlook)))
    reviews = _size(review_size(outlooks, efforts), any_outlook)
    full, local = ([it for it in efforts if aims[it].goal == goal] for goal in GOALS[:2])
    gains = [f"settle {_listed(full)}"] * bool(full)
    gains += [f"show, for the audited posts alone, the gaps in {_listed(local)}"] * bool(local)
    posts = words.counted(reviews, "more post" if audit.labelled else "post")
    step = f"Have a moderator review {posts}. That should {'; and '.join(gains)}."
    step += " No smaller review can be counted on to settle anything." * (reviews > _AFFORDABLE)
    return replace(
        audit, next_step=step, reviews_needed=reviews, promised=full, promised_here=local
    )


def _more_posts(audit: AuditData, outlooks: Mapping[Topic, Outlook]) -> str | None:
    growths = {
        (name, question): outlooks[name, question].growth or math.inf
        for name, group in audit.groups.items()
        for question, answer in group.answers.items()
        if answer.next_step
    }
    if not growths:
        return None
    step = "Audit more posts: no review of these can be counted on to settle what is open."
    if audit.label_source == "oracle":
        step = "Audit more posts: these are too few to show what will happen in new ones."
    if (least := min(growths.values())) == math.inf:
        return step
    nearest = _listed([topic for topic, it in growths.items() if it == least])
    posts = words.rounded_up(least * audit.rows)
    return f"{step} About {posts:,} in all, with a review, should settle {nearest}."


def _size(reviews: float, outlook: Outlook) -> int:
    return min(words.rounded_up(reviews), outlook.unlabelled)


def _listed(topics: Collection[Topic]) -> str:
    return ", and ".join(
        f"{label.lower()} for {words.listed(names)}"
        for question, label in words.QUESTIONS.items()
        if (names := sorted(name for name, asked in topics if asked == question))
    )
