"""Compiled products over sparse rows."""

import numpy as np
from numpy.typing import NDArray

from fopu._base.arrays import Features, Floats, SparseRows, Vectors
from fopu._base.jit import kernel


def product(features: Features, weights: Vectors) -> Floats:
    """`features @ weights`. Unlike with BLAS, a row is rounded the same in any batch."""
    if isinstance(features, SparseRows):
        return _product(features.starts, features.columns, features.values, weights)
    return np.asarray(np.einsum("ij,j->i", features, weights, dtype=np.float64))


def transposed_product(features: Features, factors: Floats) -> Floats | Vectors:
    """`factors @ features`."""
    if isinstance(features, SparseRows):
        totals = np.zeros(features.width, np.float32)
        add_rows(features.starts, features.columns, features.values, factors, totals)
        return totals
    return np.asarray(factors.astype("f4" if features.dtype == "f4" else "f8") @ features)


@kernel
def _product(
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
    count = np.uint64(0)
    for row in range(len(factors)):
        factor = np.float32(factors[row])
        for entry in range(np.uint64(starts[row]), np.uint64(starts[row + 1])):
            column = np.uint32(columns[entry])
            before = totals[column]
            totals[column] = before + factor * values[entry]
            touched[count] = column  # kept only if the count moves on: a branch here mispredicts
            count += np.uint64(before == 0)
    return touched[:count]
