"""A network's weights, and their update by Hedge backpropagation."""

from typing import TYPE_CHECKING

import numpy as np
import torch

from fopu._base.arrays import Features, Floats, State, Vectors, restored
from fopu._base.errors import FopuError
from fopu._core.learners.base import Criterion, diverged
from fopu._core.learners.descent import Descent
from fopu._core.learners.networks.architecture import Architecture, InputKind, input_kind
from fopu._core.learners.networks.hedge import reweigh

if TYPE_CHECKING:
    from fopu._core.learners.networks.settings import Network

_DEFAULT_RATES = {"adam": 0.01, "ogd": 1.0}
_LARGEST_WEIGHT = 1e4
_ROWS_PER_PASS = {"vectors": 1024, "sparse": 1024, "tokens": 256}


class NetworkLearner:
    """The first round shows what kind of input there is, so the weights are made then."""

    def __init__(self, settings: "Network", width: int, seed: int) -> None:
        self.settings = settings
        self._width, self._seed = width, seed
        rate = settings.rate or _DEFAULT_RATES[settings.optimizer]
        self._descent = Descent(settings.optimizer, rate, settings.l2)
        heads = settings.layers + 1 if settings.hedge else 1
        self.shares = np.full(heads, 1 / heads)
        self._architecture: Architecture | None = None
        self._weights = self._moments = np.zeros(0, np.float32)
        self._rounds = 0

    def scores(self, features: Features) -> Floats:
        scores = np.zeros(len(features))
        if not self._rounds:
            return scores
        architecture, weights = self._reading(features), torch.from_numpy(self._weights)
        step = _ROWS_PER_PASS[architecture.reads]
        with torch.inference_mode():
            for start in range(0, len(features), step):
                heads = architecture.head_scores(weights, features[start : start + step])
                scores[start : start + step] = self.shares @ heads.numpy()
        return scores

    def step(self, features: Features, criterion: Criterion) -> Floats:
        scores = self.scores(features)
        if not self._rounds:
            self._weights = self._start(input_kind(features)).initial_weights(self._seed)
        (losses, gradient), rounds = self._backpropagate(features, criterion), self._rounds + 1
        with np.errstate(all="ignore"):
            change, moments = self._descent.step(gradient, self._moments, rounds, len(features))
            weights = (self._weights - change).astype(np.float32)
        if not (np.abs(weights).max() < _LARGEST_WEIGHT and np.isfinite(moments).all()):
            raise diverged(self.settings.optimizer, self._descent.rate)
        self._weights, self._moments[:], self._rounds = weights, moments, rounds
        self.shares = reweigh(self.shares, losses, self.settings.discount)
        return scores

    def _start(self, reads: InputKind) -> Architecture:
        self._architecture = architecture = Architecture(self.settings, self._width, reads)
        self._weights = np.zeros(architecture.size, np.float32)
        self._moments = self._descent.first_moments(architecture.size)
        return architecture

    def _reading(self, features: Features) -> Architecture:
        assert self._architecture is not None
        if (given := input_kind(features)) != (learned := self._architecture.reads):
            raise FopuError(f"This network learned from {learned} input, and cannot read {given}.")
        return self._architecture

    def _backpropagate(self, features: Features, criterion: Criterion) -> tuple[Floats, Vectors]:
        """Each head's loss, and the gradient of their mix plus the regulariser."""
        architecture = self._reading(features)
        with torch.enable_grad():
            weights = torch.from_numpy(self._weights).requires_grad_()
            heads = architecture.head_scores(weights, features)
        scores = heads.detach().numpy().astype(np.float64)
        if not np.isfinite(scores).all():
            raise diverged(self.settings.optimizer, self._descent.rate)
        losses, slopes = zip(*map(criterion, range(len(scores)), scores), strict=True)
        if not np.isfinite(losses).all():
            raise diverged(self.settings.optimizer, self._descent.rate)
        mixed = torch.from_numpy(self.shares[:, None] * np.array(slopes)).float()
        gradient: Vectors = torch.autograd.grad(heads, weights, mixed)[0].numpy()
        if self.settings.l2:
            gradient += np.float32(self.settings.l2) * self._weights * architecture.regularised
        return np.array(losses), gradient

    def state(self) -> State:
        if not self._rounds or self._architecture is None:
            return {"rounds": 0}
        return {
            "rounds": self._rounds,
            "reads": self._architecture.reads,
            "weights": self._weights,
            "moments": self._moments,
            "shares": self.shares,
        }

    def restore(self, state: State) -> None:
        self._rounds = max(int(state["rounds"]), 0)
        if not self._rounds:
            self.shares = np.full(len(self.shares), 1 / len(self.shares))
            return
        self._start(state["reads"])
        self._weights = restored(state["weights"], like=self._weights)
        self._moments = restored(state["moments"], like=self._moments)
        self.shares = restored(state["shares"], like=self.shares)
