"""`FOPUClassifier`: the engine behind scikit-learn's conventions."""

import os
import warnings
from collections.abc import Iterator
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags, check_random_state, gen_batches
from sklearn.utils.validation import check_is_fitted, validate_data

from fopu._base import modelfile
from fopu._base.arrays import Bools, Floats, State, sigmoid
from fopu._base.errors import FopuError, FopuWarning
from fopu._base.public import public
from fopu._core.engine import Engine, Posts
from fopu._core.learners import LearnerSettings, Linear, learner_settings
from fopu._core.membership import Membership
from fopu._core.objective import Fairness
from fopu._core.records import Records
from fopu._core.settings import Settings, fairness_settings
from fopu._core.summarizing import summarize
from fopu._core.summary import Summary
from fopu._core.tally.policies import Threshold
from fopu._models import old_pickles
from fopu._models.classifier import labels as targets
from fopu._models.classifier.scaling import Scaler
from fopu._models.scorer import pu_score

_MATRIX: dict[str, Any] = {"accept_sparse": "csr", "dtype": (np.float64, np.float32)}
_CHUNK_ROWS = 4000  # rows are scaled a chunk at a time, so X is never copied whole
_BATCH_ROWS = 200
_LEAST_BATCHES = 20


@public
class FOPUClassifier(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """Fair online learning from positive and unlabeled rows.

    Parameters
    ----------
    learner
        "linear", "mlp" or "lstm"; or a `Linear`, `MLP` or `LSTM` with settings of its own.
    fairness
        "eod", "dp" or "none"; or a `Fairness`. It acts on the `sensitive_features` given to `fit`.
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
        For the last three risks: "double_hinge", "logistic", "sigmoid" or "square".
    threshold
        The probability above which `predict` flags a row; or "mcc", "f1", a `FlagBudget` or a
        `PrecisionTarget` to have one chosen.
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
    coef_, intercept_
        For the linear learner, the log-odds as a function of the features in their own units.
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
    _scaler: Scaler

    # Where metadata routing is on, the groups arrive without a call to `set_fit_request`.
    __metadata_request__fit = {"sensitive_features": True}  # noqa: RUF012
    __metadata_request__partial_fit = {"sensitive_features": True}  # noqa: RUF012

    def __init__(
        self,
        learner: str | LearnerSettings = "linear",
        *,
        fairness: str | Fairness = "eod",
        labels: Literal["reports", "samples", "true"] = "reports",
        report_rate: float | None = None,
        prior: float | None = None,
        risk: str = "likelihood",
        loss: str = "double_hinge",
        threshold: Threshold = 0.5,
        scale: bool = True,
        passes: int = 1,
        round_size: int | None = None,
        random_state: int | np.random.RandomState | None = 0,
    ) -> None:
        self.learner = learner
        self.fairness = fairness
        self.labels = labels
        self.report_rate = report_rate
        self.prior = prior
        self.risk = risk
        self.loss = loss
        self.threshold = threshold
        self.scale = scale
        self.passes = passes
        self.round_size = round_size
        self.random_state = random_state

    def fit(self, X: Any, y: Any, *, sensitive_features: Any = None) -> Self:
        """Learn from scratch.

        `sensitive_features` is one column or several, and may have missing values. Each value is a
        group whose gaps to all other rows are closed. Predicting never needs it.
        """
        if self.__sklearn_is_fitted__():
            del self._engine
        random = check_random_state(self.random_state)
        settings = self._settings(seed=random.randint(2**31))
        X, y = validate_data(self, X, y, **_MATRIX)
        self.classes_ = targets.two_classes(y)
        positive = targets.is_positive(y, self.classes_)
        groups = Membership.of_columns(sensitive_features, len(y))
        if self.labels == "reports":
            targets.warn_if_reversed(positive, self.classes_)

        self._start(X, settings)
        self._observe(X)
        for rows, new in self._schedule(len(y), random):
            self._learn(X[rows], positive[rows], groups[rows], first_pass=new)
        for notice in summarize(self._engine, sampled=False).notices:
            warnings.warn(notice.message, FopuWarning, stacklevel=2)
        return self

    def partial_fit(
        self,
        X: Any,
        y: Any,
        classes: ArrayLike | None = None,
        *,
        sensitive_features: Any = None,
    ) -> Self:
        """Learn new rows once, in order. `classes` may be left out where `y` holds 0 and 1."""
        started = self.__sklearn_is_fitted__()
        X, y = validate_data(self, X, y, reset=not started, **_MATRIX)
        named = None if classes is None else targets.two_classes(classes)
        if started:
            self._check_unchanged(named)
        else:
            self.classes_ = targets.opening_classes(y) if named is None else named
        positive = targets.is_positive(y, self.classes_)
        groups = Membership.of_columns(sensitive_features, len(y))

        if not started:
            self._start(X, self._settings(check_random_state(self.random_state).randint(2**31)))
        self._observe(X)
        for rows in self._chunks(X):
            self._learn(X[rows], positive[rows], groups[rows], first_pass=True)
        return self

    def decision_function(self, X: Any) -> Floats:
        """The log-odds of being positive, less those of the threshold: flagged above 0."""
        log_odds = self._log_odds(X)
        threshold = self._engine.settings.threshold
        if isinstance(threshold, float):
            return log_odds - float(np.log(threshold / (1 - threshold)))
        return log_odds - self._engine.threshold

    def predict(self, X: Any) -> NDArray[Any]:
        """Whether each row is positive, reported or not, as one of `classes_`."""
        flagged = self.decision_function(X) > 0
        return self.classes_[flagged.astype(np.intp)]

    def predict_proba(self, X: Any) -> Floats:
        """The calibrated probabilities of being negative and positive, not of being reported."""
        log_odds = self._log_odds(X)
        return np.column_stack([sigmoid(-log_odds), sigmoid(log_odds)])

    def score(self, X: Any, y: ArrayLike, sample_weight: ArrayLike | None = None) -> float:
        """The same as `pu_scorer()`. Accuracy against reports would favour flagging nothing."""
        return pu_score(y, self.predict(X), sample_weight=sample_weight)

    def summary(self) -> Summary:
        """The estimated report rate, prevalence, precision and recall, and each group's gaps."""
        check_is_fitted(self)
        return summarize(self._engine)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write one file, without pickle. `fopu.load` reads it, and learning can go on."""
        modelfile.save(path, self._state())

    @property
    def coef_(self) -> Floats:
        learner = self._linear_learner()
        at_zero, at_one = self._engine.calibrated(np.array([0.0, 1.0]))
        return np.atleast_2d((at_one - at_zero) * learner.weights / self._scaler.scale)

    @property
    def intercept_(self) -> Floats:
        at_centre = self._engine.calibrated(np.array([self._linear_learner().intercept]))
        return np.asarray(at_centre - self.coef_ @ self._scaler.centre)

    def __getstate__(self) -> State:
        """A pickle holds what was learned as a model file does, so that later releases open it."""
        attributes: State = super().__getstate__().copy()
        if self.__sklearn_is_fitted__():
            parts = {name: attributes.pop(f"_{name}").state() for name in ("engine", "scaler")}
            attributes["_learned"] = modelfile.dumps(parts)
        else:
            attributes.pop("_scaler", None)
        return attributes

    def __setstate__(self, attributes: State) -> None:
        super().__setstate__({name: it for name, it in attributes.items() if name != "_learned"})
        if "_learned" in attributes:
            self._restore_parts(modelfile.loads(attributes["_learned"], name="The pickle"))
        elif "_engine" in attributes:
            self._restore_parts(old_pickles.format_1_state(self._engine, self._scaler))

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_engine")

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        tags.input_tags.sparse = True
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

    def _start(self, X: Any, settings: Settings) -> None:
        width = X.shape[1]
        # The linear step size suits rows of length about 1; networks expect columns of deviation 1.
        spread = width**-0.5 if isinstance(settings.learner, Linear) else 1.0
        self._scaler = Scaler.suited_to(X, scale=self.scale, spread=spread)
        self._engine = Engine(width, settings)

    def _schedule(
        self, rows: int, random: np.random.RandomState
    ) -> Iterator[tuple[NDArray[np.int64], bool]]:
        """Batches in random order, and whether each is new.

        Old rows are replayed between the new ones, not after them: the calibration comes from the
        scores of new rows, and must describe the weights as they end up.
        """
        order = random.permutation(rows)
        size = self.round_size or min(_BATCH_ROWS, -(-rows // _LEAST_BATCHES))
        for batch in gen_batches(rows, size):
            yield order[batch], True
            for _ in range(self.passes - 1):
                yield order[random.randint(batch.stop, size=size)], False

    def _chunks(self, X: Any) -> Iterator[slice]:
        round_size = self._engine.settings.round_size or 1
        yield from gen_batches(X.shape[0], -(-_CHUNK_ROWS // round_size) * round_size)

    def _observe(self, X: Any) -> None:
        for rows in self._chunks(X):
            self._scaler.observe(X[rows])

    def _learn(self, X: Any, positive: Bools, groups: Membership, *, first_pass: bool) -> None:
        posts = Posts(self._scaler.transform(X), groups)
        self._engine.learn(posts, Records.of(len(positive), positive), first_pass=first_pass)

    def _log_odds(self, X: Any) -> Floats:
        check_is_fitted(self)
        X = validate_data(self, X, reset=False, **_MATRIX)
        scores = [
            self._engine.learner.scores(self._scaler.transform(X[rows])) for rows in self._chunks(X)
        ]
        return self._engine.calibrated(np.concatenate(scores))

    def _linear_learner(self) -> Any:
        check_is_fitted(self)
        if not isinstance(self._engine.settings.learner, Linear):
            raise AttributeError("Only the linear learner has coef_ and intercept_.")
        return self._engine.learner

    def _state(self) -> State:
        check_is_fitted(self)
        seeded = isinstance(self.random_state, int | np.integer)
        return {
            "kind": "classifier",
            "engine": self._engine.state(),
            "scaler": self._scaler.state(),
            "classes": self.classes_.tolist(),
            "feature_names": list(getattr(self, "feature_names_in_", ())),
            "scale": self.scale,
            "passes": self.passes,
            "random_state": self.random_state if seeded else None,
        }

    @classmethod
    def _restore(cls, state: State) -> Self:
        chosen = vars(Settings.restore(state["engine"]["settings"])).copy()
        del chosen["seed"]
        model = cls(**chosen, **{name: state[name] for name in ("scale", "passes", "random_state")})
        model._restore_parts(state)
        model.classes_ = targets.two_classes(state["classes"])
        model.n_features_in_ = model._engine.width
        if state["feature_names"]:
            model.feature_names_in_ = np.array(state["feature_names"], dtype=object)
        return model

    def _restore_parts(self, state: State) -> None:
        self._engine = Engine.restore(state["engine"])
        self._scaler = Scaler.restore(state["scaler"], self._engine.width)


def _plain(value: Any) -> Any:
    """A parameter grid made with NumPy hands over NumPy's own numbers."""
    return value.item() if isinstance(value, np.generic) else value
