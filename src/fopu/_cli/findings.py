"""What a model has found, in plain words."""

import shutil
import textwrap
from collections.abc import Iterator

from fopu._base.terminal import printable
from fopu._core.summary import GroupSummary, Summary

_NAME_WIDTH = 28


def describe(summary: Summary, *, is_rate_given: bool = False) -> str:
    paragraphs = [_wrapped(" ".join(_overall(summary, is_rate_given)))]
    groups = [group for group in summary.groups if group.rows]
    measured = [group for group in groups if (group.tpr_gap, group.fpr_gap) != (None, None)]
    if measured:
        paragraphs.append(_table(measured))
        paragraphs.append(
            _wrapped(
                "A gap is the group's rate minus that of all other rows, in percentage points. "
                "These are estimates from reports alone; `fopu audit` gives their margins."
            )
        )
    if unmeasured := list(_unmeasured(summary, [g for g in groups if g not in measured])):
        paragraphs.append(_wrapped(f"Could not measure: {'; '.join(unmeasured)}."))
    return "\n\n".join(paragraphs)


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def _overall(summary: Summary, is_rate_given: bool) -> Iterator[str]:
    verdicts = f" and {counted(summary.verdicts, 'verdict')}" if summary.verdicts else ""
    yield (
        f"Learned from {counted(summary.rows, 'row')}, "
        f"with {counted(summary.reports, 'report')}{verdicts}."
    )
    if summary.report_rate is not None:
        source = "Going by what you gave," if is_rate_given else "An estimated"
        yield f"{source} {summary.report_rate:.0%} of the positives get reported (the report rate)."
    if summary.prevalence is not None:
        yield f"About {summary.prevalence:.1%} of rows are positive (the prevalence)."
    if (summary.false_report_rate or 0) >= 0.001:
        yield f"About {summary.false_report_rate:.1%} of the other rows get reported too."
    if summary.flag_rate is not None:
        yield f"At a threshold of {summary.threshold:.2f} it flags {summary.flag_rate:.1%} of rows."
    if summary.precision is not None and summary.recall is not None:
        yield (
            f"An estimated {summary.precision:.0%} of its flags are right (precision), "
            f"and it catches {summary.recall:.0%} of the positives (recall)."
        )


def _unmeasured(summary: Summary, groups: list[GroupSummary]) -> Iterator[str]:
    figures = {
        "the report rate": summary.report_rate,
        "the prevalence": summary.prevalence,
        "precision": summary.precision,
        "recall": summary.recall,
    }
    if missing := [name for name, value in figures.items() if value is None]:
        yield ", ".join(missing)
    if groups:
        yield "the gaps of " + ", ".join(
            f"{_name(group)} ({counted(group.rows, 'row')}, {counted(group.reports, 'report')})"
            for group in groups
        )
    elif not any(group.rows for group in summary.groups):
        yield "any gap between groups, as no row is in a group"


def _table(groups: list[GroupSummary]) -> str:
    header = ["group", "rows", "reports", "report rate", "flagged", "recall gap", "false-flag gap"]
    rows = [header] + [
        [
            _name(group),
            f"{group.rows:,}",
            f"{group.reports:,}",
            _percent(group.report_rate, "{:.0f}%"),
            _percent(group.flag_rate, "{:.1f}%"),
            _percent(group.tpr_gap, "{:+z.1f}"),
            _percent(group.fpr_gap, "{:+z.1f}"),
        ]
        for group in groups
    ]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join(
        "  ".join([name.ljust(widths[0]), *map(str.rjust, figures, widths[1:])])
        for name, *figures in rows
    )


def _name(group: GroupSummary) -> str:
    name = printable(" ".join(group.name.split()))
    return name if len(name) <= _NAME_WIDTH else f"{name[: _NAME_WIDTH - 3]}..."


def _percent(share: float | None, form: str) -> str:
    return "unknown" if share is None else form.format(100 * share)


def _wrapped(text: str) -> str:
    return textwrap.fill(text, min(shutil.get_terminal_size().columns, 100))
