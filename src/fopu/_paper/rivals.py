"""Offline methods that the paper weighs against its own. All are given the true prior.

Robust-PU (Zhu et al. 2023; App. H) and Dist-PU (Zhao et al. 2022; §5.4) each warm up for half of
the epochs and then refine at a tenth of the rate. Their constants are their authors' defaults.
"""

from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from fopu._base.arrays import Bools, Floats, Vectors, sigmoid
from fopu._core.learners import Learner
from fopu._core.objective import (
    Evidence,
    LabelWeights,
    Objective,
    ObjectiveState,
    from_group_priors,
    from_labels,
)
from fopu._paper.plan import OFFLINE_RATE, Cell
from fopu._paper.splits import Part

Rows: TypeAlias = NDArray[np.intp]
Epochs: TypeAlias = Iterator[tuple[int, Learner]]
ValueAndSlopes: TypeAlias = tuple[float, Floats]

_FIRST_PACE, _LAST_PACE = 0.1, 2.0
_WARM_ENTROPY, _LAST_ENTROPY, _MIXED_ENTROPY = 0.002, 0.004, 0.04
_MIXUP_WEIGHT, _MIXUP_CONCENTRATION = 5.0, 6.0


class Schedule(NamedTuple):
    """`orders` holds each epoch's order of the rows."""

    cell: Cell
    seed: int
    orders: list[Rows]
    batch_rows: int

    @property
    def warm_epochs(self) -> int:
        return len(self.orders) // 2

    def batches(self, first_epoch: int, stop_epoch: int) -> Iterator[Rows]:
        for order in self.orders[first_epoch:stop_epoch]:
            yield from np.split(order, range(self.batch_rows, len(order), self.batch_rows))

    def refining(self) -> Iterator[tuple[int, float]]:
        """Each later epoch, and how far through them it is, from 0 to 1."""
        later = range(self.warm_epochs, len(self.orders))
        return zip(later, np.linspace(0, 1, len(later)).tolist(), strict=True)

    def learner(self, training: Part, warmed: Learner | None = None) -> Learner:
        rate = OFFLINE_RATE if warmed is None else OFFLINE_RATE / 10
        learner = self.cell.learner(rate).build(training.features.shape[1], self.seed)
        if warmed is not None:
            learner.restore(warmed.state())
        return learner


def epochs(schedule: Schedule, training: Part) -> Epochs:
    """The learner after each epoch past the warm-up, with the number of epochs done."""
    assert training.labels is not None
    method = {"group-upu": _group_upu, "robust-pu": _robust_pu, "dist-pu": _dist_pu}
    return method[schedule.cell.risk](schedule, training, training.labels)


def self_paced_weights(scores: Floats, reported: Bools, pace: float) -> Floats:
    """Robust-PU trusts a row's label less the more loss it has, and less so as the pace grows."""
    hardness = np.logaddexp(0, np.where(reported, -scores, scores))
    return np.asarray(np.exp(-hardness / pace**2))


def distribution_loss(scores: Floats, reported: Bools, prior: float) -> ValueAndSlopes:
    """Dist-PU: the mean probability should be 1 among reports, and the prior among all rows."""
    chances = sigmoid(scores)
    among_reports = reported / max(reported.sum(), 1)
    excess = (chances.mean() - prior) / (2 * prior)
    slopes = np.sign(excess) / (2 * prior * len(scores)) - among_reports
    return float(among_reports @ (1 - chances) + abs(excess)), slopes * chances * (1 - chances)


def entropy(scores: Floats) -> ValueAndSlopes:
    chances = sigmoid(scores)
    value = np.mean(np.logaddexp(0, scores) - chances * scores)
    return float(value), -scores * chances * (1 - chances) / len(scores)


def mixup_loss(
    scores: Floats, reported: Bools, prior: float, targets: Floats, sharpening: float
) -> ValueAndSlopes:
    """Dist-PU's second stage. `scores` holds a batch's rows and then as many blends of them."""
    plain, blended = np.split(scores, 2)
    on_plain = _plus(distribution_loss(plain, reported, prior), sharpening, entropy(plain))
    fitted = _risk("pn", "logistic", from_labels(targets), blended)
    value, slopes = _plus(fitted, _MIXED_ENTROPY / _MIXUP_WEIGHT, entropy(blended))
    return on_plain[0] + _MIXUP_WEIGHT * value, np.append(on_plain[1], _MIXUP_WEIGHT * slopes)


def _group_upu(schedule: Schedule, training: Part, labels: Bools) -> Epochs:
    """uPU with a prior for the group and another for the rest (App. A)."""
    sides = np.column_stack([training.group, ~training.group])
    priors = (labels @ sides.astype(np.float64)) / np.maximum(sides.sum(axis=0), 1)
    positive = from_group_priors(training.reported, sides, priors).positive
    learner = schedule.learner(training)
    for epoch in range(len(schedule.orders)):
        for rows in schedule.batches(epoch, epoch + 1):
            risk = partial(_risk, "upu", "double_hinge", from_labels(positive[rows]))
            _step(learner, training.features[rows], risk)
        yield epoch + 1, learner


def _robust_pu(schedule: Schedule, training: Part, labels: Bools) -> Epochs:
    reported = training.reported
    positive = reported * labels.sum() / max(reported.sum(), 1)
    learner = schedule.learner(training)
    for rows in schedule.batches(0, schedule.warm_epochs):
        risk = partial(_risk, "nnpu", "double_hinge", from_labels(positive[rows]))
        _step(learner, training.features[rows], risk)

    learner = schedule.learner(training, warmed=learner)
    for epoch, progress in schedule.refining():
        pace = _FIRST_PACE + progress * (_LAST_PACE - _FIRST_PACE)
        trust = self_paced_weights(learner.scores(training.features), reported, pace)
        for rows in schedule.batches(epoch, epoch + 1):
            weights = LabelWeights(trust[rows] * reported[rows], trust[rows] * ~reported[rows])
            _step(learner, training.features[rows], partial(_risk, "pn", "logistic", weights))
        yield epoch + 1, learner


def _dist_pu(schedule: Schedule, training: Part, labels: Bools) -> Epochs:
    reported, prior = training.reported, float(labels.mean())
    learner = schedule.learner(training)
    for rows in schedule.batches(0, schedule.warm_epochs):
        _step(learner, training.features[rows], partial(_warm_loss, reported[rows], prior))

    learner = schedule.learner(training, warmed=learner)
    rng = np.random.default_rng(schedule.seed)
    for epoch, progress in schedule.refining():
        sharpening = _LAST_ENTROPY * (1 - np.cos(progress * np.pi / 2))
        guesses = np.where(reported, 1.0, sigmoid(learner.scores(training.features)))
        for rows in schedule.batches(epoch, epoch + 1):
            partners = rng.permutation(rows)
            own = float(rng.beta(_MIXUP_CONCENTRATION, _MIXUP_CONCENTRATION))
            blends = own * training.features[rows] + (1 - own) * training.features[partners]
            targets = own * guesses[rows] + (1 - own) * guesses[partners]
            loss = partial(
                mixup_loss,
                reported=reported[rows],
                prior=prior,
                targets=targets,
                sharpening=sharpening,
            )
            _step(learner, np.concatenate([training.features[rows], blends]), loss)
        yield epoch + 1, learner


def _warm_loss(reported: Bools, prior: float, scores: Floats) -> ValueAndSlopes:
    return _plus(distribution_loss(scores, reported, prior), _WARM_ENTROPY, entropy(scores))


def _risk(risk: str, loss: str, weights: LabelWeights, scores: Floats) -> ValueAndSlopes:
    return Objective(risk, loss, literal=True)(scores, Evidence(weights), ObjectiveState())[:2]


def _plus(first: ValueAndSlopes, weight: float, second: ValueAndSlopes) -> ValueAndSlopes:
    return first[0] + weight * second[0], first[1] + weight * second[1]


def _step(learner: Learner, features: Vectors, loss: Callable[[Floats], ValueAndSlopes]) -> None:
    learner.step(features, lambda _, scores: loss(scores))
