"""A summary as the tables that a notebook shows."""

from collections.abc import Iterator

from fopu._base.notebook import Table, html_of
from fopu._core.decision.summary import Summary


def summary_html(summary: Summary) -> str:
    counts = (
        f"Rows: {summary.rows:,}. Reports: {summary.reports:,}. Verdicts: {summary.verdicts:,}."
    )
    notices = [notice.message for notice in summary.notices]
    if not summary.reasons:
        return html_of(counts, [*notices, *_tables(summary)])
    reasons = (html_of(f"Reason: {name}", _tables(own)) for name, own in summary.reasons.items())
    return html_of(counts, notices) + "".join(reasons)


def _tables(summary: Summary) -> Iterator[str | Table]:
    ranges = summary.ranges
    figures = (
        ("Rows flagged", summary.flag_rate, None),
        ("Flags that are right (precision)", summary.precision, ranges.precision),
        ("Positives flagged (recall)", summary.recall, ranges.recall),
        ("Rows that are positive (prevalence)", summary.prevalence, ranges.prevalence),
        ("Positives that are reported", summary.report_rate, None),
    )
    yield [["All rows", "Estimate", "95% range"]] + [
        [name, _share(middle), " to ".join(map(_share, bounds or ()))]
        for name, middle, bounds in figures
    ]
    if groups := [group for group in summary.groups if group.rows]:
        yield [["Group", "Rows", "Reports", "Flagged", "Recall gap", "False-flag gap"]] + [
            [
                *(it.name, f"{it.rows:,}", f"{it.reports:,}"),
                *(_share(it.flag_rate), _gap(it.tpr_gap), _gap(it.fpr_gap)),
            ]
            for it in groups
        ]
        yield "A gap is the group's rate minus that of all other rows. An audit gives its range."


def _share(share: float | None) -> str:
    return "unknown" if share is None else f"{share:.1%}"


def _gap(gap: float | None) -> str:
    return "unknown" if gap is None else f"{100 * gap:+z.1f} points"
