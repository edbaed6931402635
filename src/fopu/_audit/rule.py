"""When a gap is shown to be there, and when it is shown to be small. Both take arrays too."""

from dataclasses import dataclass
from statistics import NormalDist
from typing import Any

from fopu._audit.results import Estimate, Question
from fopu._base.errors import FopuError

# The rate behind each question.
RATES: dict[Question, str] = {"false_flags": "fpr", "missed_abuse": "tpr"}

TOLERANCE = 0.05
Z_95 = NormalDist().inv_cdf(0.975)
# With this many labels, rates can be measured even where reports are missing or misleading.
ENOUGH_LABELS = 30


@dataclass(frozen=True)
class Terms:
    """What the user sets for an audit, whatever the posts."""

    report_rate: float | None = None
    tolerance: float = TOLERANCE
    seed: int = 0

    def __post_init__(self) -> None:
        if (rate := self.report_rate) is not None and not 0 < rate <= 1:
            raise FopuError(f"The report rate is a share above 0 and at most 1, not {rate}.")
        if not 0 <= self.tolerance < 1:
            raise FopuError(f"The tolerance is a share from 0 to below 1, not {self.tolerance}.")
        if self.seed < 0:
            raise FopuError(f"The seed cannot be negative, and is {self.seed}.")


DEFAULT_TERMS = Terms()


def z_among(groups: int) -> float:
    """Standard errors that cover both gaps of every group at once (Bonferroni)."""
    return NormalDist().inv_cdf(1 - 0.025 / (2 * groups))


def is_beyond(gap: Any, lowest_size: Any, tolerance: float) -> Any:
    """Estimated beyond the tolerance, and clearly not zero in new posts."""
    return (abs(gap) > tolerance) & (lowest_size > 0)


def is_within(largest_here: Any, largest_in_new_posts: Any, tolerance: float) -> Any:
    """Within the tolerance in the audited posts, and clearly under twice that in new ones.

    This mirrors `is_beyond`: each leaves one tolerance of room for sampling error.
    """
    return (largest_here <= tolerance) & (largest_in_new_posts <= 2 * tolerance)


def is_gap(verdict_range: Estimate, tolerance: float) -> bool:
    gap, low, high = verdict_range.values() or (0, 0, 0)
    return bool(is_beyond(gap, max(low, -high), tolerance))


def largest(gap: Estimate) -> float:
    """The largest size that a gap's range allows."""
    _, low, high = gap.values() or (0, -1, 1)
    return max(-low, high)
