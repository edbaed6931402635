"""An audit or a comparison as the tables that a notebook shows."""

from fopu._audit import words
from fopu._audit.rendering import wording
from fopu._audit.results import Audit, Comparison, Estimate, Preference, Verdict
from fopu._base.notebook import html_of


def audit_html(audit: Audit) -> str:
    gaps = [["Group", "Posts", *(f"Gap in {it.lower()}" for it in words.QUESTIONS.values())]]
    caveats: list[str] = []
    for name in audit.worst_first:
        group = audit.groups[name]
        answers = [group.answers[question] for question in words.QUESTIONS]
        gaps.append([name, f"{group.rows:,}", *(_judged(it.gap, it.verdict) for it in answers)])
        caveats += dict.fromkeys(f"{name}: {it.caveat}" for it in answers if it.caveat)
    overall = [["All posts", "Percent", "Range"]] + [
        [
            label,
            words.percent(audit.overall[metric].estimate),
            words.interval(audit.overall[metric]),
        ]
        for metric, label in wording.METRICS.items()
    ]
    found = [*audit.summary, audit.next_step, *(notice.message for notice in audit.notices)]
    explained = [gaps, words.WHAT_A_GAP_IS, *caveats] if audit.groups else []
    return html_of(audit.headline, [*found, *explained, overall, audit.caveat, audit.basis])


def comparison_html(comparison: Comparison) -> str:
    changes = [["Change", *wording.contrasts(comparison)]] + [
        [
            f"{group}: {label}" if group else label,
            *(_judged(it.difference, it.verdict) for it in each),
        ]
        for group, label, each in wording.change_rows(comparison)
    ]
    return html_of(comparison.headline, [*comparison.summary, comparison.next_step, changes])


def _judged(figure: Estimate, verdict: Verdict | Preference) -> str:
    return f"{words.points(figure)}: {verdict}" if figure.values() else verdict
