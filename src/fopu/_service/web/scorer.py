"""The model that is being served. It never learns: a new version replaces it whole."""

import asyncio
import copy
import math
import time
from collections.abc import Sequence
from itertools import compress
from typing import Any, NamedTuple

from fopu._core.findings.summary import Notice
from fopu._models.moderator import Moderator
from fopu._models.policy import (
    Cause,
    Decisions,
    Outcome,
    Policy,
    Precedent,
    Precedents,
    TermLists,
    fingerprints,
)
from fopu._models.views import decisions, parts_of, policy_of, under, unmet_targets
from fopu._service.storage.quotes import StoredPosts
from fopu._service.web.backlog import Backlog, work_of

# Up to about a millisecond of work is cheaper done in place than handed to a thread.
_QUICK_SECONDS = 0.002
_QUICK_CHARACTERS = 8_000
_SAMPLE = ["A short text, to load the kernels before the first caller has to wait for them."]


class Scored(NamedTuple):
    score: float
    flagged: bool
    groups: list[str]
    outcome: Outcome
    cause: Cause
    detail: str | None
    model_score: float
    quote_score: float | None
    reasons: dict[str, dict[str, Any]]  # each one's `score` and `flagged`


class Scorer:
    def __init__(self, version: int, model: Moderator, backlog: Backlog) -> None:
        self.version, self.model = version, model
        self.unmet_targets: list[Notice] = []
        example = Precedents().amended([Precedent("", True, *fingerprints(_SAMPLE))])
        under(model, Policy(terms=TermLists(["text"]), precedents=example)).decide(_SAMPLE)
        self.ready, self.backlog = model.ready, backlog
        slow = parts_of(model)[0].asks_a_network
        self._quick = not slow and min(self._cost() for _ in range(3)) < _QUICK_SECONDS

    def under(self, policy: Policy) -> "Scorer":
        """The same version, with other thresholds and rules."""
        scorer = copy.copy(self)
        scorer.model = under(self.model, policy)
        _ = scorer.model.thresholds  # worked out now, so that no caller has to wait for it
        if policy.thresholds != policy_of(self.model).thresholds:
            scorer.unmet_targets = unmet_targets(scorer.model)
        return scorer

    async def score(self, texts: Sequence[str], stored: StoredPosts) -> list[Scored]:
        if self._quick and len(texts) <= 20 and sum(map(len, texts)) <= _QUICK_CHARACTERS:
            results = self._score(texts)
        else:
            results = await self.backlog.run(lambda: self._score(texts), work_of(texts))
        # Only an abusive quote that the request itself does not explain waits for the database.
        if doubted := [row for row, each in enumerate(results) if each.cause == "quote"]:
            again = await asyncio.to_thread(
                decisions,
                self.model,
                [texts[row] for row in doubted],
                lambda _, quote: stored.unwritten(quote),
            )
            for row, result in zip(doubted, _results(again), strict=True):
                results[row] = result
        return results

    def _score(self, texts: Sequence[str]) -> list[Scored]:
        return _results(self.model.decide(list(texts)))

    def _cost(self) -> float:
        began = time.thread_time()
        self._score(_SAMPLE)
        return time.thread_time() - began


def _results(decided: Decisions) -> list[Scored]:
    found = decided.assessment
    return [
        Scored(
            score=float(decided.score[row]),
            flagged=bool(decided.flagged[row]),
            groups=list(compress(found.group_names, found.groups[row].tolist())),
            outcome=decided.outcome[row],
            cause=decided.cause[row],
            detail=decided.detail[row],
            model_score=float(found.score[row]),
            quote_score=None if math.isnan(quote) else quote,
            reasons={
                name: {"score": float(own.score[row]), "flagged": bool(own.flagged[row])}
                for name, own in decided.reasons.items()
            },
        )
        for row, quote in enumerate(found.quote_score.tolist())
    ]
