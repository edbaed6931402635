"""The geometry of the report's charts.

Everything is placed in percent, and labels are ordinary text, so that a chart fits a phone or a
sheet of paper without shrinking its type.
"""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import date
from typing import NamedTuple

from fopu._audit.results import Audit, Estimate, Period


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
    mark: float | None = None  # where on the x axis the audit stands

    @classmethod
    def of(
        cls, title: str, x: Axis, y: Axis, series: Sequence[Series], mark: float | None = None
    ) -> "Chart":
        def points(pairs: Iterable[tuple[float, float]]) -> str:
            return " ".join(f"{x.at(a):g},{100 - y.at(b):g}" for a, b in pairs)

        lines = []
        for each in series:
            known = [(at, values) for at, figure in each if (values := figure.values())]
            lows, highs = ([(at, values[end]) for at, values in known] for end in (1, 2))
            path = points((at, values[0]) for at, values in known)
            lines.append(Line(path, points(lows + highs[::-1])))
        return cls(title, x, y, lines, None if mark is None else x.at(mark))


def extent(figures: Iterable[Estimate]) -> list[float]:
    return [value for figure in figures for value in figure.values() or ()]


def _panels(
    panels: dict[str, list[Series]], x: Axis, signed: bool, marks: dict[str, float | None]
) -> list[Chart]:
    """Small charts on one scale, so that they can be compared."""
    figures = (figure for series in panels.values() for each in series for _, figure in each)
    y = Axis.around(extent(figures), signed)
    return [Chart.of(name, x, y, series, marks.get(name)) for name, series in panels.items()]


def threshold_charts(audits: Sequence[Audit], groups: Sequence[str]) -> dict[str, list[Chart]]:
    """Against the share flagged, which two models have in common whatever their scores' scales."""
    now = float(audits[0].overall["flag_rate"])
    reach = 1.7 * max(now, audits[0].overall["prevalence"].estimate or 0)
    cutoffs = [[each for each in audit.cutoffs if each.flag_rate <= reach] for audit in audits]
    if len(cutoffs[0]) < 3:
        return {}
    x = Axis.around([now, *(each.flag_rate for model in cutoffs for each in model)], steps=5)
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
        if name in cutoffs[0][0].gaps
    }
    return {
        "overall": _panels(overall, x, False, dict.fromkeys(overall, now)),
        "gaps": _panels(gaps, x, True, dict.fromkeys(gaps, now)),
    }


def sensitivity_charts(audit: Audit, groups: Sequence[str]) -> list[Chart]:
    panels: dict[str, list[Series]] = {}
    for name in groups:
        if name in audit.groups and len(assumed := audit.groups[name].sensitivity) > 1:
            panels[name] = [
                [(each.report_rate, _point(each.gaps_if_group_only["fpr"])) for each in assumed],
                [(each.report_rate, _point(each.gaps_if_all_rows["fpr"])) for each in assumed],
            ]
    marks = {name: audit.groups[name].rates["report_rate"].estimate for name in panels}
    return _panels(panels, Axis.around([1], steps=2), True, marks)


def _point(value: float | None) -> Estimate:
    return Estimate(value, value, value)


def time_charts(audit: Audit, groups: Sequence[str]) -> list[Chart]:
    if len(audit.periods) < 2:
        return []
    days = [date.fromisoformat(period.start).toordinal() for period in audit.periods]
    ends = [Tick(0, audit.periods[0].start), Tick(100, audit.periods[-1].start)]

    def series(periods: Sequence[Period]) -> list[Series]:
        return [
            [(day, period.flag_rate) for day, period in zip(days, periods, strict=True)],
            [
                (day, _point(it.reported_share.estimate))
                for day, it in zip(days, periods, strict=True)
            ],
        ]

    panels = {"All posts": series(audit.periods)}
    panels |= {name: series(audit.groups[name].periods) for name in groups if name in audit.groups}
    return _panels(panels, Axis(days[0], days[-1], ends), False, {})
