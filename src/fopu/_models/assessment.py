"""What a text model says of some posts."""

from collections.abc import Mapping, Sequence
from types import MappingProxyType
from typing import NamedTuple, Self

import numpy as np

from fopu._base.arrays import Bools, Floats


class ReasonScores(NamedTuple):
    score: Floats
    flagged: Bools


class _Fields(NamedTuple):
    score: Floats
    flagged: Bools
    groups: Bools  # (text, group): which of the lexicon's groups each text mentions
    group_names: tuple[str, ...]


class Assessment(_Fields):
    """It unpacks into its four fields. The other two attributes go by name only."""

    quote_score: Floats  # of what each text quotes; NaN where it quotes nothing
    reasons: Mapping[str, ReasonScores] = MappingProxyType({})

    def beside(self, quote_score: Floats, reasons: Mapping[str, ReasonScores]) -> Self:
        self.quote_score, self.reasons = quote_score, reasons
        return self


def joined(parts: Sequence[Assessment]) -> Assessment:
    score, flagged, groups = (np.concatenate([part[at] for part in parts]) for at in range(3))
    reasons = {
        name: ReasonScores(
            np.concatenate([part.reasons[name].score for part in parts]),
            np.concatenate([part.reasons[name].flagged for part in parts]),
        )
        for name in parts[0].reasons
    }
    quote_score = np.concatenate([part.quote_score for part in parts])
    return Assessment(score, flagged, groups, parts[0].group_names).beside(quote_score, reasons)


class WordEffect(NamedTuple):
    word: str
    start: int
    end: int
    effect: float  # how much higher the log-odds are than without this word
