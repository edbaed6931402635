"""Products of features, sparse or dense, with a vector."""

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
        _add_rows(features.starts, features.columns, features.values, factors, totals)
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
def _add_rows(
    starts: NDArray[np.int64],
    columns: NDArray[np.int32],
    values: Vectors,
    factors: Floats,
    totals: Vectors,
) -> None:
    for row, factor in enumerate(factors.astype(np.float32)):
        for entry in range(np.uint64(starts[row]), np.uint64(starts[row + 1])):
            totals[np.uint32(columns[entry])] += factor * values[entry]
