"""The linear model, over dense or sparse rows."""

from dataclasses import dataclass
from typing import ClassVar, Literal

import numpy as np

from fopu._arrays import Features, Floats, SparseRows, State, Vectors, restored
from fopu._errors import DivergenceError, FopuError
from fopu._learners import linear_kernels as kernels
from fopu._learners.base import Criterion

_DEFAULT_RATES = {"adagrad": 0.7, "ogd": 1.0, "adam": 0.001}
_LARGEST_WEIGHT = 1e8
_ADAGRAD_FLOOR = 1e-3
# AdaGrad's steps would shrink for ever; forgetting old gradients lets it follow a new topic.
_HALF_LIFE_ROWS = 20_000
_ROWS_BETWEEN_DECAYS = 4000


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
        if self.optimizer not in _DEFAULT_RATES:
            raise FopuError(f"The optimizer is adagrad, ogd or adam; not {self.optimizer!r}.")
        for name in ("rate", "radius"):
            if (value := getattr(self, name)) is not None and not 0 < value < np.inf:
                raise FopuError(f"The {name} must be above 0, not {value}.")
        if not 0 <= self.l2 < np.inf:
            raise FopuError(f"l2 must be 0 or more, not {self.l2}.")

    def build(self, width: int, seed: int) -> "LinearLearner":
        return LinearLearner(self, width)


class LinearLearner:
    """Weights for `width` features, and one more for the intercept."""

    def __init__(self, settings: Linear, width: int) -> None:
        self.settings = settings
        self._rate = settings.rate or _DEFAULT_RATES[settings.optimizer]
        self._weights = np.zeros(width + 1, np.float32)
        moments = {"ogd": 0, "adagrad": 1, "adam": 2}[settings.optimizer]
        self._moments = np.zeros((moments, width + 1), np.float32)
        self._scratch = np.zeros(width + 1, np.float32)
        self._rounds = 0
        self._rows = 0

    @property
    def weights(self) -> Vectors:
        return self._weights[:-1]

    @property
    def intercept(self) -> float:
        return float(self._weights[-1])

    def scores(self, features: Features) -> Floats:
        if isinstance(features, SparseRows):
            sums = kernels.dot(features.starts, features.columns, features.values, self._weights)
        else:  # unlike BLAS, einsum rounds a row the same in any batch
            sums = np.einsum("ij,j->i", features, self.weights, dtype=np.float64)
        return np.asarray(sums + self.intercept)

    def step(self, features: Features, criterion: Criterion, scores: Floats) -> None:
        _, slopes = criterion(0, scores)
        if not np.isfinite(slopes).all():
            raise self._divergence()
        settings = self.settings
        plain_adagrad = settings.optimizer == "adagrad" and not (settings.l2 or settings.radius)
        # AdaGrad moves a weight by at most its rate, so a sane rate needs no way back.
        if plain_adagrad and isinstance(features, SparseRows) and self._rate <= 100:
            self._sparse_step(features, slopes * len(slopes))
        else:
            self._dense_step(self._gradient(features, slopes), len(slopes))
        self._count(len(slopes))

    def _sparse_step(self, rows: SparseRows, slopes: Floats) -> None:
        touched = kernels.add_rows(rows.starts, rows.columns, rows.values, slopes, self._scratch)
        self._scratch[-1] = slopes.sum()
        for columns in (touched, np.array([len(self._weights) - 1], np.uint32)):
            kernels.adagrad(
                columns, self._scratch, self._weights, self._moments[0], self._rate, _ADAGRAD_FLOOR
            )

    def _gradient(self, features: Features, slopes: Floats) -> Floats:
        if isinstance(features, SparseRows):
            sums = np.zeros(features.width, np.float32)
            kernels.add_rows(features.starts, features.columns, features.values, slopes, sums)
        else:
            sums = slopes.astype(features.dtype if features.dtype == "f4" else "f8") @ features
        return np.append(sums + self.settings.l2 * self.weights, slopes.sum())

    def _dense_step(self, gradient: Floats, rows: int) -> None:
        settings, rounds = self.settings, self._rounds + 1
        if settings.optimizer == "adagrad":
            moments = self._moments + (rows * gradient) ** 2
            change = self._rate * rows * gradient / np.sqrt(moments[0] + _ADAGRAD_FLOOR)
        elif settings.optimizer == "ogd":
            moments = self._moments.astype(np.float64)
            proximal = 1 / np.sqrt(rows) + settings.l2 * rounds
            change = gradient / (np.sqrt(rounds) / self._rate + proximal)
        else:
            kept = np.array([[0.9], [0.999]])
            moments = kept * self._moments + (1 - kept) * np.array([gradient, gradient**2])
            mean, square = moments / (1 - kept**rounds)
            change = self._rate * mean / (np.sqrt(square) + 1e-8)
        weights = self._weights - change
        if settings.radius and (norm := np.linalg.norm(weights[:-1])) > settings.radius:
            weights[:-1] *= settings.radius / norm
        if not (np.abs(weights).max() < _LARGEST_WEIGHT and (moments < 1e38).all()):
            raise self._divergence()
        self._weights[:], self._moments[:] = weights, moments

    def _count(self, rows: int) -> None:
        decays = (self._rows + rows) // _ROWS_BETWEEN_DECAYS - self._rows // _ROWS_BETWEEN_DECAYS
        if decays and self.settings.optimizer == "adagrad":
            self._moments *= np.float32(0.5 ** (decays * _ROWS_BETWEEN_DECAYS / _HALF_LIFE_ROWS))
            self._moments[self._moments < 1e-20] = 0  # subnormal numbers are slow
        self._rounds += 1
        self._rows += rows

    def _divergence(self) -> DivergenceError:
        return DivergenceError(
            f"Learning diverged in round {self._rounds + 1} with {self.settings.optimizer} at "
            f"rate={self._rate:g}. Lower the rate, or scale the features."
        )

    def state(self) -> State:
        return {
            "weights": self._weights,
            "moments": self._moments,
            "rounds": self._rounds,
            "rows": self._rows,
        }

    def restore(self, state: State) -> None:
        self._weights = restored(state["weights"], like=self._weights)
        self._moments = restored(state["moments"], like=self._moments)
        self._rounds, self._rows = int(state["rounds"]), int(state["rows"])
