"""What a model has found, in plain words."""

from __future__ import annotations

import shutil
import textwrap
from collections.abc import Iterable, Iterator, Mapping
from typing import TYPE_CHECKING

from fopu._base.terminal import printable

if TYPE_CHECKING:
    from fopu._core.findings.summary import GroupSummary, Summary

_NAME_WIDTH = 28
_PARTS = {"words": "the words", "base": "the base", "fine_tuned": "the fine-tuned Transformer"}
_FOR_A_TABLE = {
    "the abuse gets": "the positives get",
    "the abuse is": "the positives are",
    "abusive": "positive",
    "harmless": "negative",
    "posts": "rows",
}
_GAPS = (
    "A gap is the group's rate minus that of all other rows, in percentage points. "
    "These are estimates from reports alone; `fopu audit` gives their margins."
)
_REVIEWS = (
    "About {:,} reviews would narrow precision to 5 points either way: draw them with "
    "`fopu review`, and train with --review."
)


def describe(
    summary: Summary,
    *,
    is_rate_given: bool = False,
    names: Mapping[str, str] | None = None,
    of_table: bool = False,
) -> str:
    """`names` are those of the reporters, by their hashes, where they are known."""
    if summary.reasons:
        opening = " ".join(_overall(summary, is_rate_given))
        parts = [_wrapped(f"{opening} A post is flagged if it is for any of these reasons.")]
        for name, own in summary.reasons.items():
            parts += [f"{name}\n{'-' * len(name)}\n{_findings(own, is_rate_given, brief=True)}"]
        parts += [_wrapped(f"The ranges are at 95%. {_GAPS}")]
    else:
        parts = [_findings(summary, is_rate_given, of_table=of_table)]
    if summary.reporters:
        parts += ["These accounts' reports count for little:", _reporters(summary, names or {})]
    return "\n\n".join(parts)


def _findings(
    summary: Summary, is_rate_given: bool, *, brief: bool = False, of_table: bool = False
) -> str:
    def worded(text: str) -> str:
        for usual, other in _FOR_A_TABLE.items() if of_table else ():
            text = text.replace(usual, other)
        return text

    paragraphs = [_wrapped(worded(" ".join(_overall(summary, is_rate_given))))]
    if brief and any(notice.kind == "few_reports" for notice in summary.notices):
        return f"Too few reports to learn from: {summary.reports:,}. Merge it with another reason."
    advice = "These are 95% ranges. " if summary.ranges.recall else ""
    advice += _REVIEWS.format(summary.reviews_needed) if summary.reviews_needed else ""
    paragraphs += [worded("\n".join(_ranges(summary))), "" if brief else _wrapped(advice)]
    groups = [group for group in summary.groups if group.rows]
    measured = [group for group in groups if (group.tpr_gap, group.fpr_gap) != (None, None)]
    if measured:
        paragraphs += [_table(measured), "" if brief else _wrapped(_GAPS)]
    if unmeasured := list(_unmeasured(summary, [g for g in groups if g not in measured])):
        paragraphs.append(_wrapped(f"Could not measure: {'; '.join(unmeasured)}."))
    return "\n\n".join(filter(None, paragraphs))


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def _overall(summary: Summary, is_rate_given: bool) -> Iterator[str]:
    verdicts = f" and {counted(summary.verdicts, 'verdict')}" if summary.verdicts else ""
    yield (
        f"Learned from {counted(summary.rows, 'row')}, "
        f"with {counted(summary.reports, 'report')}{verdicts}."
    )
    if summary.hidden:
        yield f"{summary.hidden:,} were hidden before they could be reported."
    if summary.report_rate is not None:
        source = "Going by what you gave," if is_rate_given else "An estimated"
        yield f"{source} {summary.report_rate:.0%} of the abuse gets reported (the report rate)."
    if (summary.false_report_rate or 0) >= 0.001:
        yield f"About {summary.false_report_rate:.1%} of harmless posts get reported too."
    if weights := [f"{_PARTS[part]} {it:z.2f}" for part, it in summary.weights.items() if it]:
        yield f"The weights in its score: {', '.join(weights)}."
    if summary.flag_rate is not None:
        yield f"It flags {summary.flag_rate:.1%} of posts, from a score of {summary.threshold:.2f}."


def _ranges(summary: Summary) -> Iterator[str]:
    ranges = summary.ranges
    for bounds, middle, meaning in (
        (ranges.precision, summary.precision, "of its flags are right (precision)"),
        (ranges.recall, summary.recall, "of the abuse is flagged (recall)"),
        (ranges.prevalence, summary.prevalence, "of all posts are abusive (prevalence)"),
    ):
        if middle is not None:
            digits = int(middle < 0.2)
            shares = [f"{share:.{digits}%}" for share in bounds or [middle]]
            yield f"  {' to '.join(shares):>14}  {meaning}"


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
            f"{_name(it.name)} ({counted(it.rows, 'row')}, {counted(it.reports, 'report')})"
            for it in groups
        )
    elif not any(group.rows for group in summary.groups):
        yield "any gap between groups, as no row is in a group"


def _table(groups: list[GroupSummary]) -> str:
    return _aligned(
        {
            "group": _name(group.name),
            "rows": f"{group.rows:,}",
            "reports": f"{group.reports:,}",
            "report rate": _percent(group.report_rate, "{:.0f}%"),
            "flagged": _percent(group.flag_rate, "{:.1f}%"),
            "recall gap": _percent(group.tpr_gap, "{:+z.1f}"),
            "false-flag gap": _percent(group.fpr_gap, "{:+z.1f}"),
        }
        for group in groups
    )


def _reporters(summary: Summary, names: Mapping[str, str]) -> str:
    return _aligned(
        {
            "account": _name(names.get(each.account, f"#{each.account}")),
            "reports": f"{each.reports:,}",
            "dismissed": f"{each.dismissed:,}",
            "weight": f"{each.weight:.0%}",
            "group targeted": _name(each.group or "none"),
        }
        for each in summary.reporters
    )


def _aligned(records: Iterable[dict[str, str]]) -> str:
    first, *others = records
    rows = [list(first), *(list(each.values()) for each in (first, *others))]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join(
        "  ".join([name.ljust(widths[0]), *map(str.rjust, figures, widths[1:])])
        for name, *figures in rows
    )


def _name(name: str) -> str:
    name = printable(" ".join(name.split()))
    return name if len(name) <= _NAME_WIDTH else f"{name[: _NAME_WIDTH - 3]}..."


def _percent(share: float | None, form: str) -> str:
    return "unknown" if share is None else form.format(100 * share)


def _wrapped(text: str) -> str:
    return textwrap.fill(text, min(shutil.get_terminal_size().columns, 100))
