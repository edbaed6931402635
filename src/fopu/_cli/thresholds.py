"""`--review-at` and `--hide-at`, which `score` and `serve` share."""

import re
from typing import TYPE_CHECKING, Annotated, Any

from fopu._base.errors import FopuError
from fopu._cli.options import option

if TYPE_CHECKING:
    from fopu._models.policy import Thresholds

_REVIEW_AT = (
    "Flag posts for review from here: a score (0.6), precision=0.8, share=0.05, or "
    "reviews=50/4000 for 50 a day of 4,000 posts. Repeatable."
)
_HIDE_AT = "Hide posts from here: a score, precision=0.98 or share=0.01. Repeatable."
ReviewAt = Annotated[list[str] | None, option("review-at", "[REASON:]AIM", _REVIEW_AT)]
HideAt = Annotated[list[str] | None, option("hide-at", "[REASON:]AIM", _HIDE_AT)]

_NUMBER = r"\d*\.?\d+"
_AIM = re.compile(
    rf"(?:(?P<reason>.+):)?(?:(?P<kind>precision|share|reviews)=)?(?P<value>{_NUMBER})"
    rf"(?:/(?P<posts>{_NUMBER}))?"
)


def asked_thresholds(
    review_at: list[str] | None, hide_at: list[str] | None, *, counts_posts: bool = False
) -> dict[str | None, "Thresholds"]:
    """By reason. A service `counts_posts` itself, and so needs no number of them a day."""
    from fopu._core.aims import FlagBudget, PrecisionTarget
    from fopu._models.policy import ReviewBudget, Thresholds
    from fopu._models.reasons import reason_name

    asked: dict[str | None, dict[str, Any]] = {}
    for role, texts in (("review", review_at), ("hide", hide_at)):
        for text in texts or ():
            found = _AIM.fullmatch(text.strip())
            if not found or (found["posts"] and found["kind"] != "reviews"):
                raise FopuError(
                    f"--{role}-at {text!r} is unclear. Write a score such as 0.6, precision=0.8, "
                    "share=0.05 or reviews=50/4000, with REASON: in front for one reason."
                )
            aim: Any = float(found["value"])
            if found["kind"] == "reviews":
                if not (found["posts"] or counts_posts):
                    raise FopuError(f"Say how many posts come in a day, as in {text}/4000.")
                aim = ReviewBudget(aim, float(found["posts"] or 1))
            elif found["kind"]:
                aim = PrecisionTarget(aim) if found["kind"] == "precision" else FlagBudget(aim)
            asked.setdefault(found["reason"] and reason_name(found["reason"]), {})[role] = aim
    return {reason: Thresholds(**aims) for reason, aims in asked.items()}
