"""Text in, scores out: an encoder, groups and a learner, saved as one file."""

import os
import warnings
from dataclasses import replace
from typing import Any, Literal, NamedTuple, Self, overload

import numpy as np

from fopu._base import modelfile
from fopu._base.arrays import Bools, Floats, State, sigmoid
from fopu._base.errors import FopuError, FopuWarning
from fopu._base.public import public
from fopu._core.engine import Engine
from fopu._core.feedback import Feedback
from fopu._core.findings import DOUBTS, alarms
from fopu._core.learners import LearnerSettings, Linear, learner_settings
from fopu._core.membership import Membership
from fopu._core.objective import Fairness
from fopu._core.settings import Settings, fairness_settings
from fopu._core.summary import Notice, Summary
from fopu._core.tally import Threshold
from fopu._models.ledger import Ledger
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
        "f1", a probability, a `FlagBudget` or a `PrecisionTarget`.
    identity_blind
        Make every term of the lexicon read the same, so that swapping them never changes a score.
    round_size
        Rows for each step. By default it grows from 10 to 200.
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
        threshold: Threshold = "f1",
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
        self._engine = Engine(self._reader.width, settings, visible, shared_offset=identity_blind)
        self._ledger = Ledger()

    @property
    def lexicon(self) -> Lexicon | None:
        return self._reader.lexicon

    def learn(
        self,
        texts: Any,
        reported: Any,
        *,
        groups: Any = None,
        verdicts: Any = None,
        review_chances: Any = None,
        passes: int = 1,
    ) -> Self:
        """Learn from more of the stream, in the order given.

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
        said = Feedback.of(len(texts), reported, verdicts, review_chances)
        columns = Membership.of_columns(groups, len(texts))
        if self._reader.needs_fit:
            self._reader.fit(texts)
        known = {(alarm.kind, alarm.group) for alarm in alarms(self._engine.monitor)}
        for done in range(passes):
            for part in self._engine.batches(len(texts), _BATCH_ROWS):
                self._learn(self._reader.read(texts[part]), said[part], columns[part], done == 0)
        for alarm in alarms(self._engine.monitor):
            if (alarm.kind, alarm.group) not in known:
                warnings.warn(alarm.message, FopuWarning, stacklevel=2)
        return self

    def correct(
        self, texts: Any, *, reported: Any = True, verdicts: Any = None, groups: Any = None
    ) -> int:
        """Take in late reports or verdicts on texts that were learned, and count those that did.

        News that the model already has changes nothing. Nor does news of a text that it never
        learned, or learned over 262,144 rows ago.
        """
        texts = Texts.of(texts)
        news = Feedback.of(len(texts), reported, verdicts)
        columns, corrected = Membership.of_columns(groups, len(texts)), 0
        for start in range(0, len(texts), _BATCH_ROWS):
            part = slice(start, start + _BATCH_ROWS)
            corrected += self._correct(texts[part], news[part], columns[part])
        return corrected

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
        batches = (texts[at : at + _BATCH_ROWS] for at in range(0, len(texts), _BATCH_ROWS))
        *arrays, names = zip(*map(self.assess, batches), strict=True)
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
        summary = self._engine.summary()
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

    def _learn_encoded(
        self,
        encoded: Encoded,
        reported: Any,
        *,
        groups: Any = None,
        verdicts: Any = None,
        review_chances: Any = None,
        first_pass: bool = True,
    ) -> None:
        said = Feedback.of(len(encoded), reported, verdicts, review_chances)
        self._learn(encoded, said, Membership.of_columns(groups, len(encoded)), first_pass)

    def _learn(
        self, encoded: Encoded, said: Feedback, columns: Membership, first_pass: bool
    ) -> None:
        groups = encoded.mentions + columns
        counted = self._engine.learn_from(
            encoded.features, said, groups, passages=encoded.passages, first_pass=first_pass
        )
        if first_pass:
            self._ledger.add(encoded.keys, *counted, said)

    def _correct(self, texts: Texts, news: Feedback, columns: Membership) -> int:
        rows, places = self._ledger.find_news(texts.keys(), news)
        if len(rows):
            strings = texts.strings()
            encoded = self._reader.read([strings[row] for row in rows])
            scores, halvings, old = self._ledger.read(places)
            new = old.updated(news[rows])
            members = self._engine.monitor.members(encoded.mentions + columns[rows], len(rows))
            self._engine.relearn(encoded.features, old, new, members)
            self._engine.monitor.recount(scores, halvings, old, new, members)
            self._ledger.amend(places, new)
        return len(rows)

    def _has_learned(self, texts: Any) -> Bools:
        return self._ledger.holds(Texts.of(texts).keys())

    def _log_odds(self, encoded: Encoded) -> Floats:
        scores = self._engine.scores(encoded.features, encoded.passages)
        return self._engine.log_odds(scores, encoded.mentions.members)

    def _assess_encoded(self, encoded: Encoded) -> Assessment:
        odds, mentions = self._log_odds(encoded), encoded.mentions
        return Assessment(
            sigmoid(odds), odds > self._engine.threshold, mentions.members, mentions.names
        )

    def _warn_if_unsure(self) -> None:
        if doubt := self._engine.monitor.current.estimates.doubt:
            warnings.warn(DOUBTS[doubt], FopuWarning, stacklevel=3)

    def _state(self) -> State:
        return {
            "kind": "moderator",
            "reader": self._reader.state(),
            "engine": self._engine.state(),
            "ledger": self._ledger.state(),
        }

    @classmethod
    def _restore(cls, state: State) -> Self:
        moderator = cls.__new__(cls)
        moderator._reader = reader = Reader.restore(state["reader"])
        names = list(reader.lexicon.names if reader.lexicon else ())
        if (state["engine"]["width"], state["engine"]["visible_groups"]) != (reader.width, names):
            raise ValueError("its weights are not for its encoder and lexicon")
        moderator._engine, moderator._ledger = Engine.restore(state["engine"]), Ledger()
        moderator._ledger.restore(state["ledger"])
        return moderator


def _without(text: str, spans: list[tuple[int, int]]) -> str:
    edges = [0, *(edge for span in spans for edge in span), len(text)]
    return "".join(text[start:end] for start, end in zip(edges[::2], edges[1::2], strict=True))
