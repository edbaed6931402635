"""The labels that every way of showing an audit shares, and users' text made safe to show."""

import re
from collections.abc import Callable, Iterator, Mapping
from typing import Any, TypeAlias

from fopu._audit import words
from fopu._audit.estimates import Estimate
from fopu._audit.results import AuditData, Change, ComparisonData, Contrast, GroupAudit, Probe
from fopu._audit.rewording import for_table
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


Voice: TypeAlias = Callable[[Any], Any]  # gives a label in the words that suit an audit


def one_line(text: str, longest: int | None = None) -> str:
    line = _UNPRINTABLE.sub(lambda found: ascii(found[0])[1:-1], " ".join(text.split()))
    return words.shortened(line, longest or len(line))


def audits_of(found: AuditData | ComparisonData) -> Mapping[str, AuditData]:
    return found.audits if isinstance(found, ComparisonData) else {"model": found}


def voice_of(found: AuditData | ComparisonData) -> Voice:
    return for_table if any(it.of_table for it in audits_of(found).values()) else _as_it_is


def _as_it_is(said: Any) -> Any:
    return said


def assumptions_of(audits: Mapping[str, AuditData]) -> list[str]:
    return list(dict.fromkeys(it for audit in audits.values() for it in audit.assumptions))


def overall_table(audit: AuditData) -> list[list[str]]:
    figures = {label: audit.overall[metric] for metric, label in METRICS.items()}
    rows = ([name, words.percent(it.estimate), words.interval(it)] for name, it in figures.items())
    return [["All posts", "Percent", "Range"], *rows]


def with_evidence(group: GroupAudit, figures: dict[str, Estimate]) -> dict[str, Estimate]:
    """A group's figures, less those that would be guesses for want of reports."""
    if group.answers["missed_abuse"].gap.values() or not group.gaps["tpr"].values():
        return figures
    kept = {"flag_rate", "fpr"} if group.answers["false_flags"].gap.values() else {"flag_rate"}
    return {name: figure if name in kept else Estimate() for name, figure in figures.items()}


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


def change_rows(comparison: ComparisonData) -> Iterator[tuple[str | None, str, list[Change]]]:
    """The group if there is one, a label, and a change for each of the `contrasts`."""
    both = contrasts(comparison).values()
    for metric in comparison.own_thresholds.overall:
        yield None, METRICS[metric], [each.overall[metric] for each in both]
    for name in comparison.own_thresholds.gaps:
        for question, label in words.QUESTIONS.items():
            changes = [each.gaps[name][question] for each in both]
            if changes[0].difference.values():
                yield name, f"gap in {label.lower()}", changes


def notices_of(audits: Mapping[str, AuditData]) -> dict[Notice, str | None]:
    """Each notice once, with its model's name unless it holds for every model."""
    return {
        notice: None if all(notice in it.notices for it in audits.values()) else model
        for model, audit in audits.items()
        for notice in audit.notices
    }


def telling_probes(audit: AuditData) -> list[Probe]:
    """The terms that got a neutral sentence flagged or changed a decision, worst first."""
    telling = (
        it for it in audit.probes if it.sentences_flagged + it.swaps_flagged + it.swaps_cleared
    )
    return sorted(telling, key=lambda it: (-it.sentences_flagged, -it.swaps_flagged))
