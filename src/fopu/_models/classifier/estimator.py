"""`FOPUClassifier`: the engine behind scikit-learn's conventions."""

import os
import re
import warnings
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags, check_random_state, column_or_1d, gen_batches, get_tags, indexable
from sklearn.utils.validation import check_is_fitted, validate_data

from fopu._base import modelfile
from fopu._base.arrays import Floats, State, sigmoid
from fopu._base.errors import FopuError, FopuWarning
from fopu._base.public import public
from fopu._core.decision.aims import Threshold
from fopu._core.decision.summarizing import summarize
from fopu._core.decision.summary import Summary
from fopu._core.engine import Engine
from fopu._core.learners import LearnerSettings, Linear, learner_settings
from fopu._core.membership import Membership
from fopu._core.objective import OwnLoss
from fopu._core.posts import Posts
from fopu._core.settings import FairnessChoice, Given, Settings, fairness_settings
from fopu._core.window.records import Records
from fopu._models.classifier import labels as targets
from fopu._models.classifier import stacking
from fopu._models.classifier.rows import Places, Rows, checked_weights, repeats_and_counts, schedule
from fopu._models.classifier.scaling import Scaler
from fopu._models.older import pickles
from fopu._models.older.engines import restored_engine
from fopu._models.scorer import pu_score

_MATRIX: dict[str, Any] = {"accept_sparse": "csr", "dtype": (np.float64, np.float32)}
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
        scores calibrated and fair. `X` may then hold whatever the base takes.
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
    base_
        The base, fitted to all rows.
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

    # Where metadata routing is on, groups and verdicts arrive without a call to `set_fit_request`.
    __metadata_request__fit = {"sensitive_features": True, "verdicts": True}  # noqa: RUF012
    __metadata_request__partial_fit = __metadata_request__fit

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
        threshold: Threshold = 0.5,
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
    ) -> Self:
        """Learn from scratch.

        `sensitive_features` is one column or several, and may have missing values. Each value is a
        group whose gaps to all other rows are closed. Predicting never needs it. `verdicts` are 1
        where someone found a row positive, 0 where negative, and missing elsewhere.
        """
        for learned in ("_engine", "base_", "_columns"):
            self.__dict__.pop(learned, None)
        random = check_random_state(self.random_state)
        settings = self._settings(seed=random.randint(2**31))
        X, y = self._validated(X, y, reset=True)
        self.classes_ = targets.two_classes(y)
        if self.labels == "reports":
            targets.warn_if_reversed(targets.is_positive(y, self.classes_), self.classes_)
        rows = self._rows(X, y, sample_weight, sensitive_features, verdicts, settings.seed)

        self._start(rows.X, settings)
        self._observe(rows.X, order := rows.shuffled(random))
        for places, new in schedule(order, self.passes, settings.round_size, random):
            self._learn(rows, places, first_pass=new)
        for notice in summarize(self._engine, sampled=False).notices:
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
        rows = self._rows(X, y, sample_weight, sensitive_features, verdicts, settings.seed)

        if not started:
            self._start(rows.X, settings)
        self._observe(rows.X, order := rows.in_order())
        for chunk in self._chunks(len(order)):
            self._learn(rows, order[chunk], first_pass=True)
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
        at_zero, at_one = self._engine.decision.calibrated(np.array([0.0, 1.0]))
        return np.atleast_2d((at_one - at_zero) * learner.weights / self._scaler.scale)

    @property
    def intercept_(self) -> Floats:
        at_centre = self._engine.decision.calibrated(np.array([self._linear_learner().intercept]))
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
        self.base = None  # which older pickles lack
        super().__setstate__({name: it for name, it in attributes.items() if name != "_learned"})
        if "_learned" in attributes:
            self._restore_parts(modelfile.loads(attributes["_learned"], name="The pickle"))
        elif "_engine" in attributes:
            self._restore_parts(pickles.format_1_state(self._engine, self._scaler))

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_engine")

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        tags.input_tags.sparse = True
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

    def _start(self, X: Any, settings: Settings) -> None:
        width = X.shape[1]
        # The linear step size suits rows of length about 1; networks expect columns of deviation 1.
        spread = width**-0.5 if isinstance(settings.learner, Linear) else 1.0
        self._scaler = Scaler.suited_to(X, scale=self.scale, spread=spread)
        self._engine = Engine(width, settings)

    def _validated(self, X: Any, y: Any, *, reset: bool) -> tuple[Any, NDArray[Any]]:
        """What `X` may hold is for the base to say, if there is one."""
        if self.base is None:
            X, y = validate_data(self, X, y, reset=reset, **_MATRIX)
            return X, y
        X, y = indexable(*validate_data(self, X, y, reset=reset, skip_check_array=True))
        return X, column_or_1d(y, warn=True)

    def _rows(
        self, X: Any, y: NDArray[Any], weights: Any, groups: Any, verdicts: Any, seed: int
    ) -> Rows:
        """Fits the base, if these are the first rows."""
        positive, weights = targets.is_positive(y, self.classes_), checked_weights(weights, len(y))
        records = Records.of(len(y), positive, verdicts=verdicts)
        groups = Membership.of_columns(groups, len(y))
        if self.__sklearn_is_fitted__():
            X = self._with_base(X)
        elif self.base is not None:
            self.base_, unseen = stacking.fit_base(self.base, X, positive, weights, seed)
            self._columns = stacking.fit_columns(X)
            X = stacking.stacked(unseen, self._columns, X)
        return Rows(X, records, groups, *repeats_and_counts(weights, len(y)))

    def _with_base(self, X: Any) -> Any:
        if not hasattr(self, "base_"):
            return X
        return stacking.stacked(stacking.log_odds(self.base_, X), self._columns, X)

    def _chunks(self, rows: int) -> Iterator[slice]:
        round_size = self._engine.settings.round_size or 1
        yield from gen_batches(rows, -(-_CHUNK_ROWS // round_size) * round_size)

    def _observe(self, X: Any, order: Places) -> None:
        for chunk in self._chunks(len(order)):
            self._scaler.observe(X[order[chunk]])

    def _learn(self, rows: Rows, places: Places, *, first_pass: bool) -> None:
        posts = Posts(self._scaler.transform(rows.X[places]), rows.groups[places])
        self._engine.learn(
            posts, rows.records[places], counts=rows.counts[places], first_pass=first_pass
        )

    def _log_odds(self, X: Any) -> Floats:
        check_is_fitted(self)
        if hasattr(self, "base_"):
            X = self._with_base(X)
        else:
            X = validate_data(self, X, reset=False, **_MATRIX)
        scores = [
            self._engine.learner.scores(self._scaler.transform(X[chunk]))
            for chunk in self._chunks(X.shape[0])
        ]
        return self._engine.decision.calibrated(np.concatenate(scores))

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
            "engine": self._engine.state(),
            "scaler": self._scaler.state(),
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
        model._restore_parts(state)
        model.classes_ = targets.two_classes(state["classes"])
        model.n_features_in_ = model._engine.layout.width
        if state["feature_names"]:
            model.feature_names_in_ = np.array(state["feature_names"], dtype=object)
        return model

    def _restore_parts(self, state: State) -> None:
        self._engine = restored_engine(state["engine"], self.get_params(deep=False))
        self._scaler = Scaler.restore(state["scaler"], self._engine.layout.width)


def _plain(value: Any) -> Any:
    """A parameter grid made with NumPy hands over NumPy's own numbers."""
    return value.item() if isinstance(value, np.generic) else value
