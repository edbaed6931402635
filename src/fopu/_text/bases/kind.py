"""What a model asks of its base."""

from typing import NamedTuple, Protocol

import numpy as np

from fopu._base.arrays import Floats, State, Vectors
from fopu._text.bases.column import logit


class Opinion(NamedTuple):
    log_odds: Floats  # a column for abuse of any kind, then one for each label; it flags above 0
    vectors: Vectors | None = None  # a Transformer's own, which cost nothing more


class TextBase(Protocol):
    """A base that reads the posts itself."""

    @property
    def name(self) -> str: ...

    @property
    def labels(self) -> tuple[str, ...]:
        """The kinds of abuse that it tells apart, if there are several."""

    def opinion(self, blinded: list[str], written: list[str]) -> Opinion:
        """Of some posts, which are given without and with the names of groups."""

    def state(self) -> State:
        """JSON values and arrays, with the base's `kind`."""


def combined(opinions: list[Opinion]) -> Floats:
    """The worst of their log-odds of any abuse, and then those of every label."""
    worst = np.max([each.log_odds[:, 0] for each in opinions], axis=0)
    return np.column_stack([worst, *(each.log_odds[:, 1:] for each in opinions)])


def shares(logits: Floats) -> Floats:
    """The probabilities of labels that exclude one another."""
    raised = np.exp(logits - logits.max(axis=1, keepdims=True))
    return np.asarray(raised / raised.sum(axis=1, keepdims=True))


def log_odds_of(probabilities: Floats, *, exclusive: bool = False) -> Floats:
    """From a column for each label. Unless they are `exclusive`, the worst one counts."""
    any_kind = probabilities.sum(axis=1) if exclusive else probabilities.max(axis=1)
    several = probabilities.shape[1] > 1
    return logit(np.column_stack([any_kind, probabilities]) if several else any_kind[:, None])
