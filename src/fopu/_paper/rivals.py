"""Offline methods that the paper weighs against its own. All are given the true prior.

Robust-PU (Zhu et al. 2023; App. H) and Dist-PU (Zhao et al. 2022; §5.4) each warm up for half of
the epochs and then refine at a tenth of the rate. Their constants are their authors' defaults.
"""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import chain
from typing import NamedTuple, TypeAlias

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits as cross_entropy

from fopu._base.arrays import Bools, Floats, Vectors, sigmoid
from fopu._core.learners import Learner
from fopu._core.objective import Evidence, LabelWeights, Objective, ObjectiveState, weights
from fopu._paper.plan import OFFLINE_RATE, Cell
from fopu._paper.splits import Part

Rows: TypeAlias = NDArray[np.intp]
Epochs: TypeAlias = Iterator[tuple[int, Learner]]

_FIRST_PACE, _LAST_PACE = 0.1, 2.0
_WARM_ENTROPY, _LAST_ENTROPY, _MIXED_ENTROPY = 0.002, 0.004, 0.04
_MIXUP_WEIGHT, _MIXUP_CONCENTRATION = 5.0, 6.0


class Stages(NamedTuple):
    """Each epoch's batches of rows, and the learner to step on them."""

    batches: list[list[Rows]]
    build: Callable[[float], Learner]  # a new one, with that rate

    def warm_up(self, step: Callable[[Learner, Rows], None]) -> Learner:
        """Step through the first half of the epochs. Gives a slower learner with those weights."""
        learner, slower = self.build(OFFLINE_RATE), self.build(OFFLINE_RATE / 10)
        for rows in chain.from_iterable(self.batches[: len(self.batches) // 2]):
            step(learner, rows)
        slower.restore(learner.state())
        return slower

    def refining(self) -> Iterator[tuple[int, float]]:
        """Each later epoch, and how far through them it is, from 0 to 1."""
        later = range(len(self.batches) // 2, len(self.batches))
        return zip(later, np.linspace(0, 1, len(later)).tolist(), strict=True)


def epochs(cell: Cell, seed: int, training: Part, orders: list[Rows], batch_rows: int) -> Epochs:
    """The learner after each epoch past the warm-up, with the number of epochs done."""
    assert training.labels is not None
    batches = [np.split(order, range(batch_rows, len(order), batch_rows)) for order in orders]
    stages = Stages(batches, lambda rate: cell.learner(rate).build(training.rows.shape[1], seed))
    if cell.risk == "dist-pu":
        return _dist_pu(stages, training, float(training.labels.mean()), seed)
    method = _robust_pu if cell.risk == "robust-pu" else _group_upu
    return method(stages, training, training.labels)


def self_paced(scores: Floats, reported: Bools, pace: float) -> LabelWeights:
    """Robust-PU trusts a row's label less the more loss it has, and less so as the pace grows."""
    trust = np.exp(-np.logaddexp(0, np.where(reported, -scores, scores)) / pace**2)
    return LabelWeights(trust * reported, trust * ~reported)


def distribution_loss(reported: Bools, prior: float, sharpening: float, scores: Tensor) -> Tensor:
    """Dist-PU: the mean probability should be 1 among reports, and the prior among all rows."""
    chances = scores.sigmoid()
    missed = (1 - chances[torch.tensor(reported)]).sum() / max(int(reported.sum()), 1)
    return missed + (chances.mean() - prior).abs() / (2 * prior) + sharpening * _entropy(scores)


def mixup_loss(plain_loss: Callable[[Tensor], Tensor], targets: Floats, scores: Tensor) -> Tensor:
    """Dist-PU's second stage. `scores` holds a batch's rows and then as many blends of them."""
    plain, blended = scores.chunk(2)
    fitted = cross_entropy(blended, torch.tensor(targets))
    return plain_loss(plain) + _MIXUP_WEIGHT * fitted + _MIXED_ENTROPY * _entropy(blended)


def _group_upu(stages: Stages, training: Part, labels: Bools) -> Epochs:
    """uPU with a prior for the group and another for the rest (App. A)."""
    sides = np.column_stack([training.group, ~training.group])
    priors = (labels @ sides.astype(np.float64)) / np.maximum(sides.sum(axis=0), 1)
    by_side = weights.from_group_priors(training.reported, sides, priors)
    learner = stages.build(OFFLINE_RATE)
    for epoch, batches in enumerate(stages.batches, 1):
        for rows in batches:
            _step_on_risk("upu", "double_hinge", training, by_side, learner, rows)
        yield epoch, learner


def _robust_pu(stages: Stages, training: Part, labels: Bools) -> Epochs:
    reported = training.reported
    by_prior = weights.from_labels(reported * labels.sum() / max(reported.sum(), 1))
    learner = stages.warm_up(partial(_step_on_risk, "nnpu", "double_hinge", training, by_prior))
    for epoch, progress in stages.refining():
        pace = _FIRST_PACE + progress * (_LAST_PACE - _FIRST_PACE)
        trusted = self_paced(learner.scores(training.rows), reported, pace)
        for rows in stages.batches[epoch]:
            _step_on_risk("pn", "logistic", training, trusted, learner, rows)
        yield epoch + 1, learner


def _dist_pu(stages: Stages, training: Part, prior: float, seed: int) -> Epochs:
    features, reported, rng = training.rows, training.reported, np.random.default_rng(seed)

    def loss(rows: Rows, sharpening: float = _WARM_ENTROPY) -> Callable[[Tensor], Tensor]:
        return partial(distribution_loss, reported[rows], prior, sharpening)

    learner = stages.warm_up(lambda learner, rows: _step(learner, features[rows], loss(rows)))
    for epoch, progress in stages.refining():
        sharpening = _LAST_ENTROPY * (1 - np.cos(progress * np.pi / 2))
        guesses = np.where(reported, 1.0, sigmoid(learner.scores(features)))
        for rows in stages.batches[epoch]:
            partners = rng.permutation(rows)
            own = float(rng.beta(_MIXUP_CONCENTRATION, _MIXUP_CONCENTRATION))
            blends = own * features[rows] + (1 - own) * features[partners]
            targets = own * guesses[rows] + (1 - own) * guesses[partners]
            mixed = partial(mixup_loss, loss(rows, sharpening), targets)
            _step(learner, np.concatenate([features[rows], blends]), mixed)
        yield epoch + 1, learner


def _entropy(scores: Tensor) -> Tensor:
    return cross_entropy(scores, scores.sigmoid())


def _step(learner: Learner, features: Vectors, loss: Callable[[Tensor], Tensor]) -> None:
    def value_and_slopes(head: int, scores: Floats) -> tuple[float, Floats]:
        value = loss(tracked := torch.tensor(scores, dtype=torch.float64, requires_grad=True))
        return value.item(), torch.autograd.grad(value, tracked)[0].numpy()

    learner.step(features, value_and_slopes)


def _step_on_risk(
    risk: str, loss: str, training: Part, labelled: LabelWeights, learner: Learner, rows: Rows
) -> None:
    objective, state = Objective(risk, loss, literal=True), ObjectiveState()
    evidence = Evidence(LabelWeights(labelled.positive[rows], labelled.negative[rows]))
    learner.step(training.rows[rows], lambda _, scores: objective(scores, evidence, state)[:2])
