"""What a text model says of some posts."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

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
