"""The linear model, over dense or sparse rows."""

from dataclasses import dataclass
from typing import ClassVar, Literal

from fopu._base.errors import FopuError
from fopu._base.public import public
from fopu._core.learners.descent import check_steps
from fopu._core.learners.linear_adagrad import AdaGradLearner
from fopu._core.learners.linear_descent import DescentLearner

LinearLearner = AdaGradLearner | DescentLearner

DEFAULT_RATES = {"adagrad": 0.7, "ogd": 1.0, "adam": 0.001}


@public
@dataclass(frozen=True)
class Linear:
    """A linear model.

    Parameters
    ----------
    optimizer
        "adagrad" gives each feature its own step. "ogd" is the paper's projected, proximal online
        gradient descent (Eq. 4, App. C), and "adam" its offline optimiser.
    rate
        The step size; for "ogd", that of the first round. By default 0.7, 1 and 0.001.
    l2
        The weight of the regulariser `|w|^2 / 2`.
    radius
        If given, each step ends by projecting the weights onto the ball of this radius.
    """

    kind: ClassVar[str] = "linear"
    optimizer: Literal["adagrad", "ogd", "adam"] = "adagrad"
    rate: float | None = None
    l2: float = 0.0
    radius: float | None = None

    def __post_init__(self) -> None:
        if self.optimizer not in DEFAULT_RATES:
            raise FopuError(f"The optimizer is adagrad, ogd or adam; not {self.optimizer!r}.")
        check_steps(self.l2, rate=self.rate, radius=self.radius)

    def build(self, width: int, seed: int) -> LinearLearner:
        rate = self.rate or DEFAULT_RATES[self.optimizer]
        if self.optimizer == "adagrad":
            return AdaGradLearner(width, rate, self.l2, self.radius)
        return DescentLearner(width, self.optimizer, rate, self.l2, self.radius)
