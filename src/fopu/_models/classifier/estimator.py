"""`FOPUClassifier`: the engine behind scikit-learn's conventions."""

import os
import re
import warnings
from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import pairwise
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import sparse
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import (
    Tags,
    check_random_state,
    column_or_1d,
    gen_batches,
    get_tags,
    indexable,
)
from sklearn.utils.validation import check_is_fitted, validate_data

from fopu._base import modelfile
from fopu._base.arrays import Bools, Features, Floats, State, sigmoid
from fopu._base.errors import FopuError, FopuWarning
from fopu._base.public import public
from fopu._core.aims import Threshold
from fopu._core.engine import Engine
from fopu._core.findings.summarizing import summarize
from fopu._core.findings.summary import Notice, Summary
from fopu._core.learners import LearnerSettings, Linear, learner_settings
from fopu._core.membership import Membership
from fopu._core.objective import OwnLoss
from fopu._core.posts import Posts
from fopu._core.settings import FairnessChoice, Given, Settings, fairness_settings
from fopu._core.window.records import Records
from fopu._models.classifier import labels as targets
from fopu._models.classifier.by_group import ByGroup
from fopu._models.classifier.encoding import Category, Encoding, is_frame
from fopu._models.classifier.inputs import FLOATS, Inputs
from fopu._models.classifier.rows import Places, Rows, checked_weights, repeats_and_counts, schedule
from fopu._models.classifier.scaling import Scaler
from fopu._models.older import pickles
from fopu._models.older.engines import restored_engine
from fopu._models.scorer import pu_score

_RARE = 0.2  # a report rate
_STACK = "base_", "_base_needs_numbers", "_columns"
_CHUNK_ROWS = 4000  # rows are scaled a chunk at a time, so X is never copied whole
_AS_OBJECT: dict[str, Callable[[Any], Any]] = {
    "learner": learner_settings,
    "fairness": fairness_settings,
    "threshold": lambda threshold: threshold,
}
_PART = re.compile(f"({'|'.join(_AS_OBJECT)})__")


@public
class FOPUClassifier(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """Fair online learning from positive and unlabeled rows.

    Parameters
    ----------
    learner
        "linear", "mlp" or "lstm"; or a `Linear`, `MLP` or `LSTM` with settings of its own.
    base
        Any scikit-learn classifier. It is fitted to `y` out of fold, and the learner makes its
        scores calibrated and fair. `X` may then also hold whatever the base takes.
    fairness
        "eod", "dp" or "none"; a `Fairness`; or a function, as `Fairness` describes it. It acts on
        the `sensitive_features` given to `fit`.
    labels
        What the positive class of `y` means. "reports": some of the positives in one sample.
        "samples": a separate sample of positives, beside unlabeled rows; this needs `prior`.
        "true": every positive.
    report_rate, prior
        The share of positives that are reported, or of rows that are positive. Give at most one;
        by default they are estimated.
    risk
        "likelihood", "upu", "nnpu" or "pn".
    loss
        For the last three risks: "double_hinge", "logistic", "sigmoid", "square", or a function
        from margins to losses.
    threshold
        The probability above which `predict` flags a row; or "mcc", "f1", a `FlagBudget` or a
        `PrecisionTarget` to have one chosen. "auto" is 0.5, unless too few rows are more likely
        than not; it then takes the likeliest, for the best correlation with the truth.
    steps
        Whether a linear learner gets steps along each number, and so can bend. By default it does
        in a table that has categories; numbers alone are taken for features that are ready.
    scale
        Whether to scale the features, so that their units do not matter.
    passes
        How many times `fit` learns each row, on average. It takes them in random order.
    round_size
        The most rows in one step. By default it grows from 10 to 200.
    random_state
        Seeds the order of the rows and a network's first weights.

    Attributes
    ----------
    classes_
        The two values of `y`. The second is the positive.
    base_
        The base, fitted to all rows.
    coef_, intercept_
        For the linear learner, the log-odds as a function of the features in their own units.
    coef_names_
        What each of `coef_` weighs: a column, one of its categories, its gaps or a step.
    is_categorical_
        Which columns are read as categories.
    n_features_in_, feature_names_in_
        As everywhere in scikit-learn.

    Examples
    --------
    >>> random = np.random.default_rng(0)
    >>> X = random.normal(size=(5000, 3))
    >>> positive = X[:, 0] > 1
    >>> reported = positive & (random.random(5000) < 0.3)
    >>> model = FOPUClassifier().fit(X, reported)
    >>> bool((model.predict(X) == positive).mean() > 0.95)
    True
    """

    _engine: Engine
    _by_group: ByGroup
    _scaler: Scaler
    _inputs: Inputs

    # Where metadata routing is on, these arrive without a call to `set_fit_request`.
    __metadata_request__fit = dict.fromkeys(
        ("sensitive_features", "verdicts", "review_chances"), True
    )
    __metadata_request__partial_fit = __metadata_request__fit
    __metadata_request__predict = {"sensitive_features": True}  # noqa: RUF012
    __metadata_request__decision_function = __metadata_request__predict

    def __init__(
        self,
        learner: str | LearnerSettings = "linear",
        *,
        base: Any = None,
        fairness: FairnessChoice = "eod",
        labels: Literal["reports", "samples", "true"] = "reports",
        report_rate: float | None = None,
        prior: float | None = None,
        risk: str = "likelihood",
        loss: str | OwnLoss = "double_hinge",
        threshold: Threshold = "auto",
        steps: bool | None = None,
        scale: bool = True,
        passes: int = 1,
        round_size: int | None = None,
        random_state: int | np.random.RandomState | None = 0,
    ) -> None:
        self.learner = learner
        self.base = base
        self.fairness = fairness
        self.labels = labels
        self.report_rate = report_rate
        self.prior = prior
        self.risk = risk
        self.loss = loss
        self.threshold = threshold
        self.steps = steps
        self.scale = scale
        self.passes = passes
        self.round_size = round_size
        self.random_state = random_state

    def set_params(self, **params: Any) -> Self:
        """Also takes parts of a setting, such as `learner__l2` and `fairness__strength`."""
        parts = {key: params.pop(key) for key in list(params) if _PART.match(key)}
        super().set_params(**params)
        for key, value in parts.items():
            name, part = key.split("__", 1)
            whole = _AS_OBJECT[name](getattr(self, name))
            if part not in getattr(whole, "__dataclass_fields__", ()):
                raise FopuError(f"The {name} {whole!r} has no setting {part!r}.")
            setattr(self, name, replace(whole, **{part: _plain(value)}))
        return self

    def fit(
        self,
        X: Any,
        y: Any,
        sample_weight: ArrayLike | None = None,
        *,
        sensitive_features: Any = None,
        verdicts: Any = None,
        review_chances: Any = None,
    ) -> Self:
        """Learn from scratch. A frame may hold numbers, categories, strings, dates and gaps.

        `sensitive_features` is one column or several, and may have missing values. Each value is a
        group whose gaps to all other rows are closed, as far as the columns allow. `verdicts` are 1
        where someone found a row positive, 0 where negative, and missing elsewhere.
        `review_chances` are the chances that those rows had, where they were drawn at random.
        """
        self.__dict__.pop("_engine", None)
        random = check_random_state(self.random_state)
        settings = self._settings(seed=random.randint(2**31))
        X, y = self._validated(X, y, reset=True)
        self.classes_ = targets.two_classes(y)
        if self.labels == "reports":
            targets.warn_if_reversed(targets.is_positive(y, self.classes_), self.classes_)
        said = {"verdicts": verdicts, "review_chances": review_chances}
        rows = self._rows(X, y, sample_weight, sensitive_features, said, settings)

        self._start(rows, settings)
        self._observe(rows.X, order := rows.shuffled(random))
        for places, new in schedule(order, self.passes, settings.round_size, random):
            self._learn(rows, places, first_pass=new)
        for notice in self._summary(sampled=False).notices:
            warnings.warn(notice.message, FopuWarning, stacklevel=2)
        return self

    def partial_fit(
        self,
        X: Any,
        y: Any,
        classes: ArrayLike | None = None,
        sample_weight: ArrayLike | None = None,
        *,
        sensitive_features: Any = None,
        verdicts: Any = None,
        review_chances: Any = None,
    ) -> Self:
        """Learn new rows once, in order. `classes` may be left out where `y` holds 0 and 1.

        A base is fitted to the first rows that the model is given, and then stays as it is.
        """
        started = self.__sklearn_is_fitted__()
        X, y = self._validated(X, y, reset=not started)
        named = None if classes is None else targets.two_classes(classes)
        if started:
            self._check_unchanged(named)
            settings = self._engine.settings
        else:
            self.classes_ = targets.opening_classes(y) if named is None else named
            settings = self._settings(check_random_state(self.random_state).randint(2**31))
        said = {"verdicts": verdicts, "review_chances": review_chances}
        rows = self._rows(X, y, sample_weight, sensitive_features, said, settings)

        if not started:
            self._start(rows, settings)
        self._observe(rows.X, order := rows.in_order())
        for chunk in self._chunks(len(order)):
            self._learn(rows, order[chunk], first_pass=True)
        return self

    def decision_function(self, X: Any, *, sensitive_features: Any = None) -> Floats:
        """The log-odds of being positive, less those of the threshold: flagged above 0."""
        if sensitive_features is not None:
            rows, chunks = self._scaled(X)
            groups = Membership.of_columns(sensitive_features, rows)
            return np.concatenate([self._by_group.margins(it, groups[at]) for at, it in chunks])
        log_odds, threshold = self._log_odds(X), self._engine.settings.threshold
        if isinstance(threshold, float):
            return log_odds - float(np.log(threshold / (1 - threshold)))
        return log_odds - self._engine.threshold

    def predict(self, X: Any, *, sensitive_features: Any = None) -> NDArray[Any]:
        """Whether each row is positive, reported or not, as one of `classes_`.

        With `sensitive_features`, each group gets a threshold of its own, which closes the gaps
        that the columns could not. The law forbids deciding by group in some uses.
        """
        flagged = self.decision_function(X, sensitive_features=sensitive_features) > 0
        return self.classes_[flagged.astype(np.intp)]

    def predict_proba(self, X: Any) -> Floats:
        """The calibrated probabilities of being negative and positive, not of being reported."""
        log_odds = self._log_odds(X)
        return np.column_stack([sigmoid(-log_odds), sigmoid(log_odds)])

    def explain(self, X: Any) -> Floats:
        """What each column adds to each row's log-odds, against its average, as (row, column)."""
        check_is_fitted(self)
        if hasattr(self, "base_") or sparse.issparse(X):
            raise FopuError("Only a model with no base explains itself, and only on dense rows.")
        ends = np.cumsum([0, *map(len, self._names())])
        effects = []
        for _, chunk in self._scaled(X)[1]:
            features = np.asarray(chunk)  # scaled, so that zero is the average
            place = np.arange(features.shape[1])
            without = (
                features * ((place < start) | (place >= end)) for start, end in pairwise(ends)
            )
            effects.append(self._scored(features) - np.array(list(map(self._scored, without))))
        return np.hstack(effects).T

    def score(self, X: Any, y: ArrayLike, sample_weight: ArrayLike | None = None) -> float:
        """The same as `pu_scorer()`. Accuracy against reports would favour flagging nothing."""
        return pu_score(y, self.predict(X), sample_weight=sample_weight)

    def summary(self) -> Summary:
        """The estimated report rate, prevalence, precision and recall, and each group's gaps."""
        check_is_fitted(self)
        return self._summary(sampled=True)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write one file, without pickle. `fopu.load` reads it, and learning can go on."""
        modelfile.save(path, self._state())

    @property
    def base_(self) -> Any:
        check_is_fitted(self)
        if not self._inputs.stack:
            raise AttributeError("The model has no base.")
        return self._inputs.stack["base_"]

    @property
    def coef_(self) -> Floats:
        learner = self._linear_learner()
        at_zero, at_one = self._engine.decision.calibrated(np.array([0.0, 1.0]))
        return np.atleast_2d((at_one - at_zero) * learner.weights / self._scaler.scale)

    @property
    def intercept_(self) -> Floats:
        at_centre = self._engine.decision.calibrated(np.array([self._linear_learner().intercept]))
        return np.asarray(at_centre - self.coef_ @ self._scaler.centre)

    @property
    def coef_names_(self) -> list[str]:
        self._linear_learner()
        return [name for names in self._names() for name in names]

    @property
    def is_categorical_(self) -> Bools:
        check_is_fitted(self)
        encoding = self._inputs.encoding
        columns = encoding.columns if encoding else [None] * self.n_features_in_
        return np.array([isinstance(each, Category) for each in columns])

    def __getstate__(self) -> State:
        """A pickle holds what was learned as a model file does, so that later releases open it."""
        attributes: State = super().__getstate__().copy()
        for name in ("_engine", "_scaler", "_inputs", "_by_group"):
            attributes.pop(name, None)
        if self.__sklearn_is_fitted__():
            attributes |= {"_learned": modelfile.dumps(self._parts()), **self._inputs.stack}
        return attributes

    def __setstate__(self, attributes: State) -> None:
        self.base = self.steps = None  # which older pickles lack
        apart = "_learned", *_STACK
        super().__setstate__({name: it for name, it in attributes.items() if name not in apart})
        if "_learned" in attributes:
            self._restore_parts(modelfile.loads(attributes["_learned"], name="The pickle"))
            self._inputs.stack = {name: attributes[name] for name in _STACK if name in attributes}
        elif "_engine" in attributes:
            self._restore_parts(pickles.format_1_state(self._engine, self._scaler))

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_engine")

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        tags.input_tags.sparse = tags.input_tags.allow_nan = tags.input_tags.string = True
        if self.base is not None:
            tags.input_tags = get_tags(self.base).input_tags
        return tags

    def _settings(self, seed: int) -> Settings:
        if not isinstance(self.passes, int | np.integer) or self.passes < 1:
            raise FopuError(f"passes is a whole number from 1, not {self.passes!r}.")
        return Settings(
            learner=learner_settings(self.learner),
            risk=self.risk,
            loss=self.loss,
            fairness=fairness_settings(self.fairness),
            labels=self.labels,
            report_rate=_plain(self.report_rate),
            prior=_plain(self.prior),
            threshold=_plain(self.threshold),
            round_size=_plain(self.round_size),
            seed=seed,
        )

    def _check_unchanged(self, classes: NDArray[Any] | None) -> None:
        if classes is not None and not np.array_equal(classes, self.classes_):
            raise FopuError(f"The classes were {self.classes_.tolist()} and cannot change.")
        if self._settings(self._engine.settings.seed) != self._engine.settings:
            raise FopuError("The settings changed after learning began. Use fit to start again.")

    def _start(self, rows: Rows, settings: Settings) -> None:
        X = self._inputs.features(rows.X[:1])
        if not (width := X.shape[1]):
            raise FopuError(
                "No column holds numbers, or values that recur: nothing can be learned."
            )
        # The linear step size suits rows of length about 1; networks expect columns of deviation 1.
        spread = width**-0.5 if isinstance(settings.learner, Linear) else 1.0
        self._scaler = Scaler.suited_to(X, scale=self.scale, spread=spread)
        self._engine = Engine(width, settings)
        self._by_group = ByGroup.beside(self._engine, rows.groups)

    def _validated(self, X: Any, y: Any, *, reset: bool) -> tuple[Any, NDArray[Any]]:
        if y is None:
            raise FopuError("FOPUClassifier requires y to be passed, but the target y is None.")
        X, y = indexable(self._checked(X, reset=reset), y)
        return X, column_or_1d(y, warn=True)

    def _checked(self, X: Any, *, reset: bool) -> Any:
        """What `X` may hold is for the base to say, if there is one."""
        if not reset and self._inputs.encoding and getattr(X, "ndim", 2) == 1:
            raise FopuError("Reshape your data: the model needs a table, and this is one column.")
        if self.base is not None or (is_frame(X) and all(X.shape)):
            return validate_data(self, X, reset=reset, skip_check_array=True)
        if sparse.issparse(X) or hasattr(X, "sparse"):
            return validate_data(self, X, reset=reset, accept_sparse="csr", dtype=FLOATS)
        has_words = np.asarray(X).dtype.kind in "OU"
        dtype = object if has_words else FLOATS
        finite = False if has_words else "allow-nan"
        return validate_data(self, X, reset=reset, dtype=dtype, ensure_all_finite=finite)

    def _rows(
        self, X: Any, y: NDArray[Any], weights: Any, groups: Any, said: State, settings: Settings
    ) -> Rows:
        """Fits the encoding and the base, if these are the first rows."""
        positive, weights = targets.is_positive(y, self.classes_), checked_weights(weights, len(y))
        records = Records.of(len(y), positive, **said)
        groups = Membership.of_columns(groups, len(y))
        unseen = None
        if not self.__sklearn_is_fitted__():
            stepped = isinstance(settings.learner, Linear) and self.steps
            self._inputs = Inputs.of(X, has_base=self.base is not None, stepped=stepped)
            if self.base is not None:
                unseen = self._inputs.fit_base(self.base, X, positive, weights, settings.seed)
        matrix = self._inputs.matrix(X, unseen)
        return Rows(matrix, records, groups, *repeats_and_counts(weights, len(y)))

    def _features(self, matrix: Any) -> Any:
        return self._inputs.features(matrix, self._scaler.centre)

    def _names(self) -> list[list[str]]:
        """Of each column's features."""
        usual = [f"x{at}" for at in range(self.n_features_in_)]
        columns = list(getattr(self, "feature_names_in_", usual))
        encoding = self._inputs.encoding
        return encoding.names(columns) if encoding else [[it] for it in columns]

    def _summary(self, *, sampled: bool) -> Summary:
        found = summarize(self._engine, sampled=sampled)
        notices = [*found.notices, *_unsure_rows(self._engine), *self._by_group.notices()]
        return replace(found, notices=notices)

    def _chunks(self, rows: int) -> Iterator[slice]:
        round_size = self._engine.settings.round_size or 1
        yield from gen_batches(rows, -(-_CHUNK_ROWS // round_size) * round_size)

    def _observe(self, X: Any, order: Places) -> None:
        for chunk in self._chunks(len(order)):
            self._scaler.observe(self._features(X[order[chunk]]))

    def _learn(self, rows: Rows, places: Places, *, first_pass: bool) -> None:
        posts = Posts(self._scaler.transform(self._features(rows.X[places])), rows.groups[places])
        records, counts = rows.records[places], rows.counts[places]
        for each in (self._engine, self._by_group):
            each.learn(posts, records, counts=counts, first_pass=first_pass)

    def _scaled(self, X: Any) -> tuple[int, Iterator[tuple[slice, Features]]]:
        """How many rows there are, and their features a chunk at a time."""
        check_is_fitted(self)
        matrix = self._inputs.matrix(self._checked(X, reset=False))
        rows, scaled = matrix.shape[0], self._scaler.transform
        return rows, ((at, scaled(self._features(matrix[at]))) for at in self._chunks(rows))

    def _log_odds(self, X: Any) -> Floats:
        return np.concatenate([self._scored(features) for _, features in self._scaled(X)[1]])

    def _scored(self, features: Features) -> Floats:
        return self._engine.decision.calibrated(self._engine.learner.scores(features))

    def _linear_learner(self) -> Any:
        check_is_fitted(self)
        if hasattr(self, "base_") or not isinstance(self._engine.settings.learner, Linear):
            raise AttributeError("Only the linear learner, with no base, has coef_ and intercept_.")
        return self._engine.learner

    def _state(self) -> State:
        check_is_fitted(self)
        if hasattr(self, "base_"):
            raise FopuError(
                "A model file cannot hold a scikit-learn base. Store this model as you would the "
                "base, with pickle or joblib, and load only files that you trust."
            )
        seeded = isinstance(self.random_state, int | np.integer)
        return {
            "kind": "classifier",
            **self._parts(),
            "steps": self.steps,
            "classes": self.classes_.tolist(),
            "feature_names": list(getattr(self, "feature_names_in_", ())),
            "scale": self.scale,
            "passes": self.passes,
            "random_state": self.random_state if seeded else None,
        }

    @classmethod
    def _restore(cls, state: State, given: Given | None = None) -> Self:
        chosen = vars(Settings.restore(state["engine"]["settings"], given)).copy()
        del chosen["seed"]
        model = cls(**chosen, **{name: state[name] for name in ("scale", "passes", "random_state")})
        model.steps = state.get("steps")
        model._restore_parts(state)
        model.classes_ = targets.two_classes(state["classes"])
        width, encoding = model._engine.layout.width, model._inputs.encoding
        model.n_features_in_ = len(encoding.columns) if encoding else width
        if state["feature_names"]:
            model.feature_names_in_ = np.array(state["feature_names"], dtype=object)
        if sum(map(len, model._names())) != width:
            raise ValueError("its columns and its weights disagree")
        return model

    def _parts(self) -> State:
        return {
            "engine": self._engine.state(),
            "scaler": self._scaler.state(),
            "encoding": self._inputs.encoding and self._inputs.encoding.state(),
            "by_group": self._by_group.state(),
        }

    def _restore_parts(self, state: State) -> None:
        self._engine = restored_engine(state["engine"], self.get_params(deep=False))
        self._scaler = Scaler.restore(state["scaler"], self._engine.layout.width)
        self._inputs = Inputs(state.get("encoding") and Encoding.restore(state["encoding"]))
        saved = state.get("by_group")
        self._by_group = ByGroup.restore(saved, self._engine) if saved else ByGroup(self._engine)


def _unsure_rows(engine: Engine) -> Iterator[Notice]:
    """Some posts are surely abuse, which shows the report rate. In a table no row may be sure."""
    estimates = engine.decision.estimates
    if engine.settings.fits_the_rate and not estimates.doubt and estimates.overall.rate < _RARE:
        yield Notice(
            "rare_reports",
            "Even the likeliest rows are seldom reported. Either few positives get reported, as "
            "the probabilities assume, or no row is surely positive, and they read far too high. "
            "The order of the rows holds either way. Give the report rate or the prior.",
        )


def _plain(value: Any) -> Any:
    """A parameter grid made with NumPy hands over NumPy's own numbers."""
    return value.item() if isinstance(value, np.generic) else value
