"""The model that is being served. It never learns: a new version replaces it whole."""

import asyncio
import time
from collections.abc import Sequence
from typing import NamedTuple

from fopu._models.moderator import Moderator

# Up to about a millisecond of work is cheaper done in place than handed to a thread.
_QUICK_SECONDS = 0.002
_QUICK_CHARACTERS = 8_000
_SAMPLE = ["A short text, to load the kernels before the first caller has to wait for them."]


class Scored(NamedTuple):
    score: float
    flagged: bool
    groups: list[str]


class Scorer:
    def __init__(self, version: int, model: Moderator) -> None:
        self.version, self.model = version, model
        self._score(_SAMPLE)
        self._quick = min(self._cost() for _ in range(3)) < _QUICK_SECONDS

    async def score(self, texts: Sequence[str]) -> list[Scored]:
        if self._quick and len(texts) <= 20 and sum(map(len, texts)) <= _QUICK_CHARACTERS:
            return self._score(texts)
        return await asyncio.to_thread(self._score, texts)

    def _score(self, texts: Sequence[str]) -> list[Scored]:
        found = self.model.assess(list(texts))
        rows = zip(found.score.tolist(), found.flagged.tolist(), found.groups.tolist(), strict=True)
        return [
            Scored(
                score, flagged, [n for n, m in zip(found.group_names, members, strict=True) if m]
            )
            for score, flagged, members in rows
        ]

    def _cost(self) -> float:
        began = time.process_time()
        self._score(_SAMPLE)
        return time.process_time() - began
