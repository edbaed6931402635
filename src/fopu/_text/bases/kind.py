"""What a model asks of its base."""

from typing import Protocol, TypeAlias

import numpy as np

from fopu._base.arrays import Floats, State
from fopu._text.bases.column import BaseScores, logit


class TextBase(Protocol):
    """A base that reads the posts itself."""

    @property
    def name(self) -> str: ...

    @property
    def labels(self) -> tuple[str, ...]:
        """The kinds of abuse that it tells apart, if there are several."""

    def log_odds(self, texts: list[str]) -> Floats:
        """A column for abuse of any kind, then one for each label. It flags above 0."""

    def state(self) -> State:
        """JSON values and arrays, with the base's `kind`."""


Base: TypeAlias = TextBase | BaseScores


def log_odds_of(probabilities: Floats, *, exclusive: bool = False) -> Floats:
    """From a column for each label. Unless they are `exclusive`, the worst one counts."""
    any_kind = probabilities.sum(axis=1) if exclusive else probabilities.max(axis=1)
    several = probabilities.shape[1] > 1
    return logit(np.column_stack([any_kind, probabilities]) if several else any_kind[:, None])
