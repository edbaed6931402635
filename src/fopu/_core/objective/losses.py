"""Surrogates of the zero-one loss. Each maps margins `y * f` to values and slopes."""

from collections.abc import Callable
from typing import TypeAlias

import numpy as np

from fopu._base.arrays import Floats, sigmoid

Loss: TypeAlias = Callable[[Floats], tuple[Floats, Floats]]


def double_hinge(margins: Floats) -> tuple[Floats, Floats]:
    """`max(-z, 0, (1 - z) / 2)`, the paper's choice: it keeps the unbiased PU risk convex."""
    values = np.maximum(-margins, np.maximum(0.0, (1 - margins) / 2))
    return values, -0.5 * (margins < 1) - 0.5 * (margins < -1)


def logistic(margins: Floats) -> tuple[Floats, Floats]:
    return np.logaddexp(0, -margins), -sigmoid(-margins)


def sigmoid_loss(margins: Floats) -> tuple[Floats, Floats]:
    values = sigmoid(-margins)
    return values, -values * (1 - values)


def square(margins: Floats) -> tuple[Floats, Floats]:
    return (1 - margins) ** 2 / 4, (margins - 1) / 2


LOSSES: dict[str, Loss] = {
    "double_hinge": double_hinge,
    "logistic": logistic,
    "sigmoid": sigmoid_loss,
    "square": square,
}
