"""AdaGrad's compiled loops. The table has a row for each feature, and a last for the intercept."""

from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from fopu._base.arrays import Floats, Vectors
from fopu._base.jit import kernel

# A feature's four numbers lie side by side, so that a step costs one cache miss for each.
# The weight's running average is `weight - lag_scale * lag`, so shrinking `lag_scale` moves every
# average towards its weight at once. The pull is the sum of the gradients that pushed the feature's
# rows towards clean.
WEIGHT, LAG, SQUARES, PULL = range(4)

_SQUARES_FLOOR = 0.01
_MEMORY_HALF_LIFE_ROWS = 20_000
_AVERAGE_HALF_LIFE_ROWS = 1500
_AVERAGE_SHARE = 0.15  # early on, the half-life is this share of the rows so far
_LARGEST_GROWTH = 8.0  # past this weight steps grow no more, so that none can run away
_ROWS_BETWEEN_SWEEPS = 8000

Rows: TypeAlias = tuple[NDArray[np.int64], NDArray[np.int32], Vectors]


class Pace(NamedTuple):
    rate: float
    growth: float
    least_slope: float


@kernel
def _score(rows: Rows, row: int, table: Vectors, lag_scale: float) -> tuple[float, float]:
    """A row's score under the averaged weights, and under the latest ones."""
    starts, columns, values = rows
    total, lag = np.float64(table[-1, WEIGHT]), np.float64(table[-1, LAG])
    for entry in range(np.uint64(starts[row]), np.uint64(starts[row + 1])):
        column = np.uint32(columns[entry])
        total += table[column, WEIGHT] * values[entry]
        lag += table[column, LAG] * values[entry]
    return total - lag_scale * lag, total


@kernel
def scores(rows: Rows, table: Vectors, lag_scale: float) -> Floats:
    found = np.empty(len(rows[0]) - 1)
    for row in range(len(found)):
        found[row] = _score(rows, row, table, lag_scale)[0]
    return found


@kernel
def _move(
    table: Vectors,
    column: int | np.uint32,
    slope: np.float32,
    per_lag: np.float32,
    rate: float,
    growth: float,
) -> None:
    slope = min(max(slope, np.float32(-1e15)), np.float32(1e15))  # its square must fit
    weight, squares = table[column, WEIGHT], table[column, SQUARES] + slope * slope
    grown = np.float32(1) + np.float32(growth) * min(abs(weight), np.float32(_LARGEST_GROWTH))
    change = -np.float32(rate) * grown * slope / np.sqrt(squares + np.float32(_SQUARES_FLOOR))
    table[column, WEIGHT], table[column, SQUARES] = weight + change, squares
    table[column, LAG] += change * per_lag


@kernel
def update(table: Vectors, gradient: Vectors, lag_scale: float, pace: Pace) -> None:
    per_lag, last = np.float32(1 / lag_scale), len(table) - 1
    for column in range(last + 1):
        if gradient[column]:
            _move(
                table, column, gradient[column], per_lag, pace.rate, pace.growth * (column < last)
            )


@kernel
def follow(
    rows: Rows,
    observations: tuple[Floats, ...],
    probes: Rows,
    probe_starts: NDArray[np.int64],
    table: Vectors,
    clock: Floats,
    pace: Pace,
    are_new: bool,
) -> tuple[Floats, Floats, float]:
    """Score and learn each row in turn. Returns their scores, the probes', and the slopes' sum.

    Unless the rows `are_new`, no time passes, and the averages move at once with the weights.
    """
    (starts, columns, values), (shifts, before, after, weights) = rows, observations
    found, probed = np.empty(len(shifts)), np.empty(probe_starts[-1])
    last, total = len(table) - 1, 0.0
    for row in range(len(found)):
        for probe in range(probe_starts[row], probe_starts[row + 1]):
            probed[probe] = _score(probes, probe, table, clock[0])[0]
        found[row], latest = _score(rows, row, table, clock[0])
        odds = latest + shifts[row]
        slope = 1 / (1 + np.exp(-odds - before[row])) - 1 / (1 + np.exp(-odds - after[row]))
        if abs(slope) > pace.least_slope:
            step, per_lag = np.float32(slope * weights[row]), np.float32(are_new / clock[0])
            pull = step if are_new and step > 0 else np.float32(0)
            for entry in range(np.uint64(starts[row]), np.uint64(starts[row + 1])):
                column = np.uint32(columns[entry])
                _move(table, column, step * values[entry], per_lag, pace.rate, pace.growth)
                table[column, PULL] += pull * values[entry]
            _move(table, last, step, per_lag, pace.rate, 0.0)
            table[last, PULL] += pull
            total += float(step)
        if are_new:
            age(table, clock, 1)
    return found, probed, total


@kernel
def level(table: Vectors) -> float:
    """The mean score of the rows that make up the pull, up to a factor."""
    total = 0.0
    for column in range(len(table)):
        total += table[column, PULL] * table[column, WEIGHT]
    return total


@kernel
def age(table: Vectors, clock: Floats, rows: int) -> None:
    """Let the averages catch up, and now and then forget a share of the old gradients."""
    sweeps = (clock[1] + rows) // _ROWS_BETWEEN_SWEEPS - clock[1] // _ROWS_BETWEEN_SWEEPS
    clock[1] += rows
    clock[0] *= 0.5 ** (rows / min(_AVERAGE_HALF_LIFE_ROWS, _AVERAGE_SHARE * clock[1]))
    if not sweeps and clock[0] > 1e-6:
        return
    kept = np.float32(0.5 ** (sweeps * _ROWS_BETWEEN_SWEEPS / _MEMORY_HALF_LIFE_ROWS))
    for column in range(len(table)):
        for part, factor in ((LAG, np.float32(clock[0])), (SQUARES, kept), (PULL, kept)):
            value = table[column, part] * factor
            # Left to shrink, these would become subnormal numbers, which are slow.
            table[column, part] = value if abs(value) > 1e-20 else 0
    clock[0] = 1.0
