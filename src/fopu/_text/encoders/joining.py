"""Sparse rows with a dense vector after each."""

import numpy as np
from numpy.typing import NDArray

from fopu._base.arrays import Features, SparseRows, Vectors
from fopu._base.jit import kernel

_LENGTH = 0.4


def joined(rows: SparseRows, vectors: Features) -> SparseRows:
    """All vectors get one length, so that any encoder weighs the same against the words."""
    dense = np.asarray(vectors, np.float32)
    dense = dense * (_LENGTH / np.maximum(np.linalg.norm(dense, axis=1, keepdims=True), 1e-9))
    arrays = _join(rows.starts, rows.columns, rows.values, dense, rows.width)
    return SparseRows(*arrays, rows.width + dense.shape[1])


@kernel
def _join(
    starts: NDArray[np.int64],
    columns: NDArray[np.int32],
    values: Vectors,
    dense: Vectors,
    width: int,
) -> tuple[NDArray[np.int64], NDArray[np.int32], Vectors]:
    size = starts[-1] - starts[0] + dense.size
    new_starts, at = np.zeros(len(starts), np.int64), 0
    new_columns, new_values = np.empty(size, np.int32), np.empty(size, np.float32)
    for row in range(len(dense)):
        for entry in range(starts[row], starts[row + 1]):
            new_columns[at], new_values[at] = columns[entry], values[entry]
            at += 1
        for column in range(dense.shape[1]):
            new_columns[at], new_values[at] = width + column, dense[row, column]
            at += 1
        new_starts[row + 1] = at
    return new_starts, new_columns, new_values
