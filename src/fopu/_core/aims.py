"""What a threshold can aim for."""

from dataclasses import dataclass
from typing import Literal, TypeAlias

from fopu._base.arrays import State
from fopu._base.errors import FopuError
from fopu._base.public import public


@public
@dataclass(frozen=True)
class FlagBudget:
    """Flag about this share of all rows."""

    share: float

    def __post_init__(self) -> None:
        _check_share("A flag budget", self.share)


@public
@dataclass(frozen=True)
class PrecisionTarget:
    """Flag as much as possible while an estimated `precision` of the flags are right."""

    precision: float

    def __post_init__(self) -> None:
        _check_share("A precision target", self.precision)


# "mcc" maximises the flags' correlation with reports, and "f1" the estimated F1. A number is a
# fixed probability. "auto" is a half, unless flagging more correlates clearly better.
Threshold: TypeAlias = Literal["mcc", "f1", "auto"] | float | FlagBudget | PrecisionTarget


def check_threshold(threshold: object) -> None:
    if threshold not in ("mcc", "f1", "auto") and not isinstance(
        threshold, FlagBudget | PrecisionTarget
    ):
        _check_share(
            "A threshold is 'mcc', 'f1', a FlagBudget, a PrecisionTarget or a number. That",
            threshold,
        )


def saved_threshold(threshold: Threshold) -> State | str | float:
    return (
        vars(threshold).copy() if isinstance(threshold, FlagBudget | PrecisionTarget) else threshold
    )


def restored_threshold(saved: State | Literal["mcc", "f1", "auto"] | float) -> Threshold:
    if isinstance(saved, dict):
        return FlagBudget(**saved) if "share" in saved else PrecisionTarget(**saved)
    return saved


def _check_share(what: str, value: object) -> None:
    if not (isinstance(value, int | float) and 0 < value < 1):
        raise FopuError(f"{what} must lie between 0 and 1, not {value!r}.")
