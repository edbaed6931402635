"""What to do about the questions that are open, in sentences."""

import math
from collections.abc import Sequence
from dataclasses import replace

from fopu._audit import words
from fopu._audit.outlook import KEEPING, VERDICT, VERDICT_HERE, Outlook, promises, review_size
from fopu._audit.results import Answer, AuditData, Question
from fopu._core.evidence.table import Table

_AFFORDABLE = 500  # reviews in one round


def advised(answer: Answer, outlook: Outlook, group: Table) -> Answer:
    """The answer with the way to settle this question alone. The outlook gets its aim."""
    if answer.verdict != "cannot tell":
        outlook.aim = outlook.promise(KEEPING) if outlook.settled[0] < 1 else None
        return answer
    # Where a verdict is out of reach or dear, one for the audited posts will do for a start.
    full = outlook.promise(VERDICT)
    options = full, None if answer.verdict_here else outlook.promise(VERDICT_HERE)
    outlook.aim = next((it for it in options if it and it.cost <= _AFFORDABLE), full)
    if full:
        reviews = _size(full.cost, outlook)
        step = f"A review of {words.counted(reviews, 'post')} should settle it."
        return replace(answer, next_step=step, reviews_needed=reviews)
    if (more := outlook.growth - 1) == math.inf:
        return replace(answer, next_step="Settling it takes over 100 times as many posts.")
    reports = words.rounded_up(more * group.reports) if group.reports else None
    step = f"Settling it takes about {words.rounded_up(more * group.size):,} more of its posts"
    step += f" ({reports:,} more reports)" if reports else ""
    step += "." if group.fully_labelled else ", and a review."
    return replace(answer, next_step=step, reports_needed=reports)


def with_next_step(audit: AuditData, outlooks: Sequence[Outlook]) -> AuditData:
    """The audit, with the one thing to do next."""
    if not audit.groups:
        step = "Name a column of groups, or a lexicon of terms that the posts contain."
        return replace(audit, next_step=step)
    if not (costs := [it.aim.cost for it in outlooks if it.aim and it.aim.goal != KEEPING]):
        return replace(audit, next_step=_more_posts(audit, outlooks))
    efforts = promises(outlooks, max(_AFFORDABLE, _size(min(costs), outlooks[0])))
    reviews = _size(review_size(efforts), outlooks[0])
    full, local = (
        [(it.group, it.question) for it in efforts if it.aim and it.aim.goal == goal]
        for goal in (VERDICT, VERDICT_HERE)
    )
    gains = [f"settle {_listed(full)}"] * bool(full)
    gains += [f"show, for the audited posts alone, the gaps in {_listed(local)}"] * bool(local)
    posts = words.counted(reviews, "more post" if audit.labelled else "post")
    step = f"Have a moderator review {posts}. That should {'; and '.join(gains)}."
    step += " No smaller review can be counted on to settle anything." * (reviews > _AFFORDABLE)
    return replace(
        audit, next_step=step, reviews_needed=reviews, promised=full, promised_here=local
    )


def _more_posts(audit: AuditData, outlooks: Sequence[Outlook]) -> str | None:
    open_ = [it for it in outlooks if audit.groups[it.group].answers[it.question].next_step]
    if not open_:
        return None
    step = "Audit more posts: no review of these can be counted on to settle what is open."
    if audit.label_source == "oracle":
        step = "Audit more posts: these are too few to show what will happen in new ones."
    if (least := min(it.growth for it in open_)) == math.inf:
        return step
    nearest = _listed([(it.group, it.question) for it in open_ if it.growth == least])
    posts = words.rounded_up(least * audit.rows)
    return f"{step} About {posts:,} in all, with a review, should settle {nearest}."


def _size(reviews: float, outlook: Outlook) -> int:
    return min(words.rounded_up(reviews), outlook.unlabelled)


def _listed(topics: Sequence[tuple[str, Question]]) -> str:
    return ", and ".join(
        f"{label.lower()} for {words.listed(names)}"
        for question, label in words.QUESTIONS.items()
        if (names := sorted(name for name, asked in topics if asked == question))
    )
