"""When a gap is shown to be there, and when it is shown to be small."""

from dataclasses import dataclass
from typing import Any

from fopu._audit.estimates import Estimate
from fopu._audit.results import Question
from fopu._base.errors import FopuError

# The rate behind each question.
RATES: dict[Question, str] = {"false_flags": "fpr", "missed_abuse": "tpr"}
# With this many labels, rates can be measured even where reports are missing or misleading.
ENOUGH_LABELS = 30


@dataclass(frozen=True)
class Terms:
    """What the user sets for an audit, whatever the posts."""

    report_rate: float | None = None
    tolerance: float = 0.05
    seed: int = 0

    def __post_init__(self) -> None:
        if (rate := self.report_rate) is not None and not 0 < rate <= 1:
            raise FopuError(f"The report rate is a share above 0 and at most 1, not {rate}.")
        if not 0 <= self.tolerance < 1:
            raise FopuError(f"The tolerance is a share from 0 to below 1, not {self.tolerance}.")
        if self.seed < 0:
            raise FopuError(f"The seed cannot be negative, and is {self.seed}.")


def is_beyond(gap: Any, smallest_size: Any, tolerance: float) -> Any:
    """Estimated beyond the tolerance, and clearly not zero in new posts. It takes arrays too."""
    return (abs(gap) > tolerance) & (smallest_size > 0)


def is_within(largest_here: Any, largest_in_new_posts: Any, tolerance: float) -> Any:
    """Within the tolerance in the audited posts, and clearly under twice that in new ones.

    This mirrors `is_beyond`: each leaves one tolerance of room for sampling error.
    """
    return (largest_here <= tolerance) & (largest_in_new_posts <= 2 * tolerance)


def is_gap(verdict_range: Estimate, tolerance: float) -> bool:
    return bool(is_beyond(float(verdict_range), verdict_range.smallest, tolerance))
