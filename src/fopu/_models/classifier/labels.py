"""Read `y` as scikit-learn does: two classes, of which the one that sorts last is the positive."""

import warnings
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.utils.multiclass import check_classification_targets

from fopu._base.arrays import Bools
from fopu._base.errors import FopuError, FopuWarning


def two_classes(labels: ArrayLike) -> NDArray[Any]:
    check_classification_targets(labels)
    classes = np.unique(np.asarray(labels))
    if len(classes) > 2:
        raise FopuError(
            f"Only binary classification is supported, but y has {len(classes)} classes. "
            "For counts of reports, pass y > 0."
        )
    if len(classes) < 2:
        raise FopuError("Learning needs reported and unreported rows, but y holds only one class.")
    return classes


def opening_classes(y: NDArray[Any]) -> NDArray[Any]:
    """The classes of a stream, from a first batch that may well hold no report."""
    if y.dtype.kind in "biuf" and not y.any():
        return np.array([0, 1], y.dtype)
    if len(np.unique(y)) == 1:
        raise FopuError("The first batch holds only one class. Name both, as in classes=[0, 1].")
    return two_classes(y)


def is_positive(y: NDArray[Any], classes: NDArray[Any]) -> Bools:
    positive: Bools = y == classes[1]
    if (unknown := ~positive & (y != classes[0])).any():
        raise FopuError(f"y holds {y[unknown].tolist()[0]!r}, which is not in {classes.tolist()}.")
    return positive


def warn_if_reversed(reported: Bools, classes: NDArray[Any]) -> None:
    """Words can sort the wrong way round: "unreported" comes after "reported"."""
    if classes.dtype.kind in "OU" and reported.mean() > 2 / 3:
        other, positive = classes.tolist()
        warnings.warn(
            f"{positive!r} sorts last and so counts as reported, yet most rows hold it. "
            f"If that is the wrong way round, pass y == {other!r}.",
            FopuWarning,
            stacklevel=3,
        )
