"""AdaGrad for a linear model, with three changes that suit an endless stream of text.

- Old gradients are forgotten. Otherwise steps shrink for ever, and a new topic is never learned.
- On sparse rows a weight's step grows with its size. Few words carry most of the evidence, and
  this finds them from fewer reports.
- Scores come from a running average of the weights. The weights themselves swing from round to
  round, further than any threshold could follow.
"""

import numpy as np
from numpy.typing import NDArray

from fopu._base.arrays import Features, Floats, SparseRows, State, Vectors, restored
from fopu._base.jit import kernel
from fopu._core.learners.base import Criterion, diverged
from fopu._core.learners.linear_kernels import add_rows, product, transposed_product

# A feature's four numbers lie side by side, so that a step costs one cache miss for each.
# The average is `weight - lag_scale * lag`: letting it catch up changes a single number.
_WEIGHT, _LAG, _SQUARES, _GRADIENT = range(4)

_SQUARES_FLOOR = 0.001
_SQUARES_HALF_LIFE_ROWS = 20_000
_ROWS_BETWEEN_SWEEPS = 8000
_SPARSE_RATE, _GROWTH = 0.45, 4.0  # a sparse weight's step is this share of the rate, and grows
_AVERAGE_HALF_LIFE_ROWS = 1500
_AVERAGE_SHARE = 0.05  # of the rows so far, while that is less
_KEPT_AT_RESTART = 0.5
_LARGEST_STEP = 1e6


class AdaGradLearner:
    """The last weight is the intercept."""

    def __init__(self, width: int, rate: float, l2: float, radius: float | None) -> None:
        self._rate, self._l2, self._radius = rate, l2, radius
        self._table = np.zeros((width + 1, 4), np.float32)
        self._lag_scale = 1.0
        self._rows = 0

    @property
    def weights(self) -> Vectors:
        return self._averages(self._table[:-1])

    @property
    def intercept(self) -> float:
        return float(self._averages(self._table[-1]))

    def scores(self, features: Features) -> Floats:
        if not isinstance(features, SparseRows):
            return product(features, self.weights) + self.intercept
        return self._sparse_scores(features)[0]

    def step(self, features: Features, criterion: Criterion) -> Floats:
        weights, gradient = self._table[:, _WEIGHT], self._table[:, _GRADIENT]
        if isinstance(features, SparseRows):
            scores, unaveraged = self._sparse_scores(features)
        else:
            scores = self.scores(features)
            unaveraged = product(features, weights[:-1]) + weights[-1]
        _, slopes = criterion(0, unaveraged)
        slopes = slopes * len(slopes)  # summed, so that a row counts the same in any round
        if not np.isfinite(slopes).all() or self._rate > _LARGEST_STEP:
            raise diverged("adagrad", self._rate)

        sparse = isinstance(features, SparseRows)
        if isinstance(features, SparseRows) and not self._l2:
            touched = add_rows(features.starts, features.columns, features.values, slopes, gradient)
        else:
            shrinkage = self._l2 * len(slopes) * weights[:-1]
            gradient[:-1] = transposed_product(features, slopes) + shrinkage
            touched = np.arange(len(weights) - 1, dtype=np.uint32)
        rate, growth = (self._rate * _SPARSE_RATE, _GROWTH) if sparse else (self._rate, 0.0)
        _update(self._table, touched, rate, growth, self._lag_scale)
        gradient[-1] = slopes.sum()
        _update(
            self._table, np.array([len(weights) - 1], np.uint32), self._rate, 0.0, self._lag_scale
        )
        self._project()
        self._age(len(slopes))
        return scores

    def restart(self) -> None:
        self._table[:, _WEIGHT] = _KEPT_AT_RESTART * self._averages(self._table)
        self._table[:, _LAG] = self._table[:, _SQUARES] = 0
        self._rows = 0

    def _sparse_scores(self, rows: SparseRows) -> tuple[Floats, Floats]:
        return _scores(rows.starts, rows.columns, rows.values, self._table, self._lag_scale)

    def _averages(self, table: Vectors) -> Vectors:
        return table[..., _WEIGHT] - np.float32(self._lag_scale) * table[..., _LAG]

    def _project(self) -> None:
        weights = self._table[:-1, _WEIGHT]
        if self._radius and (norm := np.linalg.norm(weights)) > self._radius:
            change = weights * (self._radius / norm - 1)
            weights += change
            self._table[:-1, _LAG] += change / self._lag_scale

    def _age(self, rows: int) -> None:
        sweeps = (self._rows + rows) // _ROWS_BETWEEN_SWEEPS - self._rows // _ROWS_BETWEEN_SWEEPS
        self._rows += rows
        self._lag_scale *= 0.5 ** (rows / min(_AVERAGE_HALF_LIFE_ROWS, _AVERAGE_SHARE * self._rows))
        if sweeps or self._lag_scale < 1e-6:
            kept = 0.5 ** (sweeps * _ROWS_BETWEEN_SWEEPS / _SQUARES_HALF_LIFE_ROWS)
            _sweep(self._table, self._lag_scale, kept)
            self._lag_scale = 1.0

    def state(self) -> State:
        return {
            "table": self._table[:, :_GRADIENT],
            "lag_scale": self._lag_scale,
            "rows": self._rows,
        }

    def restore(self, state: State) -> None:
        kept = self._table[:, :_GRADIENT]
        kept[:] = restored(state["table"], like=kept)
        self._lag_scale, self._rows = float(state["lag_scale"]), int(state["rows"])
        if not (0 < self._lag_scale <= 1 and self._rows >= 0 and kept[:, _SQUARES].min() >= 0):
            raise ValueError("AdaGrad's state is out of range")


@kernel
def _scores(
    starts: NDArray[np.int64],
    columns: NDArray[np.int32],
    values: Vectors,
    table: Vectors,
    lag_scale: float,
) -> tuple[Floats, Floats]:
    """Under the averaged weights and under the latest, in one pass over the table."""
    scores, unaveraged = np.empty(len(starts) - 1), np.empty(len(starts) - 1)
    for row in range(len(scores)):
        total, lag = np.float64(table[-1, _WEIGHT]), np.float64(table[-1, _LAG])
        for entry in range(np.uint64(starts[row]), np.uint64(starts[row + 1])):
            column = np.uint32(columns[entry])
            total += table[column, _WEIGHT] * values[entry]
            lag += table[column, _LAG] * values[entry]
        scores[row], unaveraged[row] = total - lag_scale * lag, total
    return scores, unaveraged


@kernel
def _update(
    table: Vectors, touched: NDArray[np.uint32], rate: float, growth: float, lag_scale: float
) -> None:
    """Step along the touched part of the gradient, and leave it zero."""
    f32 = np.float32
    for column in touched:
        slope = min(max(table[column, _GRADIENT], f32(-1e15)), f32(1e15))  # its square must fit
        weight, squares = table[column, _WEIGHT], table[column, _SQUARES] + slope * slope
        # Evidence for innocence grows half as fast: friendly words should not buy an insult.
        size = min(max(weight, f32(-0.5) * weight), f32(2))
        change = -f32(rate) * (f32(1) + f32(growth) * size) * slope
        change /= np.sqrt(squares + f32(_SQUARES_FLOOR))
        table[column, _WEIGHT] = weight + change
        table[column, _LAG] += change * f32(1 / lag_scale)
        table[column, _SQUARES], table[column, _GRADIENT] = squares, 0


@kernel
def _sweep(table: Vectors, lag_scale: float, squares_kept: float) -> None:
    for column in range(len(table)):
        lag = table[column, _LAG] * np.float32(lag_scale)
        squares = table[column, _SQUARES] * np.float32(squares_kept)
        # Left to shrink, these would become subnormal numbers, which are slow.
        table[column, _LAG] = lag if abs(lag) > 1e-20 else 0
        table[column, _SQUARES] = squares if squares > 1e-20 else 0
