"""What a text model says of some posts."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from fopu._base.arrays import Bools, Floats


class ReasonScores(NamedTuple):
    score: Floats
    flagged: Bools


@dataclass(frozen=True, slots=True)
class Assessment:
    score: Floats
    flagged: Bools
    groups: Bools  # (text, group): which of the lexicon's groups each text mentions
    group_names: tuple[str, ...]
    quote_score: Floats  # of what each text quotes; NaN where it quotes nothing
    reasons: Mapping[str, ReasonScores]


def joined(parts: Sequence[Assessment]) -> Assessment:
    reasons = {
        name: ReasonScores(
            np.concatenate([part.reasons[name].score for part in parts]),
            np.concatenate([part.reasons[name].flagged for part in parts]),
        )
        for name in parts[0].reasons
    }
    return Assessment(
        np.concatenate([part.score for part in parts]),
        np.concatenate([part.flagged for part in parts]),
        np.concatenate([part.groups for part in parts]),
        parts[0].group_names,
        np.concatenate([part.quote_score for part in parts]),
        reasons,
    )


class WordEffect(NamedTuple):
    word: str
    start: int
    end: int
    effect: float  # how much higher the log-odds are than without this word
