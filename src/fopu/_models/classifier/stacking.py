"""Another scikit-learn classifier as the base: its log-odds become one more column.

The other columns stay beside it, since a gap can only be closed through what tells the groups
apart. Only scikit-learn's own classes are fitted here, so that a pickle names none of ours.
"""

from typing import Any

import numpy as np
from scipy import sparse, special
from sklearn.base import clone
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.model_selection import StratifiedKFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder
from sklearn.utils import _safe_indexing
from sklearn.utils.validation import has_fit_parameter

from fopu._base.arrays import Bools, Floats
from fopu._base.errors import FopuError

_FOLDS = 5
_LEAST_PROBABILITY = 1e-4  # trees and neighbours can say 0
_MOST_CATEGORIES = 30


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


def fit_columns(X: Any) -> Any:
    """What turns a table's categories and gaps into numbers. A list of texts has no columns."""
    if sparse.issparse(X):
        return FunctionTransformer()
    if len(shape := getattr(X, "shape", np.shape(X[:1]))) != 2:
        return None
    X = np.asarray(X) if isinstance(X, list | tuple) else X
    kinds = [np.asarray(_safe_indexing(X, at, axis=1)).dtype.kind for at in range(shape[1])]
    numbers = SimpleImputer(strategy="median", add_indicator=True, keep_empty_features=True)
    categories = OneHotEncoder(
        max_categories=_MOST_CATEGORIES, handle_unknown="infrequent_if_exist"
    )
    steps = (
        (_cast(float, numbers), [at for at, kind in enumerate(kinds) if kind in "biuf"]),
        (_cast(str, categories), [at for at, kind in enumerate(kinds) if kind not in "biuf"]),
    )
    return (
        make_column_transformer(*steps, sparse_threshold=0).set_output(transform="default").fit(X)
    )


def stacked(base_odds: Floats, columns: Any, X: Any) -> Any:
    if columns is None:
        return base_odds[:, None]
    if sparse.issparse(X):
        return sparse.hstack([base_odds[:, None], X], format="csr")
    return np.column_stack([base_odds, columns.transform(X)])


def _seeded(base: Any, seed: int) -> Any:
    """A copy in which every step without a seed has ours, so that a fit can be repeated."""
    unset = [name for name, value in base.get_params().items() if value is None]
    return clone(base).set_params(**{name: seed for name in unset if name.endswith("random_state")})


def _cast(kind: type, step: Any) -> Any:
    return make_pipeline(FunctionTransformer(np.asarray, kw_args={"dtype": kind}), step)
