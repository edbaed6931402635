"""A linear model under the paper's optimisers."""

import numpy as np

from fopu._base.arrays import Features, Floats, State, Vectors, restored
from fopu._core.learners.base import Criterion, diverged
from fopu._core.learners.descent import Descent
from fopu._core.learners.products import product, transposed_product

_LARGEST_WEIGHT = 1e8


class DescentLearner:
    """The last weight is the intercept, which is neither regularised nor projected."""

    def __init__(
        self, width: int, optimizer: str, rate: float, l2: float, radius: float | None
    ) -> None:
        self._descent, self._radius = Descent(optimizer, rate, l2), radius
        self._weights = np.zeros(width + 1, np.float32)
        self._moments = self._descent.first_moments(width + 1)
        self._rounds = 0

    @property
    def weights(self) -> Vectors:
        return self._weights[:-1]

    @property
    def intercept(self) -> float:
        return float(self._weights[-1])

    def scores(self, features: Features) -> Floats:
        return product(features, self.weights) + self.intercept

    def step(self, features: Features, criterion: Criterion) -> Floats:
        scores = self.scores(features)
        _, slopes = criterion(0, scores)
        rounds = self._rounds + 1
        with np.errstate(all="ignore"):  # overflow is caught below
            shrinkage = self._descent.l2 * self.weights
            gradient = np.append(transposed_product(features, slopes) + shrinkage, slopes.sum())
            change, moments = self._descent.step(gradient, self._moments, rounds, len(slopes))
            weights = self._weights - change
            if self._radius and (norm := np.linalg.norm(weights[:-1])) > self._radius:
                weights[:-1] *= self._radius / norm
        if not (np.abs(weights).max() < _LARGEST_WEIGHT and (moments < 1e38).all()):
            raise diverged(self._descent.optimizer, self._descent.rate)
        self._weights[:], self._moments[:], self._rounds = weights, moments, rounds
        return scores

    def state(self) -> State:
        return {"weights": self._weights, "moments": self._moments, "rounds": self._rounds}

    def restore(self, state: State) -> None:
        self._weights = restored(state["weights"], like=self._weights)
        self._moments = restored(state["moments"], like=self._moments)
        self._rounds = max(int(state["rounds"]), 0)
