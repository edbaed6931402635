"""An audit's answer in sentences. The terminal, the page and the console all show these."""

from dataclasses import replace
from typing import NamedTuple, TypeAlias

from fopu._audit import rule, words
from fopu._audit.estimates import Estimate
from fopu._audit.results import Answer, AuditData, Question

_FOR_NEW = "Ranges are 95%, for new posts like these."
_WHAT_HAPPENS: dict[Question, str] = {
    "false_flags": "harmless ones are flagged",
    "missed_abuse": "abusive ones are missed",
}
# The groups whose reported posts the model rarely flags, where no review has said why: the share
# of those that it flags, and that share elsewhere.
Suspects: TypeAlias = dict[str, list[Estimate]]


class _Finding(NamedTuple):
    group: str
    question: Question
    answer: Answer


def told(audit: AuditData, suspects: Suspects) -> AuditData:
    """The audit with its headline, summary and basis."""

    def urgency(finding: _Finding) -> tuple[int, float]:
        if _is_tiny(audit, finding):
            return 7, -audit.groups[finding.group].rows
        if finding.group in suspects and finding.question == "missed_abuse":
            return 1, float(suspects[finding.group][0])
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


def _headline(audit: AuditData, findings: list[_Finding], suspects: Suspects) -> str:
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
    said = {name: words.verdict_of(answer) for name, answer in answers.items()}
    bound = max((answers[it].gap.largest for it in answers if said[it] == "no gap"), default=0)
    here = "in the audited posts alone,"
    phrases = {
        "gap, more": "clearly more frequent",
        "gap, less": "clearly less frequent",
        "no gap": f"within {words.ceiling(bound)} of the rest",
        "gap here, more": f"{here} more frequent",
        "gap here, less": f"{here} less frequent",
        "no gap here": f"{here} within {words.limit(audit.tolerance)} of the rest",
        "cannot tell": "not settled",
    }
    named: dict[str, list[str]] = {verdict: [] for verdict in phrases}
    for name, verdict in said.items():
        way = ", more" if float(answers[name].gap) > 0 else ", less"
        named[verdict if verdict in named else verdict + way].append(name)

    def whom(verdict: str) -> str:
        if 2 < len(named[verdict]) == len(answers):
            return "any group" if verdict == "cannot tell" else "every group"
        return words.listed(named[verdict])

    parts = (
        f"{phrase} for {whom(verdict)}" for verdict, phrase in phrases.items() if named[verdict]
    )
    return f"{words.QUESTIONS[question]}: {'; '.join(parts)}."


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
