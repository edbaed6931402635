"""The rows of one call to `fit` or `partial_fit`, and the order in which they are learned."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.utils import check_array, gen_batches

from fopu._base.arrays import Floats
from fopu._base.errors import FopuError
from fopu._core.membership import Membership
from fopu._core.window.records import Records

_MOST_REPEATS = 20
_BATCH_ROWS = 200
_LEAST_BATCHES = 20

Places = NDArray[np.intp]


class Rows(NamedTuple):
    X: Any  # a matrix of numbers
    records: Records
    groups: Membership
    repeats: Places  # how often each row is learned
    counts: Floats  # and how much it counts each time

    def in_order(self) -> Places:
        return np.repeat(np.arange(len(self.repeats)), self.repeats)

    def shuffled(self, random: np.random.RandomState) -> Places:
        """The same for any order of the table, so that weights and repeats give one model."""
        places = self.in_order()
        content = self.X @ random.random_sample(self.X.shape[1])
        return random.permutation(
            places[np.lexsort([content[places], self.records.reported[places]])]
        )


def checked_weights(weights: ArrayLike | None, rows: int) -> Floats | None:
    if weights is None:
        return None
    found: Floats = check_array(weights, ensure_2d=False, dtype=float, input_name="sample_weight")
    if found.shape != (rows,) or (found < 0).any():
        raise FopuError(f"sample_weight needs a number from 0 up for each of the {rows} rows.")
    if not found.any():
        raise FopuError("Every sample_weight is zero.")
    return found


def repeats_and_counts(weights: Floats | None, rows: int) -> tuple[Places, Floats]:
    """Small whole weights repeat their rows.

    Other weights are relative, and are scaled to add up to their effective number of rows.
    """
    weights = np.ones(rows) if weights is None else weights
    if weights.max() <= _MOST_REPEATS and not (weights % 1).any():
        return weights.astype(np.intp), np.ones(rows)
    weights = weights / weights.max()
    return (weights > 0).astype(np.intp), weights * weights.sum() / (weights @ weights)


def schedule(
    order: Places, passes: int, round_size: int | None, random: np.random.RandomState
) -> Iterator[tuple[Places, bool]]:
    """Batches, and whether each is new.

    Old rows are replayed between the new ones, not after them: the calibration comes from the
    scores of new rows, and must describe the weights as they end up.
    """
    size = round_size or min(_BATCH_ROWS, -(-len(order) // _LEAST_BATCHES))
    for batch in gen_batches(len(order), size):
        yield order[batch], True
        for _ in range(passes - 1):
            yield order[random.randint(batch.stop, size=size)], False
