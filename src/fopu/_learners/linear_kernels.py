"""Compiled products and updates over sparse rows."""

import numpy as np
from numpy.typing import NDArray

from fopu._arrays import Floats, Vectors
from fopu._jit import kernel


@kernel
def dot(
    starts: NDArray[np.int64], columns: NDArray[np.int32], values: Vectors, weights: Vectors
) -> Floats:
    scores = np.empty(len(starts) - 1)
    for row in range(len(scores)):
        total = 0.0
        for entry in range(np.uint64(starts[row]), np.uint64(starts[row + 1])):
            total += weights[np.uint32(columns[entry])] * values[entry]
        scores[row] = total
    return scores


@kernel
def add_rows(
    starts: NDArray[np.int64],
    columns: NDArray[np.int32],
    values: Vectors,
    factors: Floats,
    totals: Vectors,
) -> NDArray[np.uint32]:
    """Add each row, times its factor, to `totals`. Returns the columns that were zero before."""
    touched = np.empty(starts[-1] - starts[0] + 1, np.uint32)
    count = 0
    for row in range(len(factors)):
        factor = np.float32(factors[row])
        for entry in range(np.uint64(starts[row]), np.uint64(starts[row + 1])):
            column = np.uint32(columns[entry])
            before = totals[column]
            totals[column] = before + factor * values[entry]
            touched[count] = column  # kept only if the count moves on: a branch here mispredicts
            count += before == 0
    return touched[:count]


@kernel
def adagrad(
    touched: NDArray[np.uint32],
    gradient: Vectors,
    weights: Vectors,
    squares: Vectors,
    rate: float,
    floor: float,
) -> None:
    """Step along the touched columns of `gradient`, and leave it zero."""
    for column in touched:
        slope = gradient[column]
        gradient[column] = 0
        squares[column] += slope * slope
        weights[column] -= np.float32(rate) * slope / np.sqrt(squares[column] + np.float32(floor))
