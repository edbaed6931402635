"""What a model has found, in plain data. `None` stands for what could not be measured."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Self

from fopu._base.arrays import State
from fopu._base.notebook import Table, html_of


@dataclass(frozen=True)
class Notice:
    """Something the user should know. `kind` is for programs, `message` for people."""

    kind: str
    message: str
    group: str | None = None


@dataclass(frozen=True)
class GroupSummary:
    """A gap is the group's rate minus that of all other rows."""

    name: str
    rows: int
    reports: int
    report_rate: float | None
    false_report_rate: float | None
    threshold: float
    flag_rate: float | None
    flag_rate_gap: float | None
    tpr_gap: float | None
    fpr_gap: float | None


@dataclass(frozen=True)
class Ranges:
    """The low and the high end of each figure, at 95%."""

    precision: tuple[float, float] | None = None
    recall: tuple[float, float] | None = None
    prevalence: tuple[float, float] | None = None


@dataclass(frozen=True)
class ReporterSummary:
    """An account whose reports count for little."""

    account: str  # a salted hash of its name
    reports: int
    dismissed: int
    weight: float  # of its reports on average, from 0 to 1
    group: str | None  # the group that the harmless posts it reports tend to name


@dataclass(frozen=True)
class Summary:
    """Counts are of all rows learned. Rates are estimates, from recent rows scored unseen."""

    rows: int
    reports: int
    verdicts: int
    report_rate: float | None
    false_report_rate: float | None
    prevalence: float | None
    threshold: float
    flag_rate: float | None
    precision: float | None
    recall: float | None
    f1: float | None
    groups: list[GroupSummary]
    notices: list[Notice]
    hidden: int = 0
    ranges: Ranges = Ranges()
    reviews_needed: int | None = None  # to know precision to within 5 points
    # With a base or fine-tuning: the weight that reports have given each part of the score.
    weights: dict[str, float] = field(default_factory=dict)
    reasons: dict[str, "Summary"] = field(default_factory=dict)
    reporters: list[ReporterSummary] = field(default_factory=list)

    @classmethod
    def restore(cls, state: State) -> Self:
        """From what `dataclasses.asdict` gave."""
        parts: State = {
            "groups": [GroupSummary(**each) for each in state["groups"]],
            "notices": [Notice(**each) for each in state["notices"]],
            "ranges": Ranges(**{name: it and tuple(it) for name, it in state["ranges"].items()}),
            "reasons": {name: cls.restore(each) for name, each in state["reasons"].items()},
            "reporters": [ReporterSummary(**each) for each in state["reporters"]],
        }
        return cls(**state | parts)

    def _repr_html_(self) -> str:
        return _html(self)


def _html(summary: Summary) -> str:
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
