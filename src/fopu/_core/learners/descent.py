"""The paper's optimisers, for any flat vector of weights: online gradient descent, and Adam."""

from math import inf
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fopu._base.errors import FopuError

Array = NDArray[np.floating[Any]]

_ADAM_KEPT = [[0.9], [0.999]]


class Descent(NamedTuple):
    optimizer: str
    rate: float
    l2: float

    def first_moments(self, size: int) -> NDArray[np.float32]:
        return np.zeros((len(_ADAM_KEPT) * (self.optimizer == "adam"), size), np.float32)

    def step(self, gradient: Array, moments: Array, rounds: int, rows: int) -> tuple[Array, Array]:
        """What to take from the weights in this round, counted from 1, and the next moments."""
        if self.optimizer == "ogd":
            # Eq. 4's proximal term has no gradient at the old weights; it shortens the step.
            return gradient / (rounds**0.5 / self.rate + rows**-0.5 + self.l2 * rounds), moments
        kept = np.array(_ADAM_KEPT, gradient.dtype)
        moments = kept * moments + (1 - kept) * np.stack([gradient, gradient**2])
        moments[np.abs(moments) < 1e-30] = 0  # subnormal numbers are slow
        mean, square = moments / (1 - kept**rounds)
        return self.rate * mean / (np.sqrt(square) + 1e-8), moments


def check_steps(l2: float, **sizes: float | None) -> None:
    for name, size in sizes.items():
        if size is not None and not 0 < size < inf:
            raise FopuError(f"The {name} must be above 0, not {size}.")
    if not 0 <= l2 < inf:
        raise FopuError(f"l2 must be 0 or more, not {l2}.")
