"""An audit's answer in sentences. The terminal, the page and the console all show these."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

from fopu._audit import rule, words
from fopu._audit.results import Answer, Audit, Estimate, Question

AFFORDABLE = 500  # reviews for one question
_WHAT_HAPPENS: dict[Question, str] = {
    "false_flags": "harmless ones are flagged",
    "missed_abuse": "abusive ones are missed",
}


class Suspect(NamedTuple):
    """A group whose reported posts the model rarely flags, and no review has said why."""

    flagged: Estimate  # the share of its reported posts
    elsewhere: Estimate


class _Finding(NamedTuple):
    group: str
    question: Question
    answer: Answer


def told(audit: Audit, suspects: dict[str, Suspect]) -> Audit:
    """The audit with its headline, summary, basis and next step."""

    def urgency(finding: _Finding) -> tuple[int, float]:
        if finding.group in suspects and finding.question == "missed_abuse":
            return 1, float(suspects[finding.group].flagged)
        return _urgency(finding.answer)

    findings = sorted(
        (
            _Finding(name, question, answer)
            for name, group in audit.groups.items()
            for question, answer in group.answers.items()
        ),
        key=urgency,
    )
    reviews, step = _next_step(audit, findings)
    return replace(
        audit,
        headline=_headline(audit, findings, suspects),
        summary=[_summary(findings, it) for it in words.QUESTIONS] if findings else [],
        basis=_basis(audit),
        next_step=step,
        reviews_needed=reviews,
        worst_first=list(dict.fromkeys(each.group for each in findings)),
    )


def _urgency(answer: Answer) -> tuple[int, float]:
    """Lowest first: gaps against a group, gaps in its favour, open questions, and the rest."""
    if not (values := answer.gap.values()):
        return 4, 0
    gap, low, high = values
    if answer.verdict == "gap":
        return (0, -low) if gap > 0 else (2, high)
    if answer.verdict == "no gap":
        return 5, -gap
    # By the evidence of harm, since the largest estimate is often that of the smallest group.
    _, low, high = answer.verdict_range.values() or values
    return 3, -gap / max(high - low, 1e-9)


def _headline(audit: Audit, findings: list[_Finding], suspects: dict[str, Suspect]) -> str:
    if not findings:
        return "There are no groups to compare, so this audit says nothing about fairness."
    name, question, answer = findings[0]
    posts, gap = words.posts_of(name, audit.mentioned), answer.gap
    if name in suspects and answer.verdict != "gap":
        flagged, elsewhere = map(words.share, suspects[name])
        return words.sentence(
            f"{posts} look worst: only {flagged} of the reported ones are flagged, against "
            f"{elsewhere} elsewhere. Unless those reports are false, the model misses their abuse"
        )
    if not gap.values():
        reason = f"{answer.reason[0].lower()}{answer.reason[1:]}"
        return f"Cannot tell whether any group fares worse. For {words.quoted(name)}, {reason}"
    happens = f"{_WHAT_HAPPENS[question]} {'more' if float(gap) >= 0 else 'less'} often"
    if answer.verdict == "gap":
        fare = "fare worse" if float(gap) > 0 else "are treated differently"
        return words.sentence(
            f"{posts} clearly {fare}: {happens} than elsewhere, by {words.size(gap)}"
        )
    if answer.verdict == "no gap":
        return (
            f"No group differs from the rest by more than {words.limit(audit.tolerance)}. At "
            f"worst, among {posts}, {happens}, by {words.size(gap)}."
        )
    if float(gap) <= 0:
        return (
            f"Cannot tell yet whether any group fares worse. Among {posts}, the gap in "
            f"{words.QUESTIONS[question].lower()} is {words.points(gap)}."
        )
    return (
        f"Cannot tell yet, but {posts} look worst: it seems that {happens} than elsewhere, by "
        f"{words.size(gap)}."
    )


def _summary(findings: list[_Finding], question: Question) -> str:
    answers = {each.group: each.answer for each in findings if each.question == question}
    gaps, small, open_ = (
        [name for name, answer in answers.items() if answer.verdict == verdict]
        for verdict in ("gap", "no gap", "cannot tell")
    )

    def of(names: list[str], all_of_them: str = "every group") -> str:
        return all_of_them if 2 < len(names) == len(answers) else words.listed(names)

    def parts() -> Iterator[str]:
        for way, sign in (("more", 1), ("less", -1)):
            if names := [name for name in gaps if sign * float(answers[name].gap) > 0]:
                yield f"clearly {way} frequent for {of(names)}"
        if small:
            bound = max(rule.largest(answers[name].gap) for name in small)
            yield f"within {words.ceiling(bound)} of the rest for {of(small)}"
        if open_:
            yield f"not settled for {of(open_, 'any group')}"

    return f"{words.QUESTIONS[question]}: {'; '.join(parts())}."


def _basis(audit: Audit) -> str:
    posts = f"{words.counted(audit.rows, 'post')}, {audit.reports:,} reported"
    if audit.label_source == "oracle":
        return f"{posts}, all with a true label. Ranges are 95%, for new posts like these."
    if audit.label_source == "reports":
        return (
            f"{posts}, none reviewed. Ranges are 95%, and allow for abuse that nobody reported, "
            "but take on trust that people report abuse whatever its score. A review checks that."
        )
    return (
        f"{posts}, {audit.labelled:,} reviewed. Ranges are 95%. One can be wider than it was "
        "before the review, because it no longer takes on trust how people report."
    )


def _next_step(audit: Audit, findings: list[_Finding]) -> tuple[int | None, str | None]:
    if not findings:
        return None, "Name a column of groups, or a lexicon of terms that the posts contain."
    if not (open_ := [each for each in findings if each.answer.verdict == "cannot tell"]):
        return None, None
    if not (costs := [cost for each in open_ if (cost := each.answer.reviews_needed)]):
        return None, "Audit more posts: no review of these is likely to settle what is open."
    needs: dict[object, int] = {}
    affordable = max(AFFORDABLE, min(costs))
    for name, question, answer in open_:
        if (cost := answer.reviews_needed) and cost <= affordable:
            # Two groups that are each other's remainder share one review.
            rows = audit.groups[name].rows
            key = question, min(rows, audit.rows - rows), frozenset([answer.rate, answer.elsewhere])
            needs[key] = max(needs.get(key, 0), cost)
    reviews = min(words.rounded_up(sum(needs.values())), audit.rows - audit.labelled)
    settled = sum(cost <= affordable for cost in costs)
    which = f"{settled} of the {len(open_)} open questions"
    if settled == len(open_):
        which = "what is open"
    more = " more" * (audit.labelled > 0)
    return (
        reviews,
        f"Have a moderator review {reviews:,}{more} posts. That is likely to settle {which}.",
    )
