"""Arrays that are mostly zeros, as hashed weights are, stored without them and without loss.

Such an array becomes three: its other values, under its own name; its shape; and a mark for each
cell that holds one of those values.
"""

import math
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Arrays: TypeAlias = dict[str, NDArray[Any]]

_SHAPE, _MARKS = " shape", " marks"
_FEWEST_CELLS = 1 << 12


def without_zeros(arrays: Arrays) -> Arrays:
    stored = dict(arrays)
    for name, array in arrays.items():
        marks = array.reshape(-1).view(f"u{array.itemsize}") != 0  # by bits, so -0.0 stays
        if array.size >= _FEWEST_CELLS and np.count_nonzero(marks) < array.size / 2:
            stored[name] = np.compress(marks, array)
            stored[name + _SHAPE] = np.array(array.shape, "<i8")
            stored[name + _MARKS] = np.packbits(marks)
    return stored


def with_zeros(stored: Arrays, most_bytes: int) -> Arrays:
    arrays = dict(stored)
    for name in [name for name in stored if name + _SHAPE in stored]:
        values, shape = arrays[name], arrays.pop(name + _SHAPE).tolist()
        marks, cells = arrays.pop(name + _MARKS), math.prod(shape)
        most_bytes -= cells * values.itemsize
        if most_bytes < 0 or not 0 <= 8 * marks.size - cells < 8:
            raise ValueError("an array claims too many cells")
        arrays[name] = np.zeros(shape, values.dtype)
        arrays[name].reshape(-1)[np.flatnonzero(np.unpackbits(marks).view(np.bool_))] = values
    return arrays
