"""Names for the arrays that pass between the parts."""

from dataclasses import dataclass
from typing import Any, TypeAlias, TypeVar, cast

import numpy as np
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.float64]
Bools: TypeAlias = NDArray[np.bool_]
Vectors: TypeAlias = NDArray[np.float32]
Keys: TypeAlias = NDArray[np.uint64]  # hashes
_Array = TypeVar("_Array", bound=NDArray[Any])

# What a part saves: nested dicts and lists of JSON values and NumPy arrays.
State: TypeAlias = dict[str, Any]


@dataclass(frozen=True, slots=True)
class SparseRows:
    """Compressed sparse rows. Unlike SciPy's, a slice copies nothing and costs a microsecond."""

    starts: NDArray[np.int64]
    columns: NDArray[np.int32]
    values: NDArray[np.float32]
    width: int

    def __len__(self) -> int:
        return len(self.starts) - 1

    def __getitem__(self, rows: slice | NDArray[np.intp]) -> "SparseRows":
        if isinstance(rows, slice):
            first, stop, _ = rows.indices(len(self))
            return SparseRows(self.starts[first : stop + 1], self.columns, self.values, self.width)
        starts, entries = gathered(self.starts, rows)
        return SparseRows(starts, self.columns[entries], self.values[entries], self.width)

    @property
    def shape(self) -> tuple[int, int]:
        return len(self), self.width


# A row for each example: sparse, dense, or token numbers padded with 0 (for a sequence model).
Features: TypeAlias = SparseRows | NDArray[Any]


def gathered(
    starts: NDArray[np.int64], rows: NDArray[np.intp]
) -> tuple[NDArray[np.int64], NDArray[np.intp]]:
    """For some rows of a ragged array: their new starts, and where their entries stand now."""
    lengths = starts[rows + 1] - starts[rows]
    new_starts = np.concatenate([[0], np.cumsum(lengths)])
    shifts = np.repeat(starts[rows] - new_starts[:-1], lengths)
    return new_starts, shifts + np.arange(new_starts[-1])


def sigmoid(scores: Floats) -> Floats:
    """The logistic function, without overflow. SciPy's would cost every command its import."""
    chances: Floats = 1 / (1 + np.exp(-np.maximum(scores, -700)))
    return chances


def restored(saved: object, *, like: _Array) -> _Array:
    """A copy of a saved array, checked first: the kernels trust the shapes they are given."""
    array = np.array(saved, dtype=like.dtype)
    if array.shape != like.shape or not np.isfinite(array).all():
        raise ValueError(f"expected finite numbers in the shape {like.shape}, not {array.shape}")
    return cast("_Array", array)
