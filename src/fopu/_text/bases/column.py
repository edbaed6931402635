"""A base whose scores come with the posts."""

import math
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Literal, Self

import numpy as np

from fopu._base.arrays import Floats, State
from fopu._base.errors import FopuError
from fopu._base.public import public
from fopu._text.odds import logit

_LEEWAY = 0.5  # how far outside its scale a score may lie, as a share of the scale


@public
@dataclass(frozen=True)
class BaseScores:
    """Scores that you already have, as a model's base. Pass them as `base_scores=`.

    Args:
        name: The column in which `fopu score` and `fopu audit` find them.
        scale: The lowest and the highest score, or "log-odds". The base flags above the middle
            of its scale. By default the first posts that are learned show the scale.
    """

    name: str = "base_score"
    scale: tuple[float, float] | Literal["log-odds"] | None = None
    labels: ClassVar[tuple[str, ...]] = ()

    def __post_init__(self) -> None:
        if self.scale in (None, "log-odds"):
            return
        try:
            low, high = map(float, self.scale or ())
        except (TypeError, ValueError):
            low = high = math.nan
        if not -math.inf < low < high < math.inf:
            raise FopuError(
                f"A base's scale is its lowest and highest score, or 'log-odds'; not {self.scale}."
            )
        object.__setattr__(self, "scale", (low, high))

    def fitted(self, scores: Floats) -> Self:
        """With the scale that these scores seem to be on, unless it has one."""
        if self.scale or not len(scores):
            return self
        low, high = float(scores.min()), float(scores.max())
        if low >= 0 and high <= 1:
            return replace(self, scale=(0.0, 1.0))
        if low < 0 < high and 0.5 < scores.std() < 10:
            return replace(self, scale="log-odds")
        if low == high:
            raise FopuError(f"All scores in {self.name!r} are {low:g}, which shows no scale.")
        round_number = 10.0 ** math.ceil(math.log10(max(high, 1)))  # such as 100 for percentages
        if 0 <= low < round_number / 10 and high > round_number / 2:
            low, high = 0.0, round_number
        return replace(self, scale=(low, high))

    def checked(self, scores: Any, posts: int) -> Floats:
        """A user's scores, one for each post."""
        if scores is None:
            raise FopuError(
                f"This model starts from the scores in {self.name!r}, so it needs one for each "
                "post: a column of that name in a file, or `base_scores=` in Python."
            )
        try:
            column = np.atleast_1d(np.asarray(scores, np.float64))
        except (TypeError, ValueError) as error:
            raise FopuError(f"`base_scores` must hold numbers: {error}.") from error
        if column.shape != (posts,):
            raise FopuError(f"There are {posts} posts, but `base_scores` is {column.shape}.")
        if not np.isfinite(column).all():
            raise FopuError(f"Post {np.isfinite(column).argmin() + 1} has no base score.")
        return column

    def log_odds(self, scores: Floats) -> Floats:
        if self.scale == "log-odds":
            return np.asarray(np.clip(scores, *logit(np.array([0, 1])))[:, None])
        low, high = self.scale or (0, 1)
        shares = (scores - low) / (high - low)
        if len(far := scores[np.abs(shares - 0.5) > 0.5 + _LEEWAY]):
            raise FopuError(
                f"The base score {far[0]:g} is far outside the scale of {self.name!r}, which is "
                f"{low:g} to {high:g}. Give scores on that scale, or train a new model."
            )
        return logit(shares)[:, None]

    def state(self) -> State:
        return {"kind": "scores", "name": self.name, "scale": self.scale}
