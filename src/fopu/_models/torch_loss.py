"""fopu's objective as a PyTorch loss, for networks that people train themselves."""

import copy
import sys
from typing import Any

import numpy as np

from fopu._base import modelfile
from fopu._base.arrays import Features, Floats, State
from fopu._base.errors import DivergenceError, FopuError, require
from fopu._base.public import public
from fopu._core.engine import Engine
from fopu._core.findings.summarizing import summarize
from fopu._core.findings.summary import Summary
from fopu._core.learners import Criterion
from fopu._core.membership import Membership
from fopu._core.objective import OwnLoss
from fopu._core.posts import Posts
from fopu._core.settings import FairnessChoice, Given, Settings, fairness_settings
from fopu._core.window.records import Records
from fopu._models.older.engines import restored_engine

require("torch", "networks")

import torch  # noqa: E402


@public
class FairPULoss(torch.nn.Module):
    """A risk for reports in place of labels, plus the fairness terms.

    Like batch normalisation it keeps running figures, which change only in training mode and are
    part of `state_dict`. From them it estimates the report rate, unless that or the prior is given.

    Parameters
    ----------
    risk
        "likelihood", the paper's "upu" or "nnpu", or "pn" to take `reported` as true labels.
    loss
        For all risks but the likelihood: "double_hinge", "logistic", "sigmoid", "square", or a
        function from a NumPy array of margins to losses.
    fairness
        "eod", "dp", "none", a `Fairness`, or a function as `Fairness` describes it.
    report_rate, prior
        The share of positives that get reported, or the share of rows that are positive.
    """

    _given: Given | None = None  # which older pickles lack

    def __init__(
        self,
        *,
        risk: str = "likelihood",
        loss: str | OwnLoss = "double_hinge",
        fairness: FairnessChoice = "eod",
        report_rate: float | None = None,
        prior: float | None = None,
    ) -> None:
        super().__init__()
        settings = Settings(
            risk=risk,
            loss=loss,
            fairness=fairness_settings(fairness),
            report_rate=report_rate,
            prior=prior,
            round_size=sys.maxsize,
        )
        self._engine, self._given = Engine(1, settings), settings.given

    def forward(
        self,
        scores: torch.Tensor,
        reported: Any,
        groups: Any = None,
        *,
        oracle: Any = None,
        first_pass: bool = True,
    ) -> torch.Tensor:
        """The batch's mean loss. `scores` holds one logit for each row.

        `groups` holds a value for each row, or several columns of them. `oracle` gives the fairness
        terms true labels, as in the paper. After the first epoch pass `first_pass=False`: scores
        of rows already learned would bias the estimates.
        """
        plain = _one_for_each_row(scores)
        if not np.isfinite(plain).all():
            raise DivergenceError("The network's scores are not finite. Lower its learning rate.")
        engine = self._engine if self.training else copy.deepcopy(self._engine)
        own, engine.learner = engine.learner, (relay := _Relay())
        try:
            engine.learn(
                Posts(plain, Membership.of_columns(_off_the_device(groups), len(plain))),
                Records.of(len(plain), _off_the_device(reported)),
                oracle=_off_the_device(oracle),
                first_pass=first_pass and self.training,
            )
        finally:
            engine.learner = own
        wide = scores.reshape(-1).to(torch.promote_types(scores.dtype, torch.float32))
        # The second term is zero, so it adds nothing to the loss, but it carries the gradient.
        return relay.value + ((wide - wide.detach()) * wide.new_tensor(relay.gradient)).sum()

    def flag(self, scores: torch.Tensor) -> torch.Tensor:
        """Which rows are above the threshold whose flags correlate best with reports."""
        flagged = (
            self._engine.decision.calibrated(_one_for_each_row(scores)) > self._engine.threshold
        )
        return torch.from_numpy(flagged).to(scores.device)

    def summary(self) -> Summary:
        """The estimated report rate, prevalence, F1 and gaps so far."""
        return summarize(self._engine)

    def __getstate__(self) -> State:
        """`torch.save` of a whole module then holds the versioned state, as `state_dict` does."""
        return vars(self) | {"_engine": self.get_extra_state()}

    def __setstate__(self, attributes: State) -> None:
        super().__setstate__(attributes)  # type: ignore[no-untyped-call]
        self.set_extra_state(attributes["_engine"])

    def get_extra_state(self) -> torch.Tensor:
        return torch.frombuffer(bytearray(modelfile.dumps(self._engine.state())), dtype=torch.uint8)

    def set_extra_state(self, state: torch.Tensor) -> None:
        self._engine = restored_engine(modelfile.loads(state.cpu().numpy().tobytes()), self._given)


class _Relay:
    """A learner whose features are already scores, and whose step only notes the gradient."""

    def __init__(self) -> None:
        self.value, self.gradient = 0.0, np.zeros(0)

    def scores(self, features: Features) -> Floats:
        return np.asarray(features)

    def step(self, features: Features, criterion: Criterion) -> Floats:
        scores = self.scores(features)
        self.value, self.gradient = criterion(0, scores)
        return scores

    def state(self) -> State:
        return {}

    def restore(self, state: State) -> None:
        pass


def _one_for_each_row(scores: torch.Tensor) -> Floats:
    if scores.ndim == 0 or scores.numel() != len(scores):
        raise FopuError(f"Give one score for each row, not the shape {tuple(scores.shape)}.")
    return scores.detach().cpu().double().numpy().reshape(-1)


def _off_the_device(values: Any) -> Any:
    if not isinstance(values, torch.Tensor):
        return values
    return (values.squeeze(1) if values.ndim == 2 else values).detach().cpu().numpy()
