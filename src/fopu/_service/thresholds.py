"""Thresholds as the service takes and stores them."""

from collections.abc import Iterable, Mapping
from dataclasses import astuple
from typing import Any, Literal, Self

from pydantic import BaseModel, Field, ValidationError, model_validator

from fopu._base.errors import FopuError
from fopu._core.aims import FlagBudget, PrecisionTarget
from fopu._models.policy import ReviewBudget, Thresholds
from fopu._models.reasons import reason_name
from fopu._service.events import Name

_VALUED: dict[str, Any] = {
    "score": float,
    "precision": PrecisionTarget,
    "share": FlagBudget,
    "reviews_per_day": ReviewBudget,
}


class Aim(BaseModel):
    kind: Literal["score", "precision", "share", "reviews_per_day", "mcc", "f1", "auto"]
    value: float | None = Field(
        default=None, ge=1e-6, lt=1e9, description="Below 1 for a score, a precision or a share."
    )

    @model_validator(mode="after")
    def _in_range(self) -> Self:
        if (self.value is None) == (self.kind in _VALUED):
            raise ValueError("`mcc`, `f1` and `auto` take no value, and every other kind needs one")
        if self.kind != "reviews_per_day" and (self.value or 0) >= 1:
            raise ValueError(f"a {self.kind} lies between 0 and 1")
        return self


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
    def aim(threshold: Any) -> Any:
        for kind, type_ in _VALUED.items():
            if isinstance(threshold, type_):
                value = threshold if type_ is float else astuple(threshold)[0]
                return {"kind": kind, "value": value}
        return threshold and {"kind": threshold}

    try:
        return [
            Category(reason=reason, review=aim(each.review), hide=aim(each.hide))
            for reason, each in thresholds.items()
        ]
    except ValidationError as error:
        raise FopuError(f"A threshold cannot be served. {error.errors()[0]['msg']}.") from None


def as_thresholds(
    categories: Iterable[Category], posts_per_day: float | None
) -> dict[str | None, Thresholds]:
    def threshold(aim: Aim | None) -> Any:
        if aim is None or aim.value is None:
            return aim and aim.kind
        if aim.kind != "reviews_per_day":
            return _VALUED[aim.kind](aim.value)
        # Until posts have come, a budget means nothing, and the model's own threshold stands.
        return ReviewBudget(aim.value, posts_per_day) if posts_per_day else None

    return {it.reason: Thresholds(threshold(it.review), threshold(it.hide)) for it in categories}
