"""Text in, scores out: an encoder, groups and a learner, saved as one file."""

import os
from typing import Any, NamedTuple, Self

import numpy as np

from fopu import _modelfile
from fopu._arrays import Bools, Floats, State, sigmoid
from fopu._encoders import encoder_parts
from fopu._engine import Engine, Settings, fairness_settings
from fopu._groups import Lexicon, Membership
from fopu._learners import learner_settings
from fopu._reader import Encoded, Reader, text_keys
from fopu._summary import Summary
from fopu._text import Texts, tokenize


class Assessment(NamedTuple):
    score: Floats
    flagged: Bools
    groups: Bools
    group_names: tuple[str, ...]


class WordEffect(NamedTuple):
    word: str
    start: int
    end: int
    effect: float


class Moderator:
    def __init__(self, *, encoder="hashed", learner="linear", risk="likelihood", loss=None, fairness="eod", lexicon="identity", report_rate=None, prior=None, threshold="f1", identity_blind=False, round_size=None, seed=0) -> None:
        if lexicon is not None and not isinstance(lexicon, Lexicon):
            lexicon = Lexicon.identity() if lexicon == "identity" else Lexicon.read(lexicon)
        self._reader = Reader(encoder_parts(encoder), lexicon, identity_blind)
        settings = Settings(learner_settings(learner), risk, loss or "double_hinge", fairness_settings(fairness), "reports", report_rate, prior, threshold, round_size, seed)
        self._engine = Engine(self._reader.width, settings, lexicon.names if lexicon else ())
        self._keys = np.zeros(0, np.uint64)

    @property
    def lexicon(self) -> Lexicon | None:
        return self._reader.lexicon

    def learn(self, texts, reported, *, groups=None, verdicts=None, review_chances=None, passes=1) -> Self:
        texts = Texts.of(texts)
        self._reader.fit(texts) if self._reader.needs_fit else None
        encoded = self._reader.read(texts)
        for n in range(passes):
            self._learn_encoded(encoded, reported, groups=groups, verdicts=verdicts, review_chances=review_chances, first_pass=n == 0)
        return self

    def _learn_encoded(self, encoded: Encoded, reported, *, groups=None, verdicts=None, review_chances=None, first_pass=True) -> None:
        members = encoded.mentions + Membership.of_columns(groups, len(encoded))
        self._engine.learn(encoded.features, reported, members, verdicts=verdicts, review_chances=review_chances, first_pass=first_pass)
        self._keys = np.concatenate([self._keys, encoded.keys])[-(1 << 18) :]

    def correct(self, texts, *, reported=True, verdicts=None, groups=None) -> int:
        return 0

    def _has_learned(self, texts) -> Bools:
        return np.isin(text_keys(Texts.of(texts)), self._keys)

    def score(self, texts):
        score = self.assess(texts).score
        return float(score[0]) if isinstance(texts, str) else score

    def flag(self, texts):
        flagged = self.assess(texts).flagged
        return bool(flagged[0]) if isinstance(texts, str) else flagged

    def assess(self, texts) -> Assessment:
        return self._assess_encoded(self._reader.read(texts))

    def _assess_encoded(self, encoded: Encoded) -> Assessment:
        scores, members = self._engine.scores(encoded.features), encoded.mentions.members
        return Assessment(sigmoid(self._engine.log_odds(scores, members)), self._engine.flags(scores, members), members, encoded.mentions.names)

    def explain(self, text: str) -> list[WordEffect]:
        spans = tokenize(Texts.of(text)).spans.tolist()[:300]
        odds = self._engine.log_odds(self._engine.scores(self._reader.read([text] + [text[:a] + text[b:] for a, b in spans]).features))
        return [WordEffect(text[a:b], a, b, float(odds[0] - o)) for (a, b), o in zip(spans, odds[1:])]

    def summary(self) -> Summary:
        return self._engine.summary()

    def save(self, path: str | os.PathLike[str]) -> None:
        _modelfile.save(path, self._state())

    def _state(self) -> State:
        return {"kind": "moderator", "reader": self._reader.state(), "engine": self._engine.state(), "keys": self._keys}

    @classmethod
    def _restore(cls, state: State) -> Self:
        moderator = cls.__new__(cls)
        moderator._reader, moderator._engine, moderator._keys = Reader.restore(state["reader"]), Engine.restore(state["engine"]), state["keys"].copy()
        return moderator
