"""Fair regret (App. E): how online learning's fairness term adds up against the offline optimum's.

Rounds are drawn with replacement from a fixed pool of rows, so that the pool is the population:
the expectation in Eq. 14 can be computed on it, and the stream can be as long as is wanted.
"""

import copy
from typing import NamedTuple

import numpy as np

from fopu._base.arrays import Floats, State, Vectors
from fopu._core.engine import Engine
from fopu._core.learners import Learner
from fopu._core.learners.linear_descent import DescentLearner
from fopu._core.objective import (
    Evidence,
    Fairness,
    Objective,
    ObjectiveState,
    from_labels,
    from_reports,
)
from fopu._paper.data.dataset import Dataset
from fopu._paper.plan import HIDDEN, ONLINE_L2, Cell, Choice
from fopu._paper.splits import Part
from fopu._paper.training import Fit, learn

# (rows in a round, hidden layers); no layers is the linear model.
VARIANTS = ((16, 0), (64, 0), (256, 0), (64, 1), (64, 2), (64, 4))
LONGEST = 1600
FITTED_FROM = 100
POOL_ROWS = 2000
TERM, RATE = 0.1, 1.0
_MEASURED_ROUNDS = np.unique(np.geomspace(1, LONGEST, 60).round().astype(int))
_OPTIMUM_STEPS = ((0.02, 500), (0.002, 300))
_FAIR = Objective("upu", "double_hinge", Fairness(term=TERM, literal=True), literal=True)
_PLAIN = Objective("upu", "double_hinge", Fairness("none"), literal=True)


class Curves(NamedTuple):
    rounds: Floats
    by_seed: Floats  # the regret after each of the rounds

    @classmethod
    def of(cls, outcomes: list[State], variant: int, name: str) -> "Curves":
        """`name` is "fair", or "objective" for the whole of Eq. 2."""
        return cls(_MEASURED_ROUNDS, np.array([each[name][variant] for each in outcomes]))

    @property
    def exponent(self) -> float:
        """`a` in `|mean regret| ~ T ** a` over the later rounds; NaN if it changes sign there."""
        later = self.rounds >= FITTED_FROM
        regret = self.by_seed.mean(axis=0)[later]
        if not ((regret > 0).all() or (regret < 0).all()):
            return np.nan
        return float(np.polyfit(np.log(self.rounds[later]), np.log(np.abs(regret)), 1)[0])


def measure_regret(seed: int, data: Dataset) -> State:
    """For each variant, the regret after each measured round."""
    rng, pool = np.random.default_rng(seed), data.sample(POOL_ROWS)
    reported = pool.labels & (rng.random(len(pool)) >= HIDDEN)
    features, weights = np.asarray(pool.rows), from_reports(reported, 1 - HIDDEN)
    training = Part(features, reported, pool.group, pool.labels)
    evidence = Evidence(weights, pool.group[:, None], fairness_weights=from_labels(pool.labels))
    best = _costs(offline_optimum(features, evidence, _FAIR, ONLINE_L2), features, evidence)

    curves: State = {"fair": [], "objective": []}
    for round_rows, depth in VARIANTS:
        model = "mlp" if depth else "linear"
        cell = Cell("online", model, "upu", fair=True, penalty=False, layers=depth)
        fit = Fit(cell, Choice(RATE, TERM), seed, report_rate=1 - HIDDEN, epochs=1)
        engine, excess = Engine(features.shape[1], fit.settings(round_rows)), []
        for rounds in np.diff(_MEASURED_ROUNDS, prepend=1):
            learner = learn(engine, training, rng.integers(len(pool), size=rounds * round_rows))
            excess.append(_costs(learner, features, evidence) - best)
        for curve, measured in zip(curves.values(), np.transpose(excess), strict=True):
            every_round = np.interp(np.arange(1, LONGEST + 1), _MEASURED_ROUNDS, measured)
            curve.append(np.cumsum(every_round)[_MEASURED_ROUNDS - 1].tolist())
    return curves


def offline_optimum(
    features: Vectors, evidence: Evidence, objective: Objective, l2: float
) -> DescentLearner:
    """The linear model that minimises Eq. 2, by Adam on all the rows at once."""

    def criterion(head: int, scores: Floats) -> tuple[float, Floats]:
        return objective(scores, evidence, ObjectiveState())[:2]

    width = features.shape[1]
    best, least = DescentLearner(width, "adam", 0.0, l2, None), np.inf
    for rate, steps in _OPTIMUM_STEPS:
        learner = DescentLearner(width, "adam", rate, l2, None)
        learner.restore(best.state())
        for _ in range(steps):
            scores = learner.scores(features)
            value = criterion(0, scores)[0] + l2 * float(learner.weights @ learner.weights) / 2
            if value < least:
                best, least = copy.deepcopy(learner), value
            learner.step(features, criterion)
    return best


def _costs(learner: Learner, features: Vectors, evidence: Evidence) -> Floats:
    """The fairness term and, for a linear model, the whole of Eq. 2."""
    scores = learner.scores(features)
    fair, plain = (each(scores, evidence, ObjectiveState())[0] for each in (_FAIR, _PLAIN))
    size = learner.weights @ learner.weights if isinstance(learner, DescentLearner) else np.nan
    return np.array([(fair - plain) / TERM, fair + ONLINE_L2 * size / 2])
