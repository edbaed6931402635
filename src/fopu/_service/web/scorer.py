"""The model that is being served. It never learns: a new version replaces it whole."""

import asyncio
import math
import time
from collections.abc import Sequence
from itertools import compress

from pydantic import BaseModel, Field

from fopu._models import policy as rules
from fopu._models.moderator import Moderator
from fopu._models.policy import Cause, Decisions, Outcome, Policy
from fopu._models.views import decisions, parts_of, policy_of, under, unmet_targets
from fopu._service.storage.quotes import StoredPosts
from fopu._service.web.backlog import Backlog, work_of

# Up to about a millisecond of work is cheaper done in place than handed to a thread.
_QUICK_SECONDS, _QUICK_TEXTS, _QUICK_CHARACTERS = 0.002, 20, 8_000
_SAMPLE = ["A short text, to load the kernels before the first caller has to wait for them."]
_MOST_WORDS_EXPLAINED = 500


class ReasonScore(BaseModel):
    score: float
    flagged: bool


class Scored(BaseModel):
    score: float = Field(description="The chance that it breaks the rules. 0 or 1 by a verdict.")
    flagged: bool = Field(description="The outcome is review or hide, and not for a quote alone.")
    groups: list[str] = Field(description="The identity groups that the text mentions.")
    outcome: Outcome = Field(description="What to do, given the thresholds, verdicts and terms.")
    cause: Cause = Field(description="What decided the outcome.")
    detail: str | None = Field(description="The reason, the judged post's id, or the term.")
    model_score: float = Field(description="The score before verdicts and terms.")
    quote_score: float | None = Field(description="That of what the text quotes, if it does.")
    reasons: dict[str, ReasonScore] = Field(description="Empty unless the model has reasons.")


class Word(BaseModel):
    word: str
    start: int = Field(description="Counted in Unicode code points.")
    end: int
    effect: float = Field(description="How much the word raises the log-odds.")


class Scorer:
    def __init__(self, version: int, model: Moderator, policy: Policy) -> None:
        self.version, self.model, self.ready = version, model, model.ready
        example = rules.Precedent("", True, *rules.fingerprints(_SAMPLE))
        judged = rules.Precedents().amended([example])
        under(model, Policy(terms=rules.TermLists(["text"]), precedents=judged)).decide(_SAMPLE)
        slow = parts_of(model)[0].asks_a_network
        self._quick = not slow and min(self._cost() for _ in range(3)) < _QUICK_SECONDS
        self.unmet_targets = unmet_targets(model)
        self.follow(policy)

    def follow(self, policy: Policy) -> None:
        """Go by other thresholds and rules."""
        if policy is not (before := policy_of(self.model)):
            model = under(self.model, policy)
            _ = model.thresholds  # worked out now, so that no caller has to wait for it
            if policy.thresholds != before.thresholds:
                self.unmet_targets = unmet_targets(model)
            self.model = model

    async def score(
        self, texts: Sequence[str], backlog: Backlog, stored: StoredPosts
    ) -> list[Scored]:
        if self._quick and len(texts) <= _QUICK_TEXTS and sum(map(len, texts)) <= _QUICK_CHARACTERS:
            results = self._score(texts)
        else:
            results = await backlog.run(lambda: self._score(texts), work_of(texts))
        # Only an abusive quote that the request itself does not explain waits for the database.
        if doubted := {row: texts[row] for row, it in enumerate(results) if it.cause == "quote"}:
            again = await asyncio.to_thread(
                decisions, self.model, [*doubted.values()], lambda _, it: stored.unwritten(it)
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


def strongest_words(model: Moderator, text: str, reason: str | None) -> list[Word]:
    effects = sorted(model.explain(text, reason), key=lambda each: -abs(each.effect))
    words = [Word(**each._asdict()) for each in effects[:_MOST_WORDS_EXPLAINED]]
    return sorted(words, key=lambda word: word.start)


def _results(decided: Decisions) -> list[Scored]:
    found = decided.assessment
    return [
        Scored(
            score=decided.score[row],
            flagged=decided.flagged[row],
            groups=list(compress(found.group_names, found.groups[row].tolist())),
            outcome=decided.outcome[row],
            cause=decided.cause[row],
            detail=decided.detail[row],
            model_score=found.score[row],
            quote_score=None if math.isnan(quote) else quote,
            reasons={
                name: ReasonScore(score=own.score[row], flagged=own.flagged[row])
                for name, own in decided.reasons.items()
            },
        )
        for row, quote in enumerate(found.quote_score.tolist())
    ]
