"""What a model can start from: another classifier's judgement, and written guidelines."""

from typing import Protocol, TypeAlias

from fopu._base.arrays import Floats, State
from fopu._text.bases.column import BaseScores as BaseScores
from fopu._text.bases.hub import HubClassifier as HubClassifier


class TextBase(Protocol):
    """A base that reads the posts itself, and is no Transformer."""

    name: str
    labels: tuple[str, ...]  # the kinds of abuse that it tells apart, if there are several

    def log_odds(self, blinded: list[str], written: list[str]) -> Floats:
        """A column for abuse of any kind, then one for each label. It flags above 0.

        The posts are given without the names of groups, and with them.
        """

    def state(self) -> State:
        """JSON values and arrays, with the base's `kind`."""


Base: TypeAlias = TextBase | BaseScores | HubClassifier
