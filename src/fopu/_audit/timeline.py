"""Flags and reports by day, week, month or year, and the times when the model broke."""

from collections.abc import Iterator
from datetime import date

import numpy as np
from numpy.typing import NDArray

from fopu._audit import dates, words
from fopu._audit.breaks import Stretch, broken_stretches
from fopu._audit.counts import Histogram
from fopu._audit.results import Break, Period
from fopu._audit.signs import Shares
from fopu._base.arrays import Floats
from fopu._core.evidence.table import FATES
from fopu._core.findings.summary import Notice

_MOST_PERIODS = {"day": 30, "week": 30, "month": 120, "year": np.inf}
_TAIL = 0.02  # the share of the posts at each end whose dates may be strays
_LEAST_REACH = 31  # days
_REWRITE = "Write them like 2024-01-31"
_NAMES = {
    "day": "{0.day} {0:%B %Y}",
    "week": "the week of {0.day} {0:%B %Y}",
    "month": "{:%B %Y}",
    "year": "{:%Y}",
}
_FINDINGS = {
    "missing": "The model stopped catching abuse {when}: it flagged {share}% of the reported posts",
    "astray": "The model broke {when}, unless the reports then were false: it flagged {share}% of "
    "the reported posts",
    "silent": "The model fell silent {when}: it flagged {share}% of all posts",
    "flooding": "The model flagged far too much {when}: {share}% of all posts",
}


class Timeline:
    def __init__(self, everyone: Histogram) -> None:
        self._posts = {code: int(cells.sum()) for code, cells in everyone.days.items()}
        self._days = dates.resolved(self._posts)
        codes = sorted(self._days, key=self._days.__getitem__)
        days = np.array([self._days[code] for code in codes], np.int64)
        usual = _among_the_rest(days, [self._posts[code] for code in codes])
        self._unit, starts = _period_starts(days[usual].astype("datetime64[D]"))
        self._starts = dict(zip(np.array(codes)[usual].tolist(), map(str, starts), strict=True))
        totals = self._totals(everyone)
        stretches = broken_stretches(np.reshape([*totals.values()], (-1, 2, FATES)))
        self.breaks = [self._described(each, list(totals)) for each in stretches]

    def periods(self, histogram: Histogram) -> list[Period]:
        return [
            Period(start, int(cells.sum()), *(share.estimate() for share in Shares.of(cells)))
            for start, cells in self._totals(histogram).items()
        ]

    def notices(self) -> Iterator[Notice]:
        for each in self.breaks:
            advice = "The other figures mix those posts with the rest, so audit them apart."
            yield Notice("break", f"{each.finding} {advice}")
        left_out = self._posts.keys() - self._starts.keys()
        strays, unread = left_out & self._days.keys(), left_out - self._days.keys()
        example = np.datetime64(min(map(self._days.__getitem__, strays), default=0), "D")
        troubles = {
            f"lie far from all the others, such as {example}. Correct them": strays,
            f"could have the day or the month first. {_REWRITE}": unread - {dates.UNREADABLE},
            f"cannot be read. {_REWRITE}": unread & {dates.UNREADABLE},
        }
        for trouble, codes in troubles.items():
            if posts := sum(self._posts[code] for code in codes):
                message = f"Posts left out of the timeline: {posts:,}. Their dates {trouble}."
                yield Notice("dates", message)

    def _totals(self, histogram: Histogram) -> dict[str, Floats]:
        totals = {start: np.zeros((2, FATES)) for start in self._starts.values()}
        for code, start in self._starts.items():
            totals[start] += histogram.days.get(code, 0)
        return totals

    def _described(self, stretch: Stretch, starts: list[str]) -> Break:
        first, last = starts[stretch.first], starts[stretch.last]
        since, until = (_NAMES[self._unit].format(date.fromisoformat(it)) for it in (first, last))
        if first == last:
            when = f"{'on' if self._unit == 'day' else 'in'} {since}"
        else:
            when = f"from {since} " + ("on" if last == starts[-1] else f"to {until}")
        inside, outside = (words.percent(it.rate) for it in (stretch.inside, stretch.outside))
        finding = _FINDINGS[stretch.kind].format(when=when, share=inside)
        return Break(first, last, stretch.kind, f"{finding}, against {outside}% at other times.")


def _among_the_rest(days: NDArray[np.int64], posts: list[int]) -> NDArray[np.bool_]:
    """Which days are not strays: dates far from all others, such as 1970 for a missing one."""
    if not len(days):
        return np.zeros(0, bool)
    first, last = days[np.searchsorted(np.cumsum(posts) / sum(posts), [_TAIL, 1 - _TAIL])]
    reach = max(2 * (last - first), _LEAST_REACH)
    return np.asarray((days >= first - reach) & (days <= last + reach))


def _period_starts(days: NDArray[np.datetime64]) -> tuple[str, NDArray[np.datetime64]]:
    """The finest unit that makes a readable number of periods, and the start of each day's."""
    weeks = np.busday_offset(days, 0, roll="backward", weekmask="Mon")
    months, years = (days.astype(f"datetime64[{unit}]").astype("datetime64[D]") for unit in "MY")
    units = zip(_MOST_PERIODS, (days, weeks, months, years), strict=True)
    return next((unit, it) for unit, it in units if len(np.unique(it)) <= _MOST_PERIODS[unit])
