"""Label weights: how much each row counts as a positive and as a negative.

Every risk and rate is linear in the true label, so the mean over rows of
`positive * a + negative * b` is an unbiased estimate of `E[a if y else b]`, whatever the source
of the weights. Single weights may be negative or above 1.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from fopu._base.arrays import Bools, Floats


class LabelWeights(NamedTuple):
    positive: Floats
    negative: Floats


def from_labels(labels: ArrayLike) -> LabelWeights:
    """True labels, 1 or 0."""
    positive = np.asarray(labels, dtype=np.float64)
    return LabelWeights(positive, 1 - positive)


def from_reports(
    reported: ArrayLike, report_rate: float | Floats, false_report_rate: float | Floats = 0.0
) -> LabelWeights:
    """One stream, in which positives are reported at one rate and negatives at another."""
    excess = np.asarray(reported, dtype=np.float64) - false_report_rate
    return from_labels(excess / (report_rate - false_report_rate))


def from_samples(in_positive_sample: ArrayLike, prior: float) -> LabelWeights:
    """A sample of positives, and a separate one of all rows, of which `prior` are positive."""
    labelled = np.asarray(in_positive_sample, dtype=np.bool_)
    rows, positives = len(labelled), int(labelled.sum())
    positive: Floats = labelled.astype(np.float64) * (prior * rows / max(positives, 1))
    unlabelled = ~labelled * (rows / max(rows - positives, 1))
    return LabelWeights(positive, unlabelled - positive)


def from_group_priors(reported: ArrayLike, groups: Bools, priors: ArrayLike) -> LabelWeights:
    """One stream whose disjoint groups each have a known prior (App. A), weighed by their size."""
    reports = groups * np.asarray(reported, dtype=np.float64)[:, None]
    positives = np.asarray(priors, dtype=np.float64) * groups.sum(axis=0)
    return from_labels(reports @ (positives / np.maximum(reports.sum(axis=0), 1)))


def with_reviews(weights: LabelWeights, labels: Floats, chances: Floats) -> LabelWeights:
    """Bring in true labels (NaN where there is none) of rows drawn with known chances."""
    surprise = np.nan_to_num((labels - weights.positive) / chances)
    return LabelWeights(weights.positive + surprise, weights.negative - surprise)
