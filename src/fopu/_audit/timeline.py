"""Flags and reports by day, week, month or year."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from fopu._audit import dates, estimates
from fopu._audit.counts import Histogram
from fopu._audit.results import Period
from fopu._core.decision.summary import Notice
from fopu._core.evidence.table import FATES, HIDDEN, REPORTED

_MOST_PERIODS = 30
_TAIL = 0.02  # the share of the posts at each end whose dates may be strays
_LEAST_REACH = 31  # days


class Timeline:
    def __init__(self, everyone: Histogram) -> None:
        self._posts = {code: int(cells.sum()) for code, cells in everyone.days.items()}
        self._days = dates.resolved(self._posts)
        codes = sorted(self._days, key=self._days.__getitem__)
        days = np.array([self._days[code] for code in codes], np.int64)
        usual = _among_the_rest(days, [self._posts[code] for code in codes])
        starts = _period_starts(days[usual].astype("datetime64[D]"))
        self._starts = dict(zip(np.array(codes)[usual].tolist(), map(str, starts), strict=True))

    def periods(self, histogram: Histogram) -> list[Period]:
        totals = {start: np.zeros((2, FATES)) for start in self._starts.values()}
        for code, start in self._starts.items():
            totals[start] += histogram.days.get(code, 0)
        return [
            Period(
                start,
                int(cells.sum()),
                estimates.of_share(float(cells[1].sum()), float(cells.sum())),
                estimates.of_share(float(cells[:, REPORTED].sum()), float(cells[:, :HIDDEN].sum())),
            )
            for start, cells in totals.items()
        ]

    def notices(self) -> Iterator[Notice]:
        left_out: dict[str, list[int]] = {}
        for code in sorted(self._posts.keys() - self._starts.keys()):
            left_out.setdefault(self._trouble(code), []).append(code)
        for trouble, codes in left_out.items():
            posts = sum(self._posts[code] for code in codes)
            if codes[0] in self._days:
                trouble += f", such as {np.datetime64(self._days[codes[0]], 'D')}"
            yield Notice("dates", f"Posts left out of the timeline: {posts:,}. {trouble}.")

    def _trouble(self, code: int) -> str:
        if code in self._days:
            return "Their dates lie far from all the others"
        if code > dates.UNREADABLE:
            return "Their dates could have the day or the month first. Write them year first"
        return "Their dates are not written like 2024-01-31, 31.01.2024 or 01/31/2024"


def _among_the_rest(days: NDArray[np.int64], posts: list[int]) -> NDArray[np.bool_]:
    """Which days are not strays: dates far from all others, such as 1970 for a missing one."""
    if not len(days):
        return np.zeros(0, bool)
    first, last = days[np.searchsorted(np.cumsum(posts) / sum(posts), [_TAIL, 1 - _TAIL])]
    reach = max(2 * (last - first), _LEAST_REACH)
    return np.asarray((days >= first - reach) & (days <= last + reach))


def _period_starts(days: NDArray[np.datetime64]) -> NDArray[np.datetime64]:
    """By the finest unit that makes a readable number of periods."""
    weeks = np.busday_offset(days, 0, roll="backward", weekmask="Mon")
    months, years = (days.astype(f"datetime64[{unit}]").astype("datetime64[D]") for unit in "MY")
    return next((it for it in (days, weeks, months) if len(np.unique(it)) <= _MOST_PERIODS), years)
