"""Figures and verdicts in plain words."""

import re
from collections import Counter

from fopu._audit.results import Audit, Estimate, Probe

METRICS = {
    "prevalence": "Prevalence",
    "report_rate": "Report rate",
    "flag_rate": "Flag rate",
    "tpr": "TPR",
    "fpr": "FPR",
    "precision": "Precision",
    "f1": "F1",
    "auc": "AUC",
}
GAPS = {
    "fpr": "FPR gap",
    "tpr": "TPR gap",
    "equalized_odds": "Equalized-odds gap",
    "flag_rate": "Demographic-parity gap",
}
LABEL_SOURCES = {
    "reports": "from reports alone",
    "reports and reviews": "from reports and reviews",
    "oracle": "from true labels",
}

_URGENCY = {"gap": 0, "cannot tell": 1, "no gap": 2}
# Control characters, and the marks that reorder or break a line.
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def one_line(text: str, longest: int | None = None) -> str:
    line = _UNPRINTABLE.sub(lambda found: ascii(found[0])[1:-1], " ".join(text.split()))
    return line if longest is None or len(line) <= longest else line[:longest] + "…"


def by_urgency(audit: Audit) -> list[str]:
    """The groups, with gaps first, and the larger group first within a verdict."""
    groups = audit.groups
    return sorted(groups, key=lambda name: (_URGENCY[groups[name].verdict], -groups[name].rows))


def headline(audit: Audit) -> str:
    verdicts, total = Counter(each.verdict for each in audit.groups.values()), len(audit.groups)
    if not total:
        return "There are no groups to compare"
    if total == 1:
        return {
            "gap": "The group shows a gap",
            "no gap": "The group shows no gap",
            "cannot tell": "The evidence cannot tell whether there is a gap",
        }[next(iter(verdicts))]
    if gaps := verdicts["gap"]:
        some = f"{gaps} of {total}" if gaps < total else "Both" if total == 2 else f"All {total}"
        return f"{some} groups {'shows' if gaps == 1 else 'show'} a gap in error rates"
    if unknown := verdicts["cannot tell"]:
        some = f" for {unknown} of {total} groups" if unknown < total else ""
        return f"No gap was found, but one cannot be ruled out{some}"
    return f"None of the {total} groups shows a gap"


def members(audit: Audit, group: str) -> str:
    return f"that mention {group}" if group in audit.mentioned else f"in “{group}”"


def per_thousand(figure: Estimate) -> str:
    return f"{1000 * float(figure):,.0f}"


def percent(share: float | None, signed: bool = False) -> str:
    """Percentage points, without the sign of a zero."""
    if share is None:
        return "n/a"
    points = round(100 * share, 1)
    return f"{points:+.1f}" if signed and points else f"{abs(points):.1f}"


def interval(figure: Estimate, signed: bool = False) -> str:
    if figure.estimate is None:
        return ""
    return f"{percent(figure.low, signed)} to {percent(figure.high, signed)}"


def telling_probes(audit: Audit) -> list[Probe]:
    """The terms that got a neutral sentence flagged or changed a decision, worst first."""
    telling = [
        probe
        for probe in audit.probes
        if probe.sentences_flagged or probe.swaps_flagged or probe.swaps_cleared
    ]
    return sorted(telling, key=lambda it: (-it.sentences_flagged, -it.swaps_flagged))
