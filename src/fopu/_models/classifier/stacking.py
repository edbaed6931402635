"""Another scikit-learn classifier as the base: its scores become two more columns.

The other columns stay beside it, since a gap can only be closed through what tells the groups
apart. Only scikit-learn's own classes are fitted here, so that a pickle names none of ours.
"""

from typing import Any

import numpy as np
from scipy import sparse, special
from sklearn.base import clone
from sklearn.model_selection import StratifiedKFold
from sklearn.utils import _safe_indexing, get_tags
from sklearn.utils.validation import has_fit_parameter

from fopu._base.arrays import Bools, Floats
from fopu._base.errors import FopuError
from fopu._models.classifier.encoding import Category, Encoding, has_strings, is_frame

COLUMNS = 2
_FOLDS = 5
_LEAST_PROBABILITY = 1e-4  # trees and neighbours can say 0


def fit_base(
    base: Any, X: Any, reported: Bools, weights: Floats | None, seed: int
) -> tuple[Any, Floats]:
    """A copy fitted to all rows, and each row's log-odds from a copy that did not learn it."""
    if not (hasattr(base, "predict_proba") or hasattr(base, "decision_function")):
        raise FopuError("The base must be a classifier with predict_proba or decision_function.")
    if (folds := min(_FOLDS, reported.sum(), (~reported).sum())) < 2:
        raise FopuError("A base needs at least two reported and two unreported rows to start.")
    base = _seeded(base, seed)
    takes_weights = has_fit_parameter(base, "sample_weight")

    def fitted(rows: Any) -> Any:
        more = {"sample_weight": weights[rows]} if takes_weights and weights is not None else {}
        return clone(base).fit(_safe_indexing(X, rows), reported[rows].astype(int), **more)

    unseen = np.empty(len(reported))
    for learned, held in StratifiedKFold(folds, shuffle=True, random_state=seed).split(X, reported):
        unseen[held] = log_odds(fitted(learned), _safe_indexing(X, held))
    return fitted(np.arange(len(reported))), unseen


def log_odds(base: Any, X: Any) -> Floats:
    if not hasattr(base, "predict_proba"):
        return np.asarray(base.decision_function(X), np.float64)
    chance = np.clip(base.predict_proba(X)[:, 1], _LEAST_PROBABILITY, 1 - _LEAST_PROBABILITY)
    return np.asarray(special.logit(chance), np.float64)


def needs_numbers(base: Any, X: Any) -> bool:
    """Whether it is one of scikit-learn's bare classifiers, and `X` has columns that it refuses."""
    is_bare = not any("__" in name for name in base.get_params())
    if not (is_frame(X) and is_bare and type(base).__module__.startswith("sklearn.")):
        return False
    takes = get_tags(base).input_tags
    if "categorical_features" in base.get_params():
        return has_strings(X)
    columns = Encoding.of(X, stepped=False).columns
    return any(isinstance(it, Category) or (it.has_gaps and not takes.allow_nan) for it in columns)


def as_columns(base_odds: Floats) -> Floats:
    """The log-odds of a report, and its chance.

    The first level off at the report rate, where those of being positive go on rising. With the
    chance beside them, a linear learner can follow that.
    """
    return np.column_stack([base_odds, special.expit(base_odds)])


def stacked(own: Floats, columns: Any) -> Any:
    if sparse.issparse(columns):
        return sparse.hstack([own, columns], format="csr")
    return own if columns is None else np.hstack([own, columns])


def _seeded(base: Any, seed: int) -> Any:
    """A copy in which every step without a seed has ours, so that a fit can be repeated."""
    unset = [name for name, value in base.get_params().items() if value is None]
    return clone(base).set_params(**{name: seed for name in unset if name.endswith("random_state")})
