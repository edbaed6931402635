"""How fast old records lose their weight.

A held-out score goes out of date as the model learns, and it learns from reports. So the clock
counts reports, not posts: in a quiet community nothing fades.
"""

from dataclasses import dataclass

import numpy as np

from fopu._base.arrays import Bools, Floats

# The half-life is half of the reports so far, as if there had been a few more, up to a limit.
_HEAD_START, _LONGEST_HALF_LIFE = 10, 4000
# Late reports make old scores stale at once, but only new posts can take their place.
_FEWEST_POSTS_TO_HALVE = 500
STALE = 2.5  # by then the model has had over three times the reports that its records show


@dataclass
class Clock:
    """The time, in halvings: a record stamped `t` weighs `2 ** (t - now)`."""

    now: float = 0.0
    posts: int = 0
    reports: int = 0  # since the `origin`
    origin: float = 0.0
    slack: float = 0.0  # `now`, less the most that the posts so far could have moved it
    late: int = 0  # of the `reports`

    @classmethod
    def at(cls, now: float, posts: int, reports: int) -> "Clock":
        """A clock that has kept up with these reports."""
        origin = now - float(cls()._due(np.array(reports)))
        return cls(now, posts, reports, origin, now - posts / _FEWEST_POSTS_TO_HALVE)

    @property
    def staleness(self) -> float:
        """How many halvings late reports have put the model ahead of its newest records."""
        due, on_time = self._due(np.array([self.reports, self.reports - self.late])).tolist()
        return float(due - max(self.now, on_time))

    def stamp(self, reported: Bools) -> Floats:
        """The time of each of the next posts."""
        reports = self.reports + np.cumsum(reported)
        furthest = (self.posts + 1 + np.arange(len(reported))) / _FEWEST_POSTS_TO_HALVE
        slacks = np.minimum(np.minimum.accumulate(self._due(reports) - furthest), self.slack)
        self.posts, self.reports = self.posts + len(reported), int(reports[-1])
        self.slack, self.now = float(slacks[-1]), float(slacks[-1] + furthest[-1])
        return np.asarray(slacks + furthest)

    def note_late(self, reports: int) -> None:
        self.reports, self.late = self.reports + reports, self.late + reports

    def restart(self) -> None:
        """The model is learning anew, so its scores go out of date as fast as at first."""
        self.origin, self.reports, self.late = self.now, 0, 0

    def _due(self, reports: np.ndarray) -> Floats:
        early = np.minimum(reports, 2 * _LONGEST_HALF_LIFE)
        halvings = 2 * np.log1p(early / _HEAD_START) + (reports - early) / _LONGEST_HALF_LIFE
        return np.asarray(self.origin + halvings)
