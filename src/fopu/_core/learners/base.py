"""What the engine asks of a model."""

from collections.abc import Callable
from typing import ClassVar, NamedTuple, Protocol, TypeAlias

from fopu._base.arrays import Bools, Features, Floats, State
from fopu._base.errors import DivergenceError

# (head, scores) -> the round's mean objective and its gradient in the scores. Each head has its
# own running state; a model with one output is head 0.
Criterion: TypeAlias = Callable[[int, Floats], tuple[float, Floats]]


class Observations(NamedTuple):
    """The report likelihood of some rows, for a learner that takes them one at a time.

    A row's slope is `weight * (sigmoid(score + shift + before) - sigmoid(score + shift + after))`.
    """

    shifts: Floats
    before: Floats  # the log-ratio that the row was learned with; 0 for a new row
    after: Floats
    weights: Floats
    report_rate: float  # which sets the size of a usual slope


class Watch(NamedTuple):
    """What tells a raid from honest reports, and late reports that are due from a backlog.

    The middle four fields are the report curve, on the scale of the learner's own scores. Without a
    `rate` there is none, and no surge is looked for.
    """

    reports: Floats  # how much of a report each row brings; below 0 if it takes one back
    judged: Bools
    named: Bools  # whether it names a group
    intercepts: Floats
    slope: float = 0.0
    rate: float = 0.0
    false_rate: float = 0.0
    usual: float = 1.0  # how many reports a post usually draws
    late_rate: float = 0.0  # and how many of them late


class Learner(Protocol):
    """Weights and their update."""

    def scores(self, features: Features) -> Floats:
        """A real score for each row, whatever else is in the batch."""

    def step(self, features: Features, criterion: Criterion) -> Floats:
        """Learn a round, and return its earlier scores. A `DivergenceError` changes nothing."""

    def state(self) -> State: ...

    def restore(self, state: State) -> None: ...


class LearnerSettings(Protocol):
    """A frozen dataclass of JSON values that describes a learner."""

    kind: ClassVar[str]

    @property
    def optimizer(self) -> str: ...

    def build(self, width: int, seed: int) -> Learner: ...


def diverged(optimizer: str, rate: float) -> DivergenceError:
    return DivergenceError(
        f"Learning diverged with {optimizer} at rate={rate:g}. "
        "Lower the rate, or scale the features."
    )
