"""The geometry of the report's charts.

Everything is placed in percent, and labels are ordinary text, so that a chart fits a phone or a
sheet of paper without shrinking its type.
"""

import math
from collections.abc import Iterable, Mapping, Sequence
from datetime import date
from itertools import pairwise
from typing import NamedTuple, TypeAlias

from fopu._audit.estimates import Estimate
from fopu._audit.results import AuditData, GroupAudit, Period, Question

Series: TypeAlias = Sequence[tuple[float, Estimate]]


class Axis(NamedTuple):
    low: float
    high: float
    ticks: dict[float, str]  # each label by its place

    @classmethod
    def around(cls, shares: Iterable[float], signed: bool = False, steps: int = 4) -> "Axis":
        """Round limits that take in zero and every share."""
        values = [0.0, *shares]
        low, high = min(values), max(*values, 0.01)
        scale = 10 ** math.floor(math.log10((high - low) / steps))
        step = next(m * scale for m in (1, 2, 2.5, 5, 10, 20) if m * scale * steps >= high - low)
        first, last = math.floor(low / step + 1e-9), math.ceil(high / step - 1e-9)
        ticks = {
            100 * (index - first) / (last - first): _label(100 * index * step, signed)
            for index in range(first, last + 1)
        }
        return cls(first * step, last * step, ticks)

    def at(self, value: float) -> float:
        return round(min(max(100 * (value - self.low) / (self.high - self.low), 0), 100), 2)


def _label(points: float, signed: bool) -> str:
    if not signed:
        return f"{points:g}%"
    return f"{points:+g}".replace("-", "\N{MINUS SIGN}") if points else "0"


def _extent(figures: Iterable[Estimate]) -> list[float]:
    return [value for figure in figures for value in figure.values() or ()]


class Panels:
    """Small charts on one scale, so that they can be compared."""

    def __init__(
        self, series: Mapping[str, Sequence[Series]], x: Axis, signed: bool = False
    ) -> None:
        figures = (figure for lines in series.values() for line in lines for _, figure in line)
        self.series, self.x, self.y = series, x, Axis.around(_extent(figures), signed)
        self.marks: dict[str, list[float]] = {}  # where on the x axis each model stands, by title
        self.shaded: list[tuple[float, float]] = []  # stretches of the x axis

    def points(self, line: Series, part: str) -> list[str]:
        """For SVG: the `estimate`, the `low` or the `high` of each figure that is known."""
        known = ((at, getattr(figure, part)) for at, figure in line if figure.values())
        return [f"{self.x.at(at):g},{100 - self.y.at(value):g}" for at, value in known]


def answer_axes(groups: list[GroupAudit], question: Question, tolerance: float) -> dict[str, Axis]:
    """Three steps leave room for the gaps' labels on a phone."""
    answers = [group.answers[question] for group in groups]
    gaps = [-tolerance, tolerance, *_extent(answer.verdict_range for answer in answers)]
    rates = _extent(rate for answer in answers for rate in (answer.rate, answer.elsewhere))
    return {"rates": Axis.around(rates), "gaps": Axis.around(gaps, signed=True, steps=3)}


def threshold_charts(audits: Sequence[AuditData], groups: Sequence[str]) -> list[Panels]:
    """Against the share flagged, which two models have in common whatever their scores' scales."""
    now = [float(audit.overall["flag_rate"]) for audit in audits]
    reach = 1.7 * max(*now, audits[0].overall["prevalence"].estimate or 0)
    cutoffs = [[each for each in audit.cutoffs if each.flag_rate <= reach] for audit in audits]
    if max(map(len, cutoffs)) < 3:
        return []
    x = Axis.around([*now, *(each.flag_rate for model in cutoffs for each in model)], steps=3)
    overall = {
        title: [[(it.flag_rate, it.rates[rate]) for it in model] for model in cutoffs]
        for rate, title in (("tpr", "Abuse caught"), ("precision", "Flags that are right"))
    }
    gaps = {
        name: [
            [(it.flag_rate, it.gaps[name]["fpr"]) for it in model if name in it.gaps]
            for model in cutoffs
        ]
        for name in groups
    }
    charts = [Panels(overall, x), Panels(gaps, x, signed=True)]
    for each in charts:
        each.marks = dict.fromkeys(each.series, now)
    return charts


def sensitivity_charts(audit: AuditData, names: Sequence[str]) -> Panels:
    groups = {name: audit.groups[name] for name in names if name in audit.groups}
    series = {
        name: [
            [
                (it.report_rate, Estimate(*[getattr(it, case)["fpr"]] * 3))
                for it in group.sensitivity
            ]
            for case in ("gaps_if_group_only", "gaps_if_all_rows")
        ]
        for name, group in groups.items()
        if len(group.sensitivity) > 1
    }
    charts = Panels(series, Axis.around([1], steps=2), signed=True)
    charts.marks = {name: [float(groups[name].rates["report_rate"])] for name in series}
    return charts


def time_charts(audits: Sequence[AuditData], groups: Sequence[str]) -> list[Panels]:
    """A line for each model. The share reported comes after their shares flagged."""
    starts = sorted({period.start for audit in audits for period in audit.periods})
    if len(starts) < 2:
        return []
    days = [_day(start) for start in starts]
    x = Axis(days[0], days[-1], {0: starts[0], 100: starts[-1]})

    def lines(models: Sequence[Sequence[Period]], share: str) -> list[Series]:
        return [[(_day(it.start), getattr(it, share)) for it in each] for each in models]

    def flags(models: Sequence[Sequence[Period]]) -> list[Series]:
        return lines(models, "flag_rate") + lines(models[:1], "reported_share")

    everyone = [audit.periods for audit in audits]
    caught = {"Reported posts that are flagged": lines(everyone, "reports_flagged")}
    by_group = {
        name: flags([it.groups[name].periods if name in it.groups else [] for it in audits])
        for name in groups
    }
    panels = {"All posts that are flagged": flags(everyone)}, caught if audits[0].reports else {}
    charts = [Panels(series, x) for series in (*panels, by_group)]
    half = min(after - before for before, after in pairwise(days)) / 2
    breaks = [each for audit in audits for each in audit.breaks]
    for each in charts:
        each.shaded = [(_day(it.first) - half, _day(it.last) + half) for it in breaks]
    return charts


def _day(start: str) -> int:
    return date.fromisoformat(start).toordinal()
