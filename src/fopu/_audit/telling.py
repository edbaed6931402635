"""An audit's answer in sentences. The terminal, the page and the console all show these."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

from fopu._audit import rule, words
from fopu._audit.results import Answer, AuditData, Estimate, Question

_WAYS = {"more": 1, "less": -1}
_FOR_NEW = "Ranges are 95%, for new posts like these."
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


def told(audit: AuditData, suspects: dict[str, Suspect]) -> AuditData:
    """The audit with its headline, summary and basis."""

    def urgency(finding: _Finding) -> tuple[int, float]:
        if _is_tiny(audit, finding):
            return 7, -audit.groups[finding.group].rows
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
    sentences = [
        *(each.finding for each in audit.breaks),
        _headline(audit, findings, suspects),
        *(_summary(audit, findings, it) for it in words.QUESTIONS if findings),
    ]
    headline, *summary = sentences
    worst_first = list(dict.fromkeys(each.group for each in findings))
    return replace(
        audit, headline=headline, summary=summary, basis=_basis(audit), worst_first=worst_first
    )


def _is_tiny(audit: AuditData, finding: _Finding) -> bool:
    """Whether the group has too few posts for any review to judge it."""
    is_open = finding.answer.verdict == "cannot tell"
    return is_open and audit.groups[finding.group].rows < rule.ENOUGH_LABELS


def _urgency(answer: Answer) -> tuple[int, float]:
    """Lowest first: gaps against a group, gaps in its favour, open questions, and the rest."""
    if not (values := answer.gap.values()):
        return 5, 0
    gap, low, high = values
    if answer.verdict == "gap":
        return (0, -low) if gap > 0 else (3, high)
    if answer.verdict == "no gap":
        return 6, -gap
    # By the evidence of harm, since the largest estimate is often that of the smallest group.
    _, low, high = answer.verdict_range.values() or values
    return 2 if answer.verdict_here == "gap" and gap > 0 else 4, -gap / max(high - low, 1e-9)


def _headline(audit: AuditData, findings: list[_Finding], suspects: dict[str, Suspect]) -> str:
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
    limit, has_tiny = words.limit(audit.tolerance), _is_tiny(audit, findings[-1])
    no_group = "no group" + " that is large enough to judge" * has_tiny
    if answer.verdict == "no gap":
        return words.sentence(
            f"{no_group} differs from the rest by more than {limit}. At worst, among {posts}, "
            f"{happens}, by {words.size(gap)}"
        )
    judged = [each.answer for each in findings if not _is_tiny(audit, each)]
    too_few = "They are too few to say that of new ones."
    if judged and answer.verdict_here == "gap" and float(gap) > 0:
        worse = f"{posts} fare worse: {happens} than elsewhere, by {words.size(gap)}"
        return f"Among those audited, {worse}. {too_few}"
    if judged and all(each.verdict_here for each in judged):
        return f"Among the audited posts, {no_group} fares over {limit} worse. {too_few}"
    if float(gap) <= 0:
        return (
            f"Cannot tell yet whether any group fares worse. Among {posts}, the gap in "
            f"{words.QUESTIONS[question].lower()} is {words.points(gap)}."
        )
    return (
        f"Cannot tell yet, but {posts} look worst: it seems that {happens} than elsewhere, by "
        f"{words.size(gap)}."
    )


def _summary(audit: AuditData, findings: list[_Finding], question: Question) -> str:
    answers = {each.group: each.answer for each in findings if each.question == question}
    gaps, small, open_ = (
        [name for name, answer in answers.items() if answer.verdict == verdict]
        for verdict in ("gap", "no gap", "cannot tell")
    )
    here = {
        verdict: [name for name in open_ if answers[name].verdict_here == verdict]
        for verdict in ("gap", "no gap")
    }

    def of(names: list[str], all_of_them: str = "every group") -> str:
        return all_of_them if 2 < len(names) == len(answers) else words.listed(names)

    def parts() -> Iterator[str]:
        for way, sign in _WAYS.items():
            if names := [name for name in gaps if sign * float(answers[name].gap) > 0]:
                yield f"clearly {way} frequent for {of(names)}"
        if small:
            bound = max(rule.largest(answers[name].gap) for name in small)
            yield f"within {words.ceiling(bound)} of the rest for {of(small)}"
        for way, sign in _WAYS.items():
            if names := [it for it in here["gap"] if sign * float(answers[it].gap) > 0]:
                yield f"in the audited posts alone, {way} frequent for {of(names)}"
        if here["no gap"]:
            limit = words.limit(audit.tolerance)
            yield f"in the audited posts alone, within {limit} of the rest for {of(here['no gap'])}"
        if names := [name for name in open_ if not answers[name].verdict_here]:
            yield f"not settled for {of(names, 'any group')}"

    return f"{words.QUESTIONS[question]}: {'; '.join(parts())}."


def _basis(audit: AuditData) -> str:
    posts = f"{words.counted(audit.rows, 'post')}, {audit.reports:,} reported"
    if audit.chosen:
        posts += f" or removed, {audit.chosen:,} judged by choice and so no sample"
    if audit.label_source == "oracle":
        return f"{posts}, all with a true label, so the figures are exact for them. {_FOR_NEW}"
    if audit.label_source == "reports":
        return (
            f"{posts}, none reviewed. Ranges are 95%, and allow for abuse that nobody reported. "
            "Those of the groups take on trust that the top scores are abuse, and that people "
            "report abuse whatever its score. A review checks that."
        )
    return (
        f"{posts}, {audit.labelled:,} reviewed. Ranges are 95%. One can be wider than it was "
        "before the review, because it no longer takes on trust how people report."
    )
