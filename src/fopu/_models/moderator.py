"""Text in, scores out: an encoder, groups and a learner, saved as one file."""

import os
import warnings
from collections.abc import Iterator
from dataclasses import replace
from typing import Any, Literal, NamedTuple, Self, overload

import numpy as np

from fopu._base import modelfile
from fopu._base.arrays import Bools, Floats, State, sigmoid
from fopu._base.errors import FopuError, FopuWarning
from fopu._base.public import public
from fopu._core.engine import Engine
from fopu._core.learners import LearnerSettings, Linear, learner_settings
from fopu._core.membership import Membership
from fopu._core.notices import alarms, doubts
from fopu._core.objective import Fairness
from fopu._core.records import Records
from fopu._core.settings import Settings, fairness_settings
from fopu._core.summarizing import summarize
from fopu._core.summary import Notice, Summary
from fopu._core.tally import Threshold
from fopu._text import Texts, tokenize
from fopu._text.encoders import Hashed, Part, encoder_parts
from fopu._text.lexicon import Lexicon
from fopu._text.reader import Encoded, Reader, Terms

_BATCH_ROWS = 2000
_FEW_REPORTS_FOR_WORDS = 300
_MOST_EXPLAINED_BYTES = 20_000_000


class Assessment(NamedTuple):
    score: Floats
    flagged: Bools
    groups: Bools  # (text, group): which of the lexicon's groups each text mentions
    group_names: tuple[str, ...]


class WordEffect(NamedTuple):
    word: str
    start: int
    end: int
    effect: float  # how much higher the log-odds are than without this word


@public
class Moderator:
    """A fair text classifier that learns online, from reports alone.

    Texts may come as a list, or as a NumPy, pandas, Polars or Arrow column.

    Parameters
    ----------
    encoder
        "hashed", "words" (faster), "minilm", "hashed+minilm", "doc2vec", "tokens", "bert",
        "distilbert", any other Hugging Face name or folder, or an encoder object.
    learner
        "linear", "mlp", "lstm", or a `Linear`, `MLP` or `LSTM`.
    risk, loss
        "likelihood" fits the chance of a report. "upu" and "nnpu" are the paper's, and "pn" takes
        unreported texts as clean. Those three use the loss: "double_hinge", "logistic", "sigmoid"
        or "square".
    fairness
        "eod", "dp", "none", or a `Fairness`.
    lexicon
        The groups that a text can mention: "identity", a `Lexicon`, its file, or None.
    report_rate, prior
        The share of positives that get reported, or the share of texts that are positive, if known.
    threshold
        "mcc" flags the posts that correlate best with reports, which needs no report rate. Or "f1"
        for the best estimated F1, a probability, a `FlagBudget` or a `PrecisionTarget`.
    identity_blind
        Make every term of the lexicon read the same, so that swapping them never changes a score.
    round_size
        Rows for each step. By default one, or with the paper's methods from 10 to 200.
    """

    def __init__(
        self,
        *,
        encoder: str | Part = "hashed",
        learner: str | LearnerSettings = "linear",
        risk: str = "likelihood",
        loss: str = "double_hinge",
        fairness: str | Fairness = "eod",
        lexicon: Literal["identity"] | Lexicon | str | os.PathLike[str] | None = "identity",
        report_rate: float | None = None,
        prior: float | None = None,
        threshold: Threshold = "mcc",
        identity_blind: bool = False,
        round_size: int | None = None,
        seed: int = 0,
    ) -> None:
        settings = Settings(
            learner=learner_settings(learner),
            risk=risk,
            loss=loss,
            fairness=fairness_settings(fairness),
            report_rate=report_rate,
            prior=prior,
            threshold=threshold,
            round_size=round_size,
            seed=seed,
        )
        if lexicon is not None and not isinstance(lexicon, Lexicon):
            lexicon = Lexicon.identity() if lexicon == "identity" else Lexicon.read(lexicon)
        if identity_blind and lexicon is None:
            raise FopuError("An identity-blind model needs a lexicon of the terms to hide.")
        terms: Terms = "in_context" if settings.fairness._adaptive_strength else "plain"
        self._reader = Reader(encoder_parts(encoder), lexicon, "blind" if identity_blind else terms)
        if self._reader.name == "tokens" and isinstance(settings.learner, Linear):
            raise FopuError("The 'tokens' encoder gives sequences: use it with 'lstm' or 'mlp'.")
        visible = lexicon.names if lexicon else ()
        self._engine = Engine(
            self._reader.width, settings, visible, shared_offset=identity_blind, text=True
        )

    @property
    def lexicon(self) -> Lexicon | None:
        return self._reader.lexicon

    def learn(
        self,
        texts: Any,
        reported: Any,
        *,
        ids: Any = None,
        hidden: Any = None,
        groups: Any = None,
        verdicts: Any = None,
        review_chances: Any = None,
        passes: int = 1,
    ) -> Self:
        """Learn from more of the stream, in the order given.

        `ids` let `correct` tell apart posts with the same text. `hidden` is true where a post was
        taken down before people could report it.

        `groups` is a value for each text, or a mapping of such columns; it shapes training, and
        scoring never needs it. `verdicts` are 1 where a moderator found a text positive, 0 where
        clean, and missing elsewhere. `review_chances` are each text's chance of having been drawn
        for its verdict, if it was drawn at random.
        """
        texts = Texts.of(texts)
        if not (isinstance(passes, int) and passes >= 1):
            raise FopuError(f"passes must be 1 or more, not {passes!r}.")
        if reported is None or (np.ndim(reported) != 1 and len(texts) != 1):
            raise FopuError("`reported` needs a value for each text.")
        records = Records.of(
            len(texts),
            reported,
            ids=ids,
            hidden=hidden,
            verdicts=verdicts,
            review_chances=review_chances,
        )
        columns = Membership.of_columns(groups, len(texts))
        if self._reader.needs_fit:
            self._reader.fit(texts)
        known = {(alarm.kind, alarm.group) for alarm in alarms(self._engine)}
        for done in range(passes):
            for part in _batches(len(texts), self._engine.settings.round_size or 1):
                posts = self._reader.read(texts[part]).posts(columns[part])
                self._engine.learn(posts, records[part], first_pass=done == 0)
        for alarm in alarms(self._engine):
            if (alarm.kind, alarm.group) not in known:
                warnings.warn(alarm.message, FopuWarning, stacklevel=2)
        return self

    def correct(
        self,
        texts: Any,
        *,
        reported: Any = True,
        ids: Any = None,
        hidden: Any = None,
        groups: Any = None,
        verdicts: Any = None,
        review_chances: Any = None,
    ) -> int:
        """Take in late news of posts that were learned, and count the items that told something.

        A post is found by its id, if it was learned with one, and otherwise by its text. News that
        the model already has changes nothing. Nor does news of a post that it never learned, or
        learned over 262,144 posts ago. For a post that nobody reported, pass `reported=False`.
        """
        texts = Texts.of(texts)
        news = Records.of(
            len(texts),
            reported,
            ids=ids,
            hidden=hidden,
            verdicts=verdicts,
            review_chances=review_chances,
        )
        return take_news(self, texts, news, Membership.of_columns(groups, len(texts)))

    @overload
    def score(self, texts: str) -> float: ...  # type: ignore[overload-overlap]
    @overload
    def score(self, texts: object) -> Floats: ...
    def score(self, texts: object) -> float | Floats:
        """The probability that each text is positive."""
        self._warn_if_unsure()
        score = self.assess(texts).score
        return float(score[0]) if isinstance(texts, str) else score

    @overload
    def flag(self, texts: str) -> bool: ...  # type: ignore[overload-overlap]
    @overload
    def flag(self, texts: object) -> Bools: ...
    def flag(self, texts: object) -> bool | Bools:
        """Whether each text's score is above the threshold."""
        self._warn_if_unsure()
        flagged = self.assess(texts).flagged
        return bool(flagged[0]) if isinstance(texts, str) else flagged

    def assess(self, texts: Any) -> Assessment:
        """Scores, flags and the groups mentioned, from one reading of the texts."""
        texts = Texts.of(texts)
        if len(texts) <= _BATCH_ROWS:
            return self._assess_encoded(self._reader.read(texts, to_score=True))
        *arrays, names = zip(*(self.assess(texts[at]) for at in _batches(len(texts))), strict=True)
        score, flagged, groups = map(np.concatenate, arrays)
        return Assessment(score, flagged, groups, names[0])

    def explain(self, text: str) -> list[WordEffect]:
        """What each word adds to the log-odds, found by scoring the text without it.

        A repeated word is left out everywhere at once. Of a very long text, the first words are
        explained.
        """
        spans = tokenize(Texts.of(text)).spans.tolist()
        places: dict[str, list[tuple[int, int]]] = {}
        for start, end in spans:
            places.setdefault(text[start:end].casefold(), []).append((start, end))
        words = list(places)[: _MOST_EXPLAINED_BYTES // (20 * len(text) + 1) + 1]
        odds = self._log_odds(
            self._reader.read(
                [text, *(_without(text, places[word]) for word in words)], to_score=True
            )
        )
        effects = dict(zip(words, (odds[0] - odds[1:]).tolist(), strict=True))
        return [
            WordEffect(text[start:end], start, end, effects[word])
            for start, end in spans
            if (word := text[start:end].casefold()) in effects
        ]

    def summary(self) -> Summary:
        """What the model has seen, how well it estimates that it does, and what to look into."""
        summary = summarize(self._engine)
        if isinstance(self._reader.parts[-1], Hashed) and summary.reports < _FEW_REPORTS_FOR_WORDS:
            advice = (
                f"With under {_FEW_REPORTS_FOR_WORDS} reports, words alone teach little. "
                "For English, the encoder 'hashed+minilm' knows what texts mean and learns more."
            )
            return replace(summary, notices=[*summary.notices, Notice("try_minilm", advice)])
        return summary

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write all that scoring and further learning need. `fopu.load` opens it."""
        modelfile.save(path, self._state())

    def __getstate__(self) -> bytes:
        """A pickle holds the model file, so that later releases open it."""
        return modelfile.dumps(self._state())

    def __setstate__(self, content: bytes) -> None:
        vars(self).update(vars(self._restore(modelfile.loads(content, name="The pickle"))))

    def _has_learned(self, texts: Any) -> Bools:
        assert self._engine.ledger
        return self._engine.ledger.holds(Texts.of(texts).keys())

    def _log_odds(self, encoded: Encoded) -> Floats:
        return self._engine.log_odds(encoded.posts())

    def _assess_encoded(self, encoded: Encoded) -> Assessment:
        odds, mentions = self._log_odds(encoded), encoded.mentions
        return Assessment(
            sigmoid(odds), odds > self._engine.threshold, mentions.members, mentions.names
        )

    def _warn_if_unsure(self) -> None:
        for doubt in doubts(self._engine.monitor):
            warnings.warn(doubt.message, FopuWarning, stacklevel=3)

    def _state(self) -> State:
        return {
            "kind": "moderator",
            "reader": self._reader.state(),
            "engine": self._engine.state(),
        }

    @classmethod
    def _restore(cls, state: State) -> Self:
        moderator = cls.__new__(cls)
        moderator._reader = reader = Reader.restore(state["reader"])
        names = list(reader.lexicon.names if reader.lexicon else ())
        if (state["engine"]["width"], state["engine"]["visible_groups"]) != (reader.width, names):
            raise ValueError("its weights are not for its encoder and lexicon")
        # In format 1 the ledger stood beside the engine.
        moderator._engine = Engine.restore({"ledger": state.get("ledger")} | state["engine"])
        if not moderator._engine.ledger:
            raise ValueError("it has no records of its posts")
        return moderator


def parts_of(model: Moderator) -> tuple[Reader, Engine]:
    """For jobs that read texts on other threads or machines than the one that learns."""
    return model._reader, model._engine


def take_news(model: Moderator, texts: Any, news: Records, columns: Membership) -> int:
    """`Moderator.correct`, for records that are checked already."""
    (reader, engine), texts = parts_of(model), Texts.of(texts)
    rows, places = engine.find_news(texts.keys(), news)
    strings, corrected = texts.strings() if len(rows) else [], 0
    for part in _batches(len(rows)):
        posts = reader.read([strings[row] for row in rows[part]]).posts(columns[rows[part]])
        corrected += engine.correct(posts, news[rows[part]], places[part])
    return corrected


def _batches(rows: int, multiple: int = 1) -> Iterator[slice]:
    size = multiple * max(_BATCH_ROWS // multiple, 1)
    return (slice(start, start + size) for start in range(0, rows, size))


def _without(text: str, spans: list[tuple[int, int]]) -> str:
    edges = [0, *(edge for span in spans for edge in span), len(text)]
    return "".join(text[start:end] for start, end in zip(edges[::2], edges[1::2], strict=True))
