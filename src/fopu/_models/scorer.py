"""Judge a classifier against reports without taking the unreported rows for negatives."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.metrics import make_scorer
from sklearn.utils import check_consistent_length, column_or_1d

from fopu._base.errors import FopuError
from fopu._base.public import public


def pu_scorer(*, report_rate: float | None = None, prior: float | None = None) -> Any:
    """A scikit-learn scorer, for any classifier, whose `y` says which rows were reported.

    Accuracy or F1 against reports punishes a model for finding unreported positives. With neither
    argument, this scorer gives `sqrt(precision * recall * report rate)`, which can be computed
    from reports alone (Lee and Liu 2003) and ranks models as true precision times recall does.
    With either argument it estimates the true F1.

    Parameters
    ----------
    report_rate
        The share of positives that are reported.
    prior
        The share of all rows that are positive.

    Examples
    --------
    >>> from sklearn.dummy import DummyClassifier
    >>> X, reported = [[0]] * 4, [1, 0, 0, 0]
    >>> flags_all = DummyClassifier(strategy="constant", constant=1).fit(X, reported)
    >>> round(pu_scorer(report_rate=0.5)(flags_all, X, reported), 3)
    0.667
    """
    if report_rate is not None and prior is not None:
        raise FopuError("Give the report rate or the prior, not both: each implies the other.")
    for name, share in (("report rate", report_rate), ("prior", prior)):
        if share is not None and not 0 < share <= 1:
            raise FopuError(f"The {name} must be above 0 and at most 1, not {share}.")
    return make_scorer(pu_score, report_rate=report_rate, prior=prior)


@public
def pu_score(
    y_true: ArrayLike,
    y_pred: ArrayLike,
    *,
    sample_weight: ArrayLike | None = None,
    report_rate: float | None = None,
    prior: float | None = None,
) -> float:
    """The metric behind `pu_scorer`. Of two labels, the one that sorts last is the positive."""
    check_consistent_length(y_true, y_pred, sample_weight)
    y_true, y_pred = column_or_1d(y_true), column_or_1d(y_pred)
    labels = np.union1d(y_true, y_pred).tolist()
    if len(labels) > 2:
        raise FopuError(f"Reports and predictions must share two labels, not {labels[:10]}.")
    positive = labels[-1] if len(labels) == 2 else 1
    reported, flagged = y_true == positive, y_pred == positive
    weights = None if sample_weight is None else np.asarray(sample_weight, dtype=np.float64)
    reports, flags, hits = (
        float(np.average(rows, weights=weights)) for rows in (reported, flagged, reported & flagged)
    )
    if hits == 0:
        return 0.0
    if report_rate is not None:
        prior = min(reports / report_rate, 1.0)
    if prior is None:
        return float(hits / np.sqrt(reports * flags))
    true_flags = min(prior * hits / reports, flags)
    return 2 * true_flags / (prior + flags)
