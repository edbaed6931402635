"""A loss or a fairness term of the user's own: a plain function, differentiated numerically."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple, NoReturn, TypeAlias

import numpy as np

from fopu._base.arrays import Floats, State
from fopu._base.errors import FopuError
from fopu._core.objective.losses import Loss

_STEP = 1e-5  # of a central difference, near the cube root of float64's precision


class Rates(NamedTuple):
    """How a group, or everyone else, is treated. A rate with too few rows to measure is NaN."""

    tpr: float
    fpr: float
    prevalence: float


OwnLoss: TypeAlias = Callable[[Floats], Floats]
OwnTerm: TypeAlias = Callable[[Rates, Rates], float]


def with_slopes(loss: OwnLoss) -> Loss:
    def values_and_slopes(margins: Floats) -> tuple[Floats, Floats]:
        values, above, below = (np.asarray(loss(margins + by)) for by in (0, _STEP, -_STEP))
        if values.shape != margins.shape:
            raise FopuError(f"The loss {name_of(loss)} must return a value for each margin.")
        return values, (above - below) / (2 * _STEP)

    return values_and_slopes


def term_and_slopes(term: OwnTerm, rates: Floats, prevalence: Floats) -> tuple[float, Floats]:
    """The term summed over groups, and its slope in each of `rates` (class, side, group).

    A group is left out where the term is not finite, as when it reads a rate that is NaN.
    """

    def values(at: Floats) -> Floats:
        groups = np.stack([*at, prevalence]).T
        return np.array([term(Rates(*group), Rates(*rest)) for group, rest in groups], np.float64)

    nudges = _STEP * np.eye(4).reshape(4, 2, 2, 1)
    with np.errstate(all="ignore"):
        value = values(rates)
        rises = np.array([values(rates + nudge) - values(rates - nudge) for nudge in nudges])
    usable = np.isfinite(value) & np.isfinite(rises).all(axis=0)
    slopes = np.where(usable, rises, 0).reshape(rates.shape) / (2 * _STEP)
    return float(value[usable].sum()), slopes


@dataclass(frozen=True)
class _Absent:
    """Stands for a function in a model that was loaded without it. Scoring never calls it."""

    name: str
    argument: str

    def __str__(self) -> str:
        return self.name

    def __call__(self, *_: Any) -> NoReturn:
        raise FopuError(
            f"This model learns with the function {self.name!r}, which no file can hold. "
            f"To go on learning, open it with fopu.load(path, {self.argument}=...)."
        )


def name_of(choice: object) -> str:
    return str(getattr(choice, "__name__", choice))


def saved(choice: object) -> str | State:
    return choice if isinstance(choice, str) else {"function": name_of(choice)}


def restored(state: str | State, argument: str, given: object) -> Any:
    if isinstance(state, str):
        return state
    return given if callable(given) else _Absent(str(state["function"]), argument)
