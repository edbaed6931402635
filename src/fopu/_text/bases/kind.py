"""What a model asks of its base."""

from typing import NamedTuple, Protocol

import numpy as np

from fopu._base.arrays import Floats, State, Vectors
from fopu._text.bases.column import logit


class Opinion(NamedTuple):
    """A Transformer's, of some posts."""

    log_odds: Floats  # as a `TextBase` gives them
    vectors: Vectors  # its own, which cost nothing more


class TextBase(Protocol):
    """A base that reads the posts itself, and is no Transformer."""

    @property
    def name(self) -> str: ...

    @property
    def labels(self) -> tuple[str, ...]:
        """The kinds of abuse that it tells apart, if there are several."""

    def log_odds(self, blinded: list[str], written: list[str]) -> Floats:
        """A column for abuse of any kind, then one for each label. It flags above 0.

        The posts are given without the names of groups, and with them.
        """

    def state(self) -> State:
        """JSON values and arrays, with the base's `kind`."""


def shares(logits: Floats) -> Floats:
    """The probabilities of labels that exclude one another."""
    raised = np.exp(logits - logits.max(axis=1, keepdims=True))
    return np.asarray(raised / raised.sum(axis=1, keepdims=True))


def log_odds_of(probabilities: Floats, *, exclusive: bool = False) -> Floats:
    """From a column for each label. Unless they are `exclusive`, the worst one counts."""
    any_kind = probabilities.sum(axis=1) if exclusive else probabilities.max(axis=1)
    several = probabilities.shape[1] > 1
    return logit(np.column_stack([any_kind, probabilities]) if several else any_kind[:, None])
