"""Training, validation and test rows (§5.1), with reports simulated from the true labels."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fopu._base.arrays import Bools
from fopu._paper.data.dataset import Dataset

_TRAINING_END, _VALIDATION_END = 0.6, 0.8


class Part(NamedTuple):
    """The rows as a learner gets them. `labels` is None for one that may not see them."""

    rows: Any  # as a data set's
    reported: Bools
    group: Bools
    labels: Bools | None


def split(data: Dataset, hidden: float, seed: int, *, blind: bool) -> tuple[Part, Part, Dataset]:
    (training, validation, test), reported = draw(data, hidden, seed)

    def part(rows: NDArray[np.intp]) -> Part:
        taken = data.take(rows)
        return Part(taken.rows, reported[rows], taken.group, None if blind else taken.labels)

    return part(training), part(validation), data.take(test)


def draw(data: Dataset, hidden: float, seed: int) -> tuple[list[NDArray[np.intp]], Bools]:
    """Each part's rows in random order, split alike for the group; and which rows are reported."""
    rng = np.random.default_rng(seed)
    places = np.empty(len(data))
    for side in (data.group, ~data.group):
        places[side] = (rng.permutation(side.sum()) + 0.5) / side.sum()
    belongs = np.digitize(places, [_TRAINING_END, _VALIDATION_END])
    parts = [rng.permutation(np.flatnonzero(belongs == at)) for at in range(3)]
    reported = np.zeros(len(data), np.bool_)
    for rows in parts[:2]:
        positives = rng.permutation(rows[data.labels[rows]])
        reported[positives[round(hidden * len(positives)) :]] = True
    return parts, reported
