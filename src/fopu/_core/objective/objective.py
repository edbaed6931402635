"""The one objective that every model minimises (Eq. 2, less the regulariser)."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple, Self

import numpy as np

from fopu._base.arrays import Bools, Floats, State, restored
from fopu._base.errors import FopuError
from fopu._core.objective.cells import Cells
from fopu._core.objective.fairness import HALF_LIFE_ROWS, Fairness, RunningRates, fairness_terms
from fopu._core.objective.losses import LOSSES
from fopu._core.objective.own import OwnLoss, with_slopes
from fopu._core.objective.risks import Term, class_risks, report_likelihood
from fopu._core.objective.steering import Steering, steer
from fopu._core.objective.weights import LabelWeights

RISKS = ("likelihood", "pn", "upu", "nnpu")


class Evidence(NamedTuple):
    """What is known about a round's rows."""

    weights: LabelWeights
    groups: Bools | None = None  # (row, group); groups may overlap
    log_ratios: Floats | None = None  # for the likelihood: see `report_likelihood`
    fairness_weights: LabelWeights | None = None  # where the fairness terms read other labels
    cut: float | Floats = 0.0  # the score above which a row is flagged
    lift: float = 0.0  # what the likelihood adds to each score
    counts: float | Floats = 1.0  # how much each row counts in the likelihood
    fitted_rate: float | None = None  # the report rate, if it is being fitted with the likelihood


class ObjectiveState(NamedTuple):
    """What the objective remembers between rounds."""

    negative_risk: float = 0.0  # a decayed sum, for nnPU's clamp
    rates: RunningRates = RunningRates.start()
    steering: Steering = Steering.start()

    def state(self) -> State:
        return {
            "negative_risk": self.negative_risk,
            "rates": self.rates._asdict(),
            "steering": self.steering._asdict(),
        }

    @classmethod
    def restore(cls, state: State) -> Self:
        def checked(saved: State, start: Any) -> Any:
            like = start(np.shape(saved["mass"])[-1])._asdict()
            return {name: restored(saved[name], like=np.asarray(like[name])) for name in like}

        rates = checked(state["rates"], RunningRates.start)
        return cls(
            float(state["negative_risk"]),
            RunningRates(**rates | {"rows": float(rates["rows"])}),
            Steering(**checked(state["steering"], Steering.start)),
        )


@dataclass(frozen=True)
class Objective:
    """A risk plus the fairness terms. PN and uPU differ only in the weights they are given.

    With `literal`, nnPU clamps on each round's own estimate, as in the paper. In small rounds that
    fires by chance, so otherwise it clamps on a running mean.
    """

    risk: str = "likelihood"
    loss: str | OwnLoss = "double_hinge"
    fairness: Fairness = field(default_factory=Fairness)
    literal: bool = False

    def __post_init__(self) -> None:
        if self.risk not in RISKS:
            raise FopuError(f"The risk is one of {', '.join(RISKS)}; not {self.risk!r}.")
        if not (callable(self.loss) or self.loss in tuple(LOSSES)):
            raise FopuError(f"The loss is one of {', '.join(LOSSES)}; not {self.loss!r}.")
        if callable(self.loss) and self.risk == "likelihood":
            raise FopuError("The likelihood uses no loss. Give yours with risk='upu' or 'nnpu'.")

    def __call__(
        self, scores: Floats, evidence: Evidence, state: ObjectiveState
    ) -> tuple[float, Floats, ObjectiveState]:
        """The mean value over the round, its gradient in the scores, and the next state."""
        if len(scores) == 0:
            return 0.0, np.zeros(0), state
        (value, gradient), negative_risk = self._risk(scores, evidence, state.negative_risk)
        state = state._replace(negative_risk=negative_risk)
        fairness, groups = self.fairness, evidence.groups
        constrained = fairness._uses_terms or fairness._adaptive_strength
        if groups is None or not groups.shape[1] or not constrained:
            return value, gradient, state

        cells = Cells.of(fairness.constraint, evidence.fairness_weights or evidence.weights, groups)
        margins = scores - evidence.cut
        if fairness._uses_terms:
            term, rates = fairness_terms(fairness, margins, cells, state.rates)
            state = state._replace(rates=rates)
        else:
            strength, rate = fairness._adaptive_strength, evidence.fitted_rate
            term, steering = steer(strength, margins, cells, state.steering, rate)
            state = state._replace(steering=steering)
        return value + term.value, gradient + term.gradient, state

    def _risk(self, scores: Floats, evidence: Evidence, past: float) -> tuple[Term, float]:
        if self.risk == "likelihood":
            if evidence.log_ratios is None:
                raise FopuError("The likelihood needs reports; use 'upu' or 'nnpu' for samples.")
            return report_likelihood(
                scores + evidence.lift, evidence.log_ratios, evidence.counts
            ), past
        loss = with_slopes(self.loss) if callable(self.loss) else LOSSES[self.loss]
        positive, negative = class_risks(scores, evidence.weights, loss)
        kept = 0.0 if self.literal else 0.5 ** (len(scores) / HALF_LIFE_ROWS)
        running = kept * past + negative.value * len(scores)
        if self.risk == "nnpu" and running < 0:
            # A risk below zero is overfitting, so climb back (Kiryo et al. 2017).
            return Term(positive.value, -negative.gradient), running
        return Term(positive.value + negative.value, positive.gradient + negative.gradient), running
