"""The geometry of the report's charts.

Everything is placed in percent, and labels are ordinary text, so that a chart fits a phone or a
sheet of paper without shrinking its type.
"""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from datetime import date
from itertools import pairwise
from typing import NamedTuple

from fopu._audit.results import AuditData, Estimate, Period


class Tick(NamedTuple):
    at: float
    label: str


@dataclass(frozen=True)
class Axis:
    low: float
    high: float
    ticks: list[Tick]

    @classmethod
    def around(cls, shares: Iterable[float], signed: bool = False, steps: int = 4) -> "Axis":
        """Round limits that take in zero and every share."""
        values = [0.0, *shares]
        low, high = min(values), max(*values, 0.01)
        scale = 10 ** math.floor(math.log10((high - low) / steps))
        step = next(m * scale for m in (1, 2, 2.5, 5, 10, 20) if m * scale * steps >= high - low)
        first, last = math.floor(low / step + 1e-9), math.ceil(high / step - 1e-9)
        ticks = [
            Tick(100 * (index - first) / (last - first), _label(100 * index * step, signed))
            for index in range(first, last + 1)
        ]
        return cls(first * step, last * step, ticks)

    def at(self, value: float) -> float:
        return round(min(max(100 * (value - self.low) / (self.high - self.low), 0), 100), 2)


def _label(points: float, signed: bool) -> str:
    if not signed:
        return f"{points:g}%"
    return f"{points:+g}".replace("-", "\N{MINUS SIGN}") if points else "0"


Series = Sequence[tuple[float, Estimate]]


class Line(NamedTuple):
    path: str
    band: str


@dataclass(frozen=True)
class Chart:
    title: str
    x: Axis
    y: Axis
    lines: list[Line]
    marks: list[float]  # where on the x axis each model stands
    shaded: Sequence[tuple[float, float]] = ()  # stretches of the x axis

    @classmethod
    def of(
        cls, title: str, x: Axis, y: Axis, series: Sequence[Series], marks: Sequence[float]
    ) -> "Chart":
        def points(pairs: Iterable[tuple[float, float]]) -> str:
            return " ".join(f"{x.at(a):g},{100 - y.at(b):g}" for a, b in pairs)

        lines = []
        for each in series:
            known = [(at, values) for at, figure in each if (values := figure.values())]
            lows, highs = ([(at, values[end]) for at, values in known] for end in (1, 2))
            path = points((at, values[0]) for at, values in known)
            lines.append(Line(path, points(lows + highs[::-1])))
        return cls(title, x, y, lines, list(map(x.at, marks)))


def extent(figures: Iterable[Estimate]) -> list[float]:
    return [value for figure in figures for value in figure.values() or ()]


def _panels(
    panels: dict[str, list[Series]], x: Axis, signed: bool, marks: dict[str, list[float]]
) -> list[Chart]:
    """Small charts on one scale, so that they can be compared."""
    figures = (figure for series in panels.values() for each in series for _, figure in each)
    y = Axis.around(extent(figures), signed)
    return [Chart.of(name, x, y, series, marks.get(name, [])) for name, series in panels.items()]


def threshold_charts(audits: Sequence[AuditData], groups: Sequence[str]) -> dict[str, list[Chart]]:
    """Against the share flagged, which two models have in common whatever their scores' scales."""
    now = [float(audit.overall["flag_rate"]) for audit in audits]
    reach = 1.7 * max(*now, audits[0].overall["prevalence"].estimate or 0)
    cutoffs = [[each for each in audit.cutoffs if each.flag_rate <= reach] for audit in audits]
    if max(map(len, cutoffs)) < 3:
        return {}
    x = Axis.around([*now, *(each.flag_rate for model in cutoffs for each in model)], steps=3)
    overall: dict[str, list[Series]] = {
        title: [[(each.flag_rate, each.rates[rate]) for each in model] for model in cutoffs]
        for rate, title in (("tpr", "Abuse caught"), ("precision", "Flags that are right"))
    }
    gaps: dict[str, list[Series]] = {
        name: [
            [(each.flag_rate, each.gaps[name]["fpr"]) for each in model if name in each.gaps]
            for model in cutoffs
        ]
        for name in groups
    }
    return {
        "overall": _panels(overall, x, False, dict.fromkeys(overall, now)),
        "gaps": _panels(gaps, x, True, dict.fromkeys(gaps, now)),
    }


def sensitivity_charts(audit: AuditData, groups: Sequence[str]) -> list[Chart]:
    panels: dict[str, list[Series]] = {}
    for name in groups:
        if name in audit.groups and len(assumed := audit.groups[name].sensitivity) > 1:
            panels[name] = [
                [(each.report_rate, _point(each.gaps_if_group_only["fpr"])) for each in assumed],
                [(each.report_rate, _point(each.gaps_if_all_rows["fpr"])) for each in assumed],
            ]
    marks = {name: [float(audit.groups[name].rates["report_rate"])] for name in panels}
    return _panels(panels, Axis.around([1], steps=2), True, marks)


def _point(value: float | None) -> Estimate:
    return Estimate(value, value, value)


def time_charts(audits: Sequence[AuditData], groups: Sequence[str]) -> dict[str, list[Chart]]:
    """A line for each model. The share reported comes after their shares flagged."""
    starts = sorted({period.start for audit in audits for period in audit.periods})
    if len(starts) < 2:
        return {}
    days = [_day(start) for start in starts]
    x = Axis(days[0], days[-1], [Tick(0, starts[0]), Tick(100, starts[-1])])
    half = min(after - before for before, after in pairwise(days)) / 2
    shaded = [
        (x.at(_day(each.first) - half), x.at(_day(each.last) + half))
        for audit in audits
        for each in audit.breaks
    ]

    def lines(models: Sequence[Sequence[Period]], share: str) -> list[Series]:
        return [[(_day(it.start), getattr(it, share)) for it in each] for each in models]

    def flags(models: Sequence[Sequence[Period]]) -> list[Series]:
        return lines(models, "flag_rate") + lines(models[:1], "reported_share")

    def charts(panels: dict[str, list[Series]]) -> list[Chart]:
        return [replace(each, shaded=shaded) for each in _panels(panels, x, False, {})]

    everyone = [audit.periods for audit in audits]
    overall = charts({"All posts that are flagged": flags(everyone)})
    if audits[0].reports:
        overall += charts({"Reported posts that are flagged": lines(everyone, "reports_flagged")})
    by_group = {
        name: flags([it.groups[name].periods if name in it.groups else [] for it in audits])
        for name in groups
    }
    return {"overall": overall, "groups": charts(by_group)}


def _day(start: str) -> int:
    return date.fromisoformat(start).toordinal()
