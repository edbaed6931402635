"""Text in, scores out: an encoder, groups and a learner, saved as one file."""

import os
import warnings
from collections.abc import Mapping, Sequence
from copy import deepcopy
from dataclasses import replace
from typing import Any, Self, overload

import numpy as np
from numpy.typing import NDArray

from fopu._base import cells, modelfile
from fopu._base.arrays import Bools, Floats, State
from fopu._base.errors import FopuError, FopuWarning
from fopu._base.public import public
from fopu._core.aims import Threshold
from fopu._core.engine import Engine
from fopu._core.findings.notices import alarms, doubts
from fopu._core.findings.summary import Summary
from fopu._core.learners import LearnerSettings, Linear, learner_settings
from fopu._core.membership import Membership
from fopu._core.objective import OwnLoss
from fopu._core.settings import FairnessChoice, Given, Settings, fairness_settings
from fopu._core.window.records import Records
from fopu._models.assessment import Assessment
from fopu._models.categories import Categories, batches, layout_of
from fopu._models.explaining import WordEffect, word_effects
from fopu._models.older.moderators import upgraded_moderator
from fopu._models.picking import picked
from fopu._models.policy import Decider, Policy
from fopu._models.policy.ruled import Ruled
from fopu._models.reasons import Renaming
from fopu._models.reports import Reports
from fopu._models.starting import NOT_READY, BaseChoice, base_of, with_cure
from fopu._models.storing import ModelBase, packed, unpacked
from fopu._text import Texts
from fopu._text.bases.guidelines import HOW_TO_GIVE, GuidelineChoice, guidelines_of
from fopu._text.encoders import EncoderChoice, encoder_parts
from fopu._text.lexicon import Lexicon
from fopu._text.markup import Markup
from fopu._text.reader import Reader, Terms


@public
class Moderator(Ruled):
    """A fair text classifier that learns online, from reports alone.

    Texts may come as a list, or as a NumPy, pandas, Polars or Arrow column.

    Parameters
    ----------
    base
        What to start from: a `Moderator` or its file, a Hugging Face classifier's name or folder,
        `BaseScores`, or a function from a list of texts to their probabilities. With no reports
        the model decides as its base does; reports then decide how far to trust it.
    base_labels
        The labels of a Hugging Face base that stand for abuse, if their names leave that open.
    guidelines
        What the community does not want, as `{name: sentence}` or a TOML file of those. Each is a
        category that flags from the first post, and that reports with its name as reason teach.
    entailment_model
        The Hugging Face name or folder of the model that reads posts against the guidelines.
    fine_tune
        "minilm", "multilingual", or a Hugging Face encoder's name or folder. It learns from the
        reports too, and reads the posts that the words leave in doubt.
    encoder
        "hashed", "words" (faster), "minilm", "multilingual", "doc2vec", "tokens", "bert",
        "distilbert", any other Hugging Face name or folder, an encoder object, or a function from
        a list of texts to vectors. Or a pair: "hashed+minilm", `("hashed", function)`.
    learner
        "linear", "mlp", "lstm", or a `Linear`, `MLP` or `LSTM`.
    risk, loss
        "likelihood" fits the chance of a report. "upu" and "nnpu" are the paper's, and "pn" takes
        unreported texts as clean. Those three use the loss: "double_hinge", "logistic", "sigmoid"
        or "square", or a function from margins to losses.
    fairness
        "eod", "dp", "none", a `Fairness`, or a function as `Fairness` describes it.
    lexicon
        The groups that a text can mention: "identity", a `Lexicon`, its file, or None.
    report_rate, prior
        The share of positives that get reported, or the share of texts that are positive, if known.
    threshold
        "mcc" flags the posts that correlate best with reports, which needs no report rate. Or "f1"
        for the best estimated F1, a probability, a `FlagBudget` or a `PrecisionTarget`.
    identity_blind
        Make the terms of a group read the same, so that swapping them never changes a score.
        That is the default, unless fopu's own fairness method is off.
    markup
        "auto" recognises HTML, Markdown and BBCode. Or "html", "markdown", "bbcode" or "none".
    by_reason
        Keep a category for each reason in `reports`, and flag what any of them flags.
    reasons
        What some reasons count as: another reason's name, or None to leave their reports out.
    round_size
        Rows for each step. By default one, or with the paper's methods from 10 to 200.
    """

    def __init__(
        self,
        *,
        base: "BaseChoice | Moderator | None" = None,
        base_labels: Sequence[str] = (),
        guidelines: GuidelineChoice | None = None,
        entailment_model: str | None = None,
        fine_tune: str | os.PathLike[str] | None = None,
        encoder: EncoderChoice = "hashed",
        learner: str | LearnerSettings = "linear",
        risk: str = "likelihood",
        loss: str | OwnLoss = "double_hinge",
        fairness: FairnessChoice = "eod",
        lexicon: Lexicon | str | os.PathLike[str] | None = "identity",
        report_rate: float | None = None,
        prior: float | None = None,
        threshold: Threshold = "mcc",
        identity_blind: bool | None = None,
        markup: Markup = "auto",
        by_reason: bool = False,
        reasons: Mapping[str, str | None] | None = None,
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
        if identity_blind is None:
            identity_blind = lexicon is not None and bool(settings.fairness._adaptive_strength)
        if identity_blind and lexicon is None:
            raise FopuError("An identity-blind model needs a lexicon of the terms to hide.")
        terms: Terms = "in_context" if settings.fairness._adaptive_strength else "plain"
        if base is None and base_labels:
            raise FopuError("Labels can be chosen only of a base.")
        if guidelines is None and entailment_model is not None:
            raise FopuError("An entailment model is for guidelines, and there are none.")
        start = ModelBase("a fopu model", base._state()) if isinstance(base, Moderator) else base
        reader = Reader(
            encoder_parts(encoder),
            lexicon,
            "blind" if identity_blind else terms,
            markup,
            base=None if start is None else base_of(start, base_labels),
            guidelines=() if guidelines is None else guidelines_of(guidelines, entailment_model),
            keeps_words=fine_tune is not None,
        )
        if guidelines is not None and not reader.guidelines:
            raise FopuError(HOW_TO_GIVE)
        if reader.name == "tokens" and isinstance(settings.learner, Linear):
            raise FopuError("The 'tokens' encoder gives sequences: use it with 'lstm' or 'mlp'.")
        engine, tuner = Engine(layout_of(reader), settings), None
        if fine_tune is not None:
            from fopu._models.fine_tuning import Tuner

            tuner = Tuner.start(str(fine_tune))
        categories = Categories(reader, engine, Renaming.of(reasons), bool(by_reason), tuner)
        self._decider = Decider(Policy(), categories)

    @property
    def _engine(self) -> Engine:
        return self._categories.overall

    @property
    def reasons(self) -> tuple[str, ...]:
        """The reasons, and the base's labels, that have a category of their own."""
        return tuple(self._categories.reasons)

    @property
    def guidelines(self) -> dict[str, str]:
        """Each guideline's sentence, by its name."""
        return {each.name: each.rule for each in self._reader.guidelines}

    def set_guidelines(
        self, guidelines: GuidelineChoice, *, entailment_model: str | None = None
    ) -> Self:
        """Replace the guidelines. One that is new or reworded flags by itself, from now on."""
        held = self._reader.guidelines
        self._categories.set_guidelines(guidelines_of(guidelines or {}, entailment_model, held))
        return self

    @property
    def ready(self) -> bool:
        """False while it has neither something to start from nor reports that it could use."""
        return self._categories.ready

    @property
    def lexicon(self) -> Lexicon | None:
        return self._reader.lexicon

    def learn(
        self,
        texts: Any,
        reported: Any = None,
        *,
        reports: Any = None,
        ids: Any = None,
        hidden: Any = None,
        groups: Any = None,
        verdicts: Any = None,
        review_chances: Any = None,
        base_scores: Any = None,
        passes: int = 1,
    ) -> Self:
        """Learn from more of the stream, in the order given.

        Give `reported`, a value for each text, or else `reports` and `ids`. `reports` is a table
        with a row for each report: `post_id`, and optionally `reporter`, `reason`, `time` and
        `outcome`.

        `ids` let `correct` tell apart posts with the same text. `hidden` is true where a post was
        taken down before people could report it.

        `groups` is a value for each text, or a mapping of such columns; it shapes training, and
        scoring never needs it. `verdicts` are 1 where a moderator found a text positive, 0 where
        clean, and missing elsewhere. `review_chances` are each text's chance of having been drawn
        for its verdict, if it was drawn at random.

        `base_scores` are for a model whose base is `BaseScores`, here and in scoring.
        """
        texts = Texts.of(texts)
        if not (isinstance(passes, int) and passes >= 1):
            raise FopuError(f"passes must be 1 or more, not {passes!r}.")
        if reports is not None and reported is not None:
            raise FopuError("Give `reported` or `reports`, not both.")
        if reports is None and (reported is None or (np.ndim(reported) != 1 and len(texts) != 1)):
            raise FopuError("`reported` needs a value for each text. Or give `reports`.")
        known = {"hidden": hidden, "verdicts": verdicts, "review_chances": review_chances}
        records = Records.of(len(texts), reported, ids=ids, **known)
        columns, reader = Membership.of_columns(groups, len(texts)), self._reader
        if (given := reader.base_scores(base_scores, len(texts))) is not None:
            reader.fit_scale(given)
        table = self._admitted(reports, ids, len(texts))
        if reader.needs_fit:
            reader.fit(texts)
        raised = self._alarms()
        for done in range(passes):
            for part in batches(len(texts), self._engine.settings.round_size or 1):
                posts = reader.read(texts[part], None if given is None else given[part])
                said = columns[part], records[part], None if table is None else table.on(part)
                self._categories.learn(posts, *said, first_pass=done == 0)
        for alarm, message in self._alarms().items():
            if alarm not in raised:
                warnings.warn(message, FopuWarning, stacklevel=2)
        return self

    def correct(
        self,
        texts: Any,
        *,
        reported: Any = None,
        reports: Any = None,
        ids: Any = None,
        hidden: Any = None,
        groups: Any = None,
        verdicts: Any = None,
        review_chances: Any = None,
    ) -> int:
        """Take in late news of posts that were learned, and count those of which it was new.

        A post is found by its id, if it was learned with one, and otherwise by its text. News that
        the model already has changes nothing. Nor does news of a post that it never learned, or
        no longer remembers: it keeps the last 262,144. Each text is a report unless `reported` says
        otherwise, or it has a verdict or is `hidden`. A post keeps its groups, and joins `groups`.
        With `reports` and `ids`, as in `learn`, the table says which posts were reported.
        """
        texts = Texts.of(texts)
        known = {"hidden": hidden, "verdicts": verdicts, "review_chances": review_chances}
        news = Records.of(len(texts), reported if reports is None else False, ids=ids, **known)
        if reported is None and reports is None:
            news = news.reports_by_default()
        columns = Membership.of_columns(groups, len(texts))
        table = self._admitted(reports, ids, len(texts))
        return self._categories.correct(texts, columns, news, table)

    @overload
    def score(self, texts: str, *, base_scores: Any = None) -> float: ...  # type: ignore[overload-overlap]
    @overload
    def score(self, texts: object, *, base_scores: Any = None) -> Floats: ...
    def score(self, texts: object, *, base_scores: Any = None) -> float | Floats:
        """The probability that each text is positive."""
        score = self._decider.score(*self._words(texts, base_scores))
        return float(score[0]) if isinstance(texts, str) else score

    @overload
    def flag(self, texts: str, *, base_scores: Any = None) -> bool: ...  # type: ignore[overload-overlap]
    @overload
    def flag(self, texts: object, *, base_scores: Any = None) -> Bools: ...
    def flag(self, texts: object, *, base_scores: Any = None) -> bool | Bools:
        """Whether each text's score is above the threshold or, with reasons, any reason's is."""
        flagged = self._decider.assess_words(*self._words(texts, base_scores)).flagged
        return bool(flagged[0]) if isinstance(texts, str) else flagged

    def assess(self, texts: Any, *, base_scores: Any = None) -> Assessment:
        """Scores, flags and the groups mentioned, from one reading of the texts.

        The result also has `quote_score`, and a score and a flag for each of its `reasons`.
        """
        seen = self._reader.visible(texts)
        return self._decider.assess(seen, self._reader.base_scores(base_scores, len(seen.own)))

    def explain(
        self, text: str, reason: str | None = None, *, base_score: float | None = None
    ) -> list[WordEffect]:
        """What each word adds to the log-odds, found by scoring the text without it.

        Only the author's own words are listed, each with its place in `text` as it was written.
        A repeated word is left out everywhere at once. Of a very long text, the first words are
        explained. With `reason`, the log-odds are that reason's.
        """
        name = None if reason is None else self._categories.category_of(reason)
        return word_effects(text, self._categories, name, base_score)

    def pick(self, texts: Any, n: int = 20, *, base_scores: Any = None) -> NDArray[np.intp]:
        """The positions of the `n` texts whose verdicts would teach most, the most useful first.

        Learn the posts first, and give the verdicts to `correct`. They are no random sample, so the
        model notes which posts it picked, and claims nothing of itself from them.
        """
        return picked(self._categories, Texts.of(texts), n, base_scores)

    def summary(self) -> Summary:
        """What the model has seen, how well it estimates that it does, and what to look into."""
        if last := self._categories.last_summary:
            return deepcopy(last)
        summary = self._categories.summary()
        summary.notices.extend(self._decider.unmet_targets())
        if self._engine.layout.parts or self.guidelines:
            return summary
        return replace(summary, notices=[with_cure(each, self.ready) for each in summary.notices])

    def account_of(self, reporter: str | int) -> str:
        """The salted hash that stands for this reporter in `summary().reporters`."""
        return self._categories.reporters.account_of(cells.identifier(str(reporter)) or "")

    def save(self, path: str | os.PathLike[str], *, scoring_only: bool = False) -> None:
        """Write all that scoring and further learning need. `fopu.load` opens it.

        With `scoring_only`, the file holds the weights, settings, thresholds and terms, and no
        record of any post or reporter. It cannot learn.
        """
        modelfile.save(path, self._state(scoring_only))

    def __getstate__(self) -> tuple[bytes, Given]:
        """A pickle holds the model file, so that later releases open it; and what no file can."""
        parts = {"base": self._reader.base, "encoder": self._reader.parts[-1]}
        given = {name: getattr(part, "function", None) for name, part in parts.items()}
        return modelfile.dumps(self._state()), {**given, **self._engine.settings.given}

    def __setstate__(self, pickled: tuple[bytes, Given]) -> None:
        content, given = pickled
        self._decider = self._restore(modelfile.loads(content, name="The pickle"), given)._decider

    def _has_learned(self, texts: Any) -> Bools:
        return self._engine.window.holds(Texts.of(texts).keys())

    def _admitted(self, reports: Any, ids: Any, posts: int) -> Reports | None:
        if reports is None:
            return None
        table = Reports.of_frame(reports, ids, posts)
        self._categories.admit(set(table.reasons))
        return table

    def _alarms(self) -> dict[object, str]:
        found = alarms(self._engine, self._engine.assumed.estimates)
        return {(each.kind, each.group): each.message for each in found}

    def _words(self, texts: Any, base_scores: Any) -> tuple[Texts, Floats | None]:
        """What a score rests on, with a warning while the model is unsure."""
        for doubt in [each.message for each in doubts(self._engine)] if self.ready else [NOT_READY]:
            warnings.warn(doubt, FopuWarning, stacklevel=3)
        own = self._reader.visible(texts).own
        return own, self._reader.base_scores(base_scores, len(own))

    def _state(self, scoring_only: bool = False) -> State:
        categories, policy = self._categories, self._decider.policy
        if scoring_only and not categories.last_summary:
            categories, policy = deepcopy(self)._categories, self._decider.without_records()
            categories.keep_only_weights(self.summary())
        return packed(categories) | {"policy": policy.state() if policy else None}

    @classmethod
    def _restore(cls, state: State, given: Given | None = None) -> Self:
        state = upgraded_moderator(state)
        policy = Policy.restore(state["policy"]) if state["policy"] else Policy()
        return cls._of(Decider(policy, unpacked(state, given or {})))
