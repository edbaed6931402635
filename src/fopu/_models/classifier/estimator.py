"""`FOPUClassifier`: the engine behind scikit-learn's conventions."""

import os
import re
from collections.abc import Callable
from dataclasses import replace
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import sparse
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags, check_random_state, column_or_1d, get_tags, indexable
from sklearn.utils.validation import check_is_fitted, validate_data

from fopu._base import modelfile
from fopu._base.arrays import Bools, Floats, State, sigmoid
from fopu._base.errors import FopuError, warn
from fopu._base.public import public
from fopu._core.aims import Threshold
from fopu._core.engine import Engine
from fopu._core.findings.summary import Summary
from fopu._core.learners import LearnerSettings, Linear, learner_settings
from fopu._core.membership import Membership
from fopu._core.objective import OwnLoss
from fopu._core.settings import FairnessChoice, Given, Settings, fairness_settings
from fopu._core.window.records import Records
from fopu._models.classifier import labels as targets
from fopu._models.classifier.encoding import Category, is_frame
from fopu._models.classifier.inputs import FLOATS, STACK, Inputs
from fopu._models.classifier.learned import Learned
from fopu._models.classifier.rows import Rows, checked_weights, repeats_and_counts, schedule
from fopu._models.older import pickles
from fopu._models.scorer import pu_score

_FOR_THE_ENGINE = "risk", "loss", "labels", "report_rate", "prior", "threshold", "round_size"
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

    _learned: Learned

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
        self.__dict__.pop("_learned", None)
        X, y = self._validated(X, y)
        self.classes_ = targets.two_classes(y)
        if self.labels == "reports":
            targets.warn_if_reversed(targets.is_positive(y, self.classes_), self.classes_)
        random = check_random_state(self.random_state)
        rows = self._rows(X, y, sample_weight, sensitive_features, verdicts, review_chances, random)
        order = rows.shuffled(random)
        self._learned.learn(rows, order, schedule(order, self.passes, self.round_size, random))
        for notice in self._learned.summary(sampled=False).notices:
            warn(notice.message)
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
        X, y = self._validated(X, y)
        named = None if classes is None else targets.two_classes(classes)
        if not self.__sklearn_is_fitted__():
            self.classes_ = targets.opening_classes(y) if named is None else named
        elif named is not None and not np.array_equal(named, self.classes_):
            raise FopuError(f"The classes were {self.classes_.tolist()} and cannot change.")
        elif (settings := self._engine.settings) != self._settings(settings.seed):
            raise FopuError("The settings changed after learning began. Use fit to start again.")
        random = check_random_state(self.random_state)
        rows = self._rows(X, y, sample_weight, sensitive_features, verdicts, review_chances, random)
        self._learned.learn(rows, rows.in_order())
        return self

    def decision_function(self, X: Any, *, sensitive_features: Any = None) -> Floats:
        """The log-odds of being positive, less those of the threshold: flagged above 0."""
        return self._fitted.margins(self._checked(X), sensitive_features)

    def predict(self, X: Any, *, sensitive_features: Any = None) -> NDArray[Any]:
        """Whether each row is positive, reported or not, as one of `classes_`.

        With `sensitive_features`, each group gets a threshold of its own, which closes the gaps
        that the columns could not. The law forbids deciding by group in some uses.
        """
        flagged = self.decision_function(X, sensitive_features=sensitive_features) > 0
        return self.classes_[flagged.astype(np.intp)]

    def predict_proba(self, X: Any) -> Floats:
        """The calibrated probabilities of being negative and positive, not of being reported."""
        log_odds = self._fitted.log_odds(self._checked(X))
        return np.column_stack([sigmoid(-log_odds), sigmoid(log_odds)])

    def explain(self, X: Any) -> Floats:
        """What each column adds to each row's log-odds, against its average, as (row, column)."""
        if self._fitted.inputs.stack or sparse.issparse(X):
            raise FopuError("Only a model with no base explains itself, and only on dense rows.")
        return self._learned.effects(self._checked(X), list(map(len, self._names())))

    def score(self, X: Any, y: ArrayLike, sample_weight: ArrayLike | None = None) -> float:
        """The same as `pu_scorer()`. Accuracy against reports would favour flagging nothing."""
        return pu_score(y, self.predict(X), sample_weight=sample_weight)

    def summary(self) -> Summary:
        """The estimated report rate, prevalence, precision and recall, and each group's gaps."""
        return self._fitted.summary(sampled=True)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write one file, without pickle. `fopu.load` reads it, and learning can go on."""
        modelfile.save(path, self._state())

    @property
    def base_(self) -> Any:
        if not (stack := self._fitted.inputs.stack):
            raise AttributeError("The model has no base.")
        return stack["base_"]

    @property
    def coef_(self) -> Floats:
        return self._fitted.line()[0]

    @property
    def intercept_(self) -> Floats:
        return self._fitted.line()[1]

    @property
    def coef_names_(self) -> list[str]:
        self._fitted.line()  # which refuses where there is no `coef_`
        return [name for names in self._names() for name in names]

    @property
    def is_categorical_(self) -> Bools:
        encoding = self._fitted.inputs.encoding
        columns = encoding.columns if encoding else [None] * self.n_features_in_
        return np.array([isinstance(each, Category) for each in columns])

    def __getstate__(self) -> State:
        """A pickle holds what was learned as a model file does, so that later releases open it."""
        attributes: State = super().__getstate__()
        if not self.__sklearn_is_fitted__():
            return attributes
        learned = modelfile.dumps(self._learned.state())
        return attributes | {"_learned": learned} | self._learned.inputs.stack

    def __setstate__(self, attributes: State) -> None:
        own: State = {"base": None, "steps": None} | attributes  # which older pickles lack
        stack = {name: own.pop(name) for name in STACK if name in own}
        state = modelfile.loads(own["_learned"], name="The pickle") if "_learned" in own else None
        if "_engine" in own:
            state = pickles.format_1_state(own.pop("_engine"), own.pop("_scaler"))
        super().__setstate__(own)
        if state:
            self._learned = Learned.restore(state, self.get_params(deep=False), stack)

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_learned")

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        tags.input_tags.sparse = tags.input_tags.allow_nan = tags.input_tags.string = True
        if self.base is not None:
            tags.input_tags = get_tags(self.base).input_tags
        return tags

    @property
    def _fitted(self) -> Learned:
        check_is_fitted(self)
        return self._learned

    @property
    def _engine(self) -> Engine:
        return self._fitted.engine

    def _settings(self, seed: int) -> Settings:
        if not isinstance(self.passes, int | np.integer) or self.passes < 1:
            raise FopuError(f"passes is a whole number from 1, not {self.passes!r}.")
        learner, fairness = learner_settings(self.learner), fairness_settings(self.fairness)
        plain = {name: _plain(getattr(self, name)) for name in _FOR_THE_ENGINE}
        return Settings(learner=learner, fairness=fairness, seed=seed, **plain)

    def _validated(self, X: Any, y: Any) -> tuple[Any, NDArray[Any]]:
        if y is None:
            raise FopuError("FOPUClassifier requires y to be passed, but the target y is None.")
        X, y = indexable(self._checked(X), y)
        return X, column_or_1d(y, warn=True)

    def _checked(self, X: Any) -> Any:
        """What `X` may hold is for the base to say, if there is one."""
        reset = not self.__sklearn_is_fitted__()
        if not reset and self._learned.inputs.encoding and getattr(X, "ndim", 2) == 1:
            raise FopuError("Reshape your data: the model needs a table, and this is one column.")
        if self.base is not None or (is_frame(X) and all(X.shape)):
            return validate_data(self, X, reset=reset, skip_check_array=True)
        if sparse.issparse(X) or hasattr(X, "sparse"):
            return validate_data(self, X, reset=reset, accept_sparse="csr", dtype=FLOATS)
        dtype, finite = (
            (object, False) if np.asarray(X).dtype.kind in "OU" else (FLOATS, "allow-nan")
        )
        return validate_data(self, X, reset=reset, dtype=dtype, ensure_all_finite=finite)

    def _rows(
        self, X: Any, y: Any, weights: Any, groups: Any, verdicts: Any, chances: Any, random: Any
    ) -> Rows:
        """Starts the model, and fits the encoding and the base, if these are the first rows."""
        positive, weights = targets.is_positive(y, self.classes_), checked_weights(weights, len(y))
        records = Records.of(len(y), positive, verdicts=verdicts, review_chances=chances)
        known = records, Membership.of_columns(groups, len(y)), *repeats_and_counts(weights, len(y))
        if self.__sklearn_is_fitted__():
            return Rows(self._learned.inputs.matrix(X), *known)
        settings = self._settings(seed=random.randint(2**31))
        stepped = isinstance(settings.learner, Linear) and self.steps
        inputs, unseen = Inputs.of(X, has_base=self.base is not None, stepped=stepped), None
        if self.base is not None:
            unseen = inputs.fit_base(self.base, X, positive, weights, settings.seed)
        rows = Rows(inputs.matrix(X, unseen), *known)
        self._learned = Learned.start(inputs, rows, settings, self.scale)
        return rows

    def _names(self) -> list[list[str]]:
        """Of each column's features."""
        usual = [f"x{at}" for at in range(self.n_features_in_)]
        columns = list(getattr(self, "feature_names_in_", usual))
        encoding = self._learned.inputs.encoding
        return encoding.names(columns) if encoding else [[it] for it in columns]

    def _state(self) -> State:
        if self._fitted.inputs.stack:
            raise FopuError(
                "A model file cannot hold a scikit-learn base. Store this model as you would the "
                "base, with pickle or joblib, and load only files that you trust."
            )
        seeded = isinstance(self.random_state, int | np.integer)
        return self._learned.state() | {
            "kind": "classifier",
            "steps": self.steps,
            "classes": self.classes_.tolist(),
            "feature_names": list(getattr(self, "feature_names_in_", ())),
            "scale": self.scale,
            "passes": self.passes,
            "random_state": self.random_state if seeded else None,
        }

    @classmethod
    def _restore(cls, state: State, given: Given | None = None) -> Self:
        learned = Learned.restore(state, given)
        chosen = {name: it for name, it in vars(learned.engine.settings).items() if name != "seed"}
        chosen |= {name: state[name] for name in ("scale", "passes", "random_state")}
        model = cls(**chosen, steps=state.get("steps"))
        model._learned, model.classes_ = learned, targets.two_classes(state["classes"])
        width, encoding = learned.engine.layout.width, learned.inputs.encoding
        model.n_features_in_ = len(encoding.columns) if encoding else width
        if state["feature_names"]:
            model.feature_names_in_ = np.array(state["feature_names"], dtype=object)
        if sum(map(len, model._names())) != width:
            raise ValueError("its columns and its weights disagree")
        return model


def _plain(value: Any) -> Any:
    """A parameter grid made with NumPy hands over NumPy's own numbers."""
    return value.item() if isinstance(value, np.generic) else value
