"""Training, validation and test rows (§5.1), with reports simulated from the true labels."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fopu._base.arrays import Bools, Vectors

_TRAINING_END, _VALIDATION_END = 0.6, 0.8


class Corpus(NamedTuple):
    """A data set, or a sample that holds `share` of it, as vectors."""

    features: Vectors
    labels: Bools
    group: Bools
    share: float = 1.0


class Draw(NamedTuple):
    """One seed's choice of rows, each part in random order, and of which rows are reported."""

    training: NDArray[np.intp]
    validation: NDArray[np.intp]
    test: NDArray[np.intp]
    reported: Bools


class Part(NamedTuple):
    """The rows as a learner gets them. `labels` is None for one that may not see them."""

    features: Vectors
    reported: Bools
    group: Bools
    labels: Bools | None


def draw(labels: Bools, group: Bools, hidden: float, seed: int) -> Draw:
    """Split the group and the rest alike, then hide a share of each part's positives."""
    rng = np.random.default_rng(seed)
    places = np.empty(len(group))
    for side in (group, ~group):
        places[side] = (rng.permutation(side.sum()) + 0.5) / side.sum()
    belongs = np.digitize(places, [_TRAINING_END, _VALIDATION_END])
    training, validation, test = (rng.permutation(np.flatnonzero(belongs == at)) for at in range(3))
    reported = np.zeros(len(labels), np.bool_)
    for rows in (training, validation):
        positives = rng.permutation(rows[labels[rows]])
        reported[positives[round(hidden * len(positives)) :]] = True
    return Draw(training, validation, test, reported)


def part(corpus: Corpus, drawn: Draw, rows: NDArray[np.intp], *, blind: bool) -> Part:
    labels = None if blind else corpus.labels[rows]
    return Part(np.asarray(corpus.features[rows]), drawn.reported[rows], corpus.group[rows], labels)
