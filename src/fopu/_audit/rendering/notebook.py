"""An audit or a comparison as the tables that a notebook shows."""

from fopu._audit import words
from fopu._audit.rendering import wording
from fopu._audit.results import Answer, AuditData, ComparisonData
from fopu._base.notebook import html_of


def audit_html(audit: AuditData) -> str:
    gaps = [["Group", "Posts", *(f"Gap in {it.lower()}" for it in words.QUESTIONS.values())]]
    caveats: list[str] = []
    for name in audit.worst_first:
        group = audit.groups[name]
        answers = [group.answers[question] for question in words.QUESTIONS]
        gaps.append([name, f"{group.rows:,}", *map(_answer, answers)])
        caveats += dict.fromkeys(f"{name}: {it.caveat}" for it in answers if it.caveat)
    overall = wording.overall_table(audit)
    found = [*audit.summary, audit.next_step, *(notice.message for notice in audit.notices)]
    explained = [gaps, words.WHAT_A_GAP_IS, *caveats] if audit.groups else []
    return html_of(audit.headline, [*found, *explained, overall, audit.caveat, audit.basis])


def comparison_html(comparison: ComparisonData) -> str:
    changes = [["Old → new, and the change", *wording.contrasts(comparison)]]
    for group, label, row in wording.change_rows(comparison):
        cells = (f"{', '.join(wording.change_text(it, bool(group)))}: {it.verdict}" for it in row)
        changes.append([f"{group}: {label}" if group else label, *cells])
    return html_of(comparison.headline, [*comparison.summary, comparison.next_step, changes])


def _answer(answer: Answer) -> str:
    verdict = words.verdict_of(answer)
    return f"{words.points(answer.gap)}: {verdict}" if answer.gap.values() else verdict
