"""Whether reports come with their posts or after them, which decides how they are learned."""

from typing import NamedTuple

# Late news is "in bulk" or "mostly late" above these shares of the reports in the tally.
_BULK, _MOSTLY = 0.15, 0.75
_FEW_LATE_REPORTS = 100


class Lateness(NamedTuple):
    reports: float  # in the tally
    late: float  # how many of those came late
    news: int  # items of late news since the last new post

    @property
    def is_rare(self) -> bool:
        return self.late < _BULK * self.reports

    @property
    def is_usual(self) -> bool:
        """Whether most reports come late, not counting the news since the last post."""
        return self.reports - self.late < max(self.late - self.news, 1)

    @property
    def in_bulk(self) -> bool:
        return self.news > _BULK * self.reports

    @property
    def mostly_late(self) -> bool:
        """Whether the news since the last post far outweighs the reports that came on time."""
        return min(self.news, self.late) > max(_MOSTLY * self.reports, _FEW_LATE_REPORTS)

    @property
    def room_for_reports(self) -> float:
        """How many more late reports would make them `mostly_late`."""
        earlier = self.reports - min(self.news, self.late)
        return max(earlier * _MOSTLY / (1 - _MOSTLY), _FEW_LATE_REPORTS) - self.news
