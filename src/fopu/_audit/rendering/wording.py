"""The labels that the terminal and the page share, and users' text made safe to show."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from fopu._audit import words
from fopu._audit.results import Audit, Change, Comparison, Contrast, Estimate, GroupAudit, Probe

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


def contrasts(comparison: Comparison) -> dict[str, Contrast]:
    same_share = comparison.same_share
    matched = {"Flagging the same share": same_share} if same_share else {}
    return matched | {"At their own thresholds": comparison.own_thresholds}


def change_rows(comparison: Comparison) -> Iterator[ChangeRow]:
    both = contrasts(comparison).values()
    for metric in comparison.own_thresholds.overall:
        yield ChangeRow(None, METRICS[metric], [each.overall[metric] for each in both])
    for name in comparison.own_thresholds.gaps:
        for question, label in words.QUESTIONS.items():
            changes = [each.gaps[name][question] for each in both]
            if changes[0].difference.values():
                yield ChangeRow(name, f"gap in {label.lower()}", changes)


def telling_probes(audit: Audit) -> list[Probe]:
    """The terms that got a neutral sentence flagged or changed a decision, worst first."""
    telling = [
        probe
        for probe in audit.probes
        if probe.sentences_flagged or probe.swaps_flagged or probe.swaps_cleared
    ]
    return sorted(telling, key=lambda it: (-it.sentences_flagged, -it.swaps_flagged))
