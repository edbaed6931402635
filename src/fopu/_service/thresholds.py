"""Thresholds as the service takes and stores them."""

from collections.abc import Iterable, Mapping
from typing import Any, Literal, Self

from pydantic import BaseModel, Field, model_validator

from fopu._core.aims import FlagBudget, PrecisionTarget
from fopu._models.policy import ReviewBudget, Thresholds
from fopu._models.reasons import reason_name
from fopu._service.events import Name

_SHARES: dict[str, Any] = {"score": float, "precision": PrecisionTarget, "share": FlagBudget}


class Aim(BaseModel):
    kind: Literal["score", "precision", "share", "reviews_per_day", "mcc", "f1"]
    value: float | None = Field(
        default=None,
        ge=1e-6,
        lt=1e9,
        description="Below 1 for a score, a precision or a share. `mcc` and `f1` take none.",
    )

    @model_validator(mode="after")
    def _in_range(self) -> Self:
        if (self.value is None) != (self.kind in ("mcc", "f1")):
            raise ValueError("`mcc` and `f1` take no value, and every other kind needs one")
        if self.kind in _SHARES and (self.value or 0) >= 1:
            raise ValueError(f"a {self.kind} lies between 0 and 1")
        return self

    @classmethod
    def of(cls, threshold: Any) -> Self:
        match threshold:
            case ReviewBudget():
                return cls(kind="reviews_per_day", value=threshold.per_day)
            case PrecisionTarget():
                return cls(kind="precision", value=threshold.precision)
            case FlagBudget():
                return cls(kind="share", value=threshold.share)
            case "mcc" | "f1":
                return cls(kind=threshold)
        return cls(kind="score", value=threshold)

    def threshold(self, posts_per_day: float | None) -> Any:
        if self.value is None:
            return self.kind
        if self.kind != "reviews_per_day":
            return _SHARES[self.kind](self.value)
        # Until posts have come, a budget means nothing, and the model's own threshold stands.
        return ReviewBudget(self.value, posts_per_day) if posts_per_day else None


class Category(BaseModel):
    reason: Name | None = Field(default=None, description="Null for all that are not listed.")
    review: Aim | None = Field(default=None, description="Null keeps the model's own threshold.")
    hide: Aim | None = Field(default=None, description="Null hides nothing.")

    @model_validator(mode="after")
    def _hides_by_score(self) -> Self:
        if self.hide and self.hide.kind == "reviews_per_day":
            raise ValueError("a budget of reviews cannot say what to hide")
        self.reason = self.reason and reason_name(self.reason)
        return self


def as_categories(thresholds: Mapping[str | None, Thresholds]) -> list[Category]:
    def aim(threshold: object) -> Aim | None:
        return None if threshold is None else Aim.of(threshold)

    return [
        Category(reason=reason, review=aim(each.review), hide=aim(each.hide))
        for reason, each in thresholds.items()
    ]


def as_thresholds(
    categories: Iterable[Category], posts_per_day: float | None
) -> dict[str | None, Thresholds]:
    def threshold(aim: Aim | None) -> Any:
        return aim and aim.threshold(posts_per_day)

    return {it.reason: Thresholds(threshold(it.review), threshold(it.hide)) for it in categories}
