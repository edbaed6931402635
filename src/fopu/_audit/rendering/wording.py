"""The labels that the terminal and the page share, and users' text made safe to show."""

import re
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from fopu._audit import words
from fopu._audit.results import (
    Answer,
    AuditData,
    Change,
    ComparisonData,
    Contrast,
    Estimate,
    GroupAudit,
    Probe,
)
from fopu._core.findings.summary import Notice

METRICS = {
    "prevalence": "Posts that are abusive",
    "report_rate": "Abuse that is reported",
    "flag_rate": "Posts flagged",
    "tpr": "Abuse caught",
    "fpr": "Harmless posts flagged",
    "precision": "Flags that are right",
    "f1": "Overall quality (F1 score)",
    "auc": "Ranking (area under the curve)",
}
GAPS = {
    "fpr": "Harmless posts flagged",
    "tpr": "Abuse caught",
    "equalized_odds": "Both, added up (equalized odds)",
    "flag_rate": "Posts flagged (demographic parity)",
}

# Control characters, and the marks that reorder or break a line.
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def one_line(text: str, longest: int | None = None) -> str:
    line = _UNPRINTABLE.sub(lambda found: ascii(found[0])[1:-1], " ".join(text.split()))
    return line if longest is None or len(line) <= longest else line[:longest] + "…"


def with_evidence(group: GroupAudit, figures: dict[str, Estimate]) -> dict[str, Estimate]:
    """A group's figures, less those that would be guesses for want of reports."""
    if group.answers["missed_abuse"].gap.values() or not group.gaps["tpr"].values():
        return figures
    kept = {"flag_rate", "fpr"} if group.answers["false_flags"].gap.values() else {"flag_rate"}
    return {name: figure if name in kept else Estimate() for name, figure in figures.items()}


class ChangeRow(NamedTuple):
    group: str | None
    label: str
    changes: list[Change]  # one for each of `contrasts`


def contrasts(comparison: ComparisonData) -> dict[str, Contrast]:
    same_share = comparison.same_share
    matched = {"Flagging the same share": same_share} if same_share else {}
    return matched | {"At their own thresholds": comparison.own_thresholds}


def change_text(change: Change, is_gap: bool) -> tuple[str, str]:
    """The old and the new value, and then the difference."""
    if not change.difference.values():
        return "unknown", ""
    old, new = (words.percent(it.estimate, is_gap) for it in (change.old, change.new))
    return f"{old} → {new}", words.points(change.difference).replace(" points", "")


def change_rows(comparison: ComparisonData) -> Iterator[ChangeRow]:
    both = contrasts(comparison).values()
    for metric in comparison.own_thresholds.overall:
        yield ChangeRow(None, METRICS[metric], [each.overall[metric] for each in both])
    for name in comparison.own_thresholds.gaps:
        for question, label in words.QUESTIONS.items():
            changes = [each.gaps[name][question] for each in both]
            if changes[0].difference.values():
                yield ChangeRow(name, f"gap in {label.lower()}", changes)


def verdict_of(answer: Answer) -> str:
    """Where new posts are in doubt but the audited ones are not, it says what holds here."""
    is_local = answer.verdict == "cannot tell" and answer.verdict_here
    return f"{answer.verdict_here} here" if is_local else answer.verdict


def notices_of(audits: Mapping[str, AuditData]) -> Iterator[tuple[str | None, Notice]]:
    """Each notice once, with its model's name unless it holds for every model."""
    said = []
    for model, audit in audits.items():
        for notice in audit.notices:
            if notice not in said:
                said.append(notice)
                yield None if all(notice in it.notices for it in audits.values()) else model, notice


def telling_probes(audit: AuditData) -> list[Probe]:
    """The terms that got a neutral sentence flagged or changed a decision, worst first."""
    telling = [
        probe
        for probe in audit.probes
        if probe.sentences_flagged or probe.swaps_flagged or probe.swaps_cleared
    ]
    return sorted(telling, key=lambda it: (-it.sentences_flagged, -it.swaps_flagged))
