"""A category's two thresholds, and the scores that they come to for a given model."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self, TypeAlias

import numpy as np

from fopu._base.arrays import State, sigmoid
from fopu._base.errors import FopuError
from fopu._base.public import public
from fopu._core.aims import FlagBudget, Threshold, check_threshold, restored_threshold
from fopu._core.decision.bins import CENTRES
from fopu._core.engine import Engine

# However few posts there are, a budget never flags the half that looks most harmless.
_MOST_FLAGGED = 0.5


@public
@dataclass(frozen=True)
class ReviewBudget:
    """Send about `per_day` posts to review, of `posts_per_day`. Hidden posts come on top."""

    per_day: float
    posts_per_day: float

    def __post_init__(self) -> None:
        for value in (self.per_day, self.posts_per_day):
            if not (isinstance(value, int | float) and 0 < value < math.inf):
                raise FopuError(f"A review budget takes positive numbers, not {value!r}.")


Aim: TypeAlias = Threshold | ReviewBudget


class Lines(NamedTuple):
    """Posts go to review if they score above the first, and are hidden above the second."""

    review: float
    hide: float | None

    def fixed(self) -> "Thresholds":
        """A line at 1 is one that no post passes, and no threshold may be 1."""
        review = min(self.review, math.nextafter(1, 0))
        return Thresholds(review, None if self.hide == 1 else self.hide)


@dataclass(frozen=True)
class Thresholds:
    review: Aim | None = None  # None keeps the threshold that the model was trained with
    hide: Threshold | None = None  # None hides nothing

    def __post_init__(self) -> None:
        if isinstance(self.hide, ReviewBudget):
            raise FopuError("A budget of reviews cannot say what to hide.")
        for aim in (self.review, self.hide):
            if aim is not None and not isinstance(aim, ReviewBudget):
                check_threshold(aim)

    def shared_by(self, categories: int) -> Self:
        """The thresholds for one of several categories, which split any budget evenly."""

        def part(aim: Any) -> Any:
            if isinstance(aim, ReviewBudget):
                return replace(aim, per_day=aim.per_day / categories)
            return FlagBudget(aim.share / categories) if isinstance(aim, FlagBudget) else aim

        return type(self)(part(self.review), part(self.hide))

    def lines(self, engine: Engine) -> Lines:
        def line(aim: Threshold) -> float:
            if isinstance(aim, float):
                return aim
            return float(sigmoid(engine.decision.calibrated(np.array(engine.cut_for(aim)))))

        aim, hide = self.review, None if self.hide is None else line(self.hide)
        if isinstance(aim, ReviewBudget):
            share = aim.per_day / aim.posts_per_day
            if isinstance(self.hide, FlagBudget):
                share += self.hide.share
            elif hide is not None:
                posts = engine.tally().posts.sum(-1)
                hidden = engine.decision.estimates.overall.positive(CENTRES) > hide
                share += float(posts[hidden].sum() / max(posts.sum(), 1))
            aim = FlagBudget(min(share, _MOST_FLAGGED))
        review = float(sigmoid(np.array(engine.threshold))) if aim is None else line(aim)
        # Only what is flagged is ever hidden.
        return Lines(review, None if hide is None else max(hide, review))

    @classmethod
    def restore(cls, state: State) -> Self:
        def restored(saved: Any) -> Any:
            is_budget = isinstance(saved, dict) and "per_day" in saved
            return ReviewBudget(**saved) if is_budget else restored_threshold(saved)

        return cls(restored(state["review"]), restored(state["hide"]))


def overlaid(
    asked: Mapping[str | None, Thresholds], held: Mapping[str | None, Thresholds]
) -> dict[str | None, Thresholds]:
    """The `asked` thresholds, with what they leave unsaid taken from those in force."""
    merged: dict[str | None, Thresholds] = {}
    for reason in sorted(asked, key=bool):  # those for all reasons first
        own = asked[reason]
        old = held.get(reason) or merged.get(None) or held.get(None, Thresholds())
        merged[reason] = Thresholds(own.review or old.review, own.hide or old.hide)
    return merged
