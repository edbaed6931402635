"""How a model learns: the choices that stay fixed for its life."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal, Self, TypeAlias

from fopu._base.arrays import State
from fopu._base.errors import FopuError
from fopu._core.aims import (
    Threshold,
    check_threshold,
    restored_threshold,
    saved_threshold,
)
from fopu._core.learners import LearnerSettings, Linear, learner_settings, saved_learner
from fopu._core.objective import Fairness, Objective, OwnLoss, OwnTerm, own

FairnessChoice: TypeAlias = str | Fairness | OwnTerm
Given: TypeAlias = Mapping[str, Any]  # the user's functions, which no file holds, by their argument


@dataclass(frozen=True)
class Settings:
    """`labels` says what a 1 is: a report in one stream, membership of a separate sample of
    positives (which needs `prior`), or a true label. The risk "pn" also takes it as a true label.
    """

    learner: LearnerSettings = field(default_factory=Linear)
    risk: str = "likelihood"
    loss: str | OwnLoss = "double_hinge"
    fairness: Fairness = field(default_factory=Fairness)
    labels: Literal["reports", "samples", "true"] = "reports"
    report_rate: float | None = None
    prior: float | None = None
    threshold: Threshold = "mcc"
    round_size: int | None = None
    seed: int = 0

    def __post_init__(self) -> None:
        self.objective()
        check_threshold(self.threshold)
        if self.labels not in ("reports", "samples", "true"):
            raise FopuError(f"Labels are 'reports', 'samples' or 'true', not {self.labels!r}.")
        if self.report_rate is not None and self.prior is not None:
            raise FopuError("Give the report rate or the prior, not both: each fixes the other.")
        if self.report_rate is not None and not 0 < self.report_rate <= 1:
            raise FopuError(f"The report rate is above 0 and at most 1, not {self.report_rate}.")
        if self.prior is not None and not 0 < self.prior < 1:
            raise FopuError(f"The prior lies between 0 and 1, not {self.prior}.")
        if self.labels == "samples" and self.prior is None:
            raise FopuError("Separate positive and unlabeled samples need the prior.")
        if self.round_size is not None and not (
            isinstance(self.round_size, int) and self.round_size > 0
        ):
            raise FopuError(f"A round holds at least one row, not {self.round_size!r}.")

    @property
    def fully_labelled(self) -> bool:
        return self.labels == "true" or self.risk == "pn"

    def given_rate(self, reported_share: float) -> float | None:
        """The report rate, if the settings imply it. A sample of positives counts as reports."""
        if self.fully_labelled:
            return 1.0
        if self.prior and self.labels == "samples":
            return reported_share / (reported_share + self.prior * (1 - reported_share))
        return min(reported_share / self.prior, 1.0) if self.prior else self.report_rate

    @property
    def fits_the_rate(self) -> bool:
        """Whether the likelihood is learned under a report rate that is itself being estimated."""
        is_known = self.report_rate or self.prior or self.fully_labelled
        return self.risk == "likelihood" and not is_known

    @property
    def learns_post_by_post(self) -> bool:
        """The likelihood is a sum over posts, so it needs no rounds. The paper's terms do."""
        learner = self.learner
        plain = isinstance(learner, Linear) and learner == Linear("adagrad", learner.rate)
        separable = self.risk == "likelihood" and not self.fairness._uses_terms
        return plain and separable and self.round_size is None

    @property
    def given(self) -> Given:
        """What `restore` needs beside the state."""
        return {"loss": self.loss, "fairness": self.fairness.constraint}

    def objective(self) -> Objective:
        return Objective(self.risk, self.loss, self.fairness, self.fairness.literal)

    def state(self) -> State:
        return vars(self) | {
            "learner": saved_learner(self.learner),
            "loss": own.saved(self.loss),
            "fairness": vars(self.fairness) | {"constraint": own.saved(self.fairness.constraint)},
            "threshold": saved_threshold(self.threshold),
        }

    @classmethod
    def restore(cls, state: State, given: Given | None = None) -> Self:
        given, fairness = given or {}, state["fairness"]
        term = getattr(given.get("fairness"), "constraint", given.get("fairness"))
        constraint = own.restored(fairness["constraint"], "fairness", term)
        parts: State = {
            "learner": learner_settings(state["learner"]),
            "loss": own.restored(state["loss"], "loss", given.get("loss")),
            "fairness": Fairness(**fairness | {"constraint": constraint}),
            "threshold": restored_threshold(state["threshold"]),
        }
        return cls(**state | parts)


def fairness_settings(fairness: FairnessChoice) -> Fairness:
    return fairness if isinstance(fairness, Fairness) else Fairness(fairness)  # type: ignore[arg-type]
