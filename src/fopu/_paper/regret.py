"""Fair regret (App. E): how online learning's fairness term adds up against the offline optimum's.

Rounds are drawn with replacement from a fixed pool of rows, so that the pool is the population:
the expectation in Eq. 14 can be computed on it, and the stream can be as long as is wanted.
"""

import copy
from dataclasses import dataclass

import numpy as np

from fopu._base.arrays import Floats, State, Vectors
from fopu._core.engine import Engine
from fopu._core.learners import Learner, Linear
from fopu._core.learners.linear_descent import DescentLearner
from fopu._core.learners.networks.settings import MLP
from fopu._core.membership import Membership
from fopu._core.objective import (
    Evidence,
    Fairness,
    Objective,
    ObjectiveState,
    from_labels,
    from_reports,
)
from fopu._core.posts import Posts
from fopu._core.settings import Settings
from fopu._core.window.records import Records
from fopu._paper.features import sample_rows
from fopu._paper.plan import HIDDEN, ONLINE_L2
from fopu._paper.splits import Corpus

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


@dataclass(frozen=True)
class Regret:
    seed: int

    def __call__(self, corpus: Corpus) -> State:
        """For each variant, the regret after each measured round."""
        rng = np.random.default_rng(self.seed)
        pool = sample_rows(corpus.group, POOL_ROWS)
        features, labels = np.asarray(corpus.features[pool]), corpus.labels[pool]
        reported = labels & (rng.random(len(pool)) >= HIDDEN)
        groups = corpus.group[pool, None]
        weights = from_reports(reported, 1 - HIDDEN)
        evidence = Evidence(weights, groups, fairness_weights=from_labels(labels))
        best = _costs(offline_optimum(features, evidence, _FAIR, ONLINE_L2), features, evidence)

        measured = []
        for round_rows, depth in VARIANTS:
            engine = Engine(features.shape[1], self._settings(round_rows, depth))
            excess = []
            for rounds in np.diff(_MEASURED_ROUNDS, prepend=1):
                rows = rng.integers(len(pool), size=rounds * round_rows)
                members = Membership(("group",), groups[rows])
                engine.learn(
                    Posts(features[rows], members),
                    Records.of(len(rows), reported[rows]),
                    oracle=labels[rows],
                    first_pass=False,
                )
                excess.append(_costs(engine.learner, features, evidence) - best)
            fair, whole = (_running_total(column) for column in np.array(excess).T)
            measured.append({"fair": fair.tolist(), "objective": whole.tolist()})
        return {"rounds": _MEASURED_ROUNDS.tolist(), "curves": measured}

    def _settings(self, round_rows: int, depth: int) -> Settings:
        linear = Linear("ogd", RATE, ONLINE_L2)
        return Settings(
            learner=MLP(depth, optimizer="ogd", rate=RATE, l2=ONLINE_L2) if depth else linear,
            risk=_FAIR.risk,
            loss=_FAIR.loss,
            fairness=_FAIR.fairness,
            report_rate=1 - HIDDEN,
            round_size=round_rows,
            seed=self.seed,
        )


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


def curves(outcomes: list[State], variant: int, name: str) -> tuple[Floats, Floats]:
    """The measured rounds, and each seed's "fair" or "objective" regret after them."""
    by_seed = [outcome["curves"][variant][name] for outcome in outcomes]
    return np.array(outcomes[0]["rounds"]), np.array(by_seed)


def growth_exponent(rounds: Floats, regret: Floats) -> float:
    """`a` in `|regret| ~ T ** a` over the later rounds, or NaN if the regret changes sign there."""
    later = rounds >= FITTED_FROM
    if not ((regret[later] > 0).all() or (regret[later] < 0).all()):
        return np.nan
    return float(np.polyfit(np.log(rounds[later]), np.log(np.abs(regret[later])), 1)[0])


def _costs(learner: Learner, features: Vectors, evidence: Evidence) -> Floats:
    """The fairness term and, for a linear model, the whole of Eq. 2."""
    scores = learner.scores(features)
    fair, plain = (each(scores, evidence, ObjectiveState())[0] for each in (_FAIR, _PLAIN))
    size = learner.weights @ learner.weights if isinstance(learner, DescentLearner) else np.nan
    return np.array([(fair - plain) / TERM, fair + ONLINE_L2 * size / 2])


def _running_total(measured: Floats) -> Floats:
    every_round = np.interp(np.arange(1, LONGEST + 1), _MEASURED_ROUNDS, measured)
    return np.asarray(np.cumsum(every_round)[_MEASURED_ROUNDS - 1])
