"""Settings of the paper's neural networks. PyTorch is imported only when one is built."""

from dataclasses import dataclass
from typing import ClassVar, Literal

import numpy as np

from fopu._base.errors import FopuError, require
from fopu._base.public import public
from fopu._core.learners.base import Learner
from fopu._core.learners.descent import check_steps

_LIMITS = {"layers": 16, "size": 1024}


@dataclass(frozen=True)
class Network:
    """What the MLP and the LSTM have in common."""

    kind: ClassVar[str]
    layers: int
    size: int
    hedge: bool = True
    optimizer: Literal["adam", "ogd"] = "adam"
    rate: float | None = None
    l2: float = 0.0
    discount: float = 0.99

    def __post_init__(self) -> None:
        for name, most in _LIMITS.items():
            value = getattr(self, name)
            if not isinstance(value, int | np.integer) or not 1 <= value <= most:
                raise FopuError(f"{name} must be a whole number from 1 to {most}, not {value!r}.")
        if self.optimizer not in ("adam", "ogd"):
            raise FopuError(f"A network's optimizer is adam or ogd; not {self.optimizer!r}.")
        check_steps(self.l2, rate=self.rate)
        if not 0 < self.discount < 1:
            raise FopuError(f"The discount must lie between 0 and 1, not {self.discount}.")

    def build(self, width: int, seed: int) -> Learner:
        require("torch", "networks")
        from fopu._core.learners.networks.learner import NetworkLearner

        return NetworkLearner(self, width, seed)


@public
@dataclass(frozen=True)
class MLP(Network):
    """A multilayer perceptron with ReLU units.

    Parameters
    ----------
    layers, size
        The number of hidden layers, and of units in each.
    hedge
        Hedge backpropagation (App. D): the input and each layer have a head of their own, and the
        score is a mix of the heads that favours those with less loss. Without it, only the last
        layer has a head.
    optimizer
        "adam", or "ogd" for the paper's proximal online gradient descent (Eq. 4).
    rate
        The step size; for "ogd", that of the first round. By default 0.01 and 1.
    l2
        The weight of the regulariser `|w|^2 / 2`.
    discount
        Each round multiplies a head's share by this, to the power of the head's loss.
    """

    kind: ClassVar[str] = "mlp"
    layers: int = 2
    size: int = 64


@public
@dataclass(frozen=True)
class LSTM(Network):
    """An LSTM, with the same parameters as `MLP`.

    With the `Tokens` encoder it reads each text word by word. With any other it sees a sequence of
    one vector, as in the paper.
    """

    kind: ClassVar[str] = "lstm"
    layers: int = 1
    size: int = 128
