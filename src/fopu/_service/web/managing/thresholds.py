"""The routes that show, try out and change the thresholds."""

from collections import Counter
from typing import Any

import sqlalchemy as sa
from fastapi import APIRouter
from pydantic import BaseModel, Field

from fopu._models.policy import Lines, Outcome, Policy
from fopu._models.views import parts_of, under, unmet_targets
from fopu._service.storage import Row, rules
from fopu._service.storage.schema import outcomes
from fopu._service.thresholds import Category, as_thresholds
from fopu._service.web.desk import Desk, ThisDesk
from fopu._service.web.refusal import Refusal

router = APIRouter(prefix="/v1/thresholds", tags=["Rules"])

_POSTS_PREVIEWED = 10_000
_LARGEST_GROUPS = 24
_EXAMPLE: Any = {
    "review": {"kind": "reviews_per_day", "value": 50},
    "hide": {"kind": "score", "value": 0.98},
}

_NONE: dict[Outcome, int] = {"allow": 0, "review": 0, "hide": 0}
_Lines = dict[str | None, Lines]


class Wanted(BaseModel):
    categories: list[Category] = Field(max_length=32, examples=[[_EXAMPLE]])


class Scores(BaseModel):
    reason: str | None
    review: float
    hide: float | None


class InForce(BaseModel):
    categories: list[Category]
    reasons: list[str] = Field(description="Those that can have thresholds of their own.")
    scores: list[Scores] = Field(description="What they come to for the served version.")
    posts_per_day: float | None = Field(description="Over the last week. Budgets go by it.")
    unmet: list[str] = Field(description="Why a precision flags or hides nothing, where it does.")


class Shift(BaseModel):
    group: str | None = Field(description="Null for all posts.")
    posts: int
    before: dict[Outcome, int]
    after: dict[Outcome, int]


class Preview(InForce):
    model_version: int
    unscored: int = Field(description="Recent posts left out: that version has yet to score them.")
    shifts: list[Shift]
    dismissed_hidden: int = Field(description="Posts that moderators dismissed, and it would hide.")


@router.get("")
def get_thresholds(desk: ThisDesk) -> InForce:
    with desk.read() as tx:
        categories = rules.categories(tx)
    return _in_force(desk, categories)[0]


@router.put("")
def set_thresholds(wanted: Wanted, desk: ThisDesk) -> InForce:
    """Replace all thresholds. Every replica follows within a second."""
    in_force, _ = _in_force(desk, _checked(desk, wanted))
    with desk.change() as tx:
        rules.set_thresholds(tx, wanted.categories)
    return in_force


@router.post("/preview")
def preview_thresholds(wanted: Wanted, desk: ThisDesk) -> Preview:
    """What these thresholds make of recent posts, as the served version scores them."""
    proposed, lines = _in_force(desk, _checked(desk, wanted))
    version = desk.replica.scorer.version
    columns = outcomes.c["served_version", "served_score", "reason_scores", "groups", "verdict"]
    with desk.read() as tx:
        found = tx.rows(sa.select(*columns).order_by(sa.desc("post")).limit(_POSTS_PREVIEWED))
    now, rows = desk.model.thresholds, [row for row in found if row.served_version == version]
    moves = [(row, _outcome(row, now), _outcome(row, lines)) for row in rows]

    def shift(group: str | None) -> Shift:
        own = [(old, new) for row, old, new in moves if group is None or group in row.groups]
        before = _NONE | Counter(old for old, _ in own)
        after = _NONE | Counter(new for _, new in own)
        return Shift(group=group, posts=len(own), before=before, after=after)

    largest = Counter(group for row in rows for group in row.groups).most_common(_LARGEST_GROUPS)
    return Preview(
        **dict(proposed),
        shifts=[shift(None), *(shift(group) for group, _ in largest)],
        dismissed_hidden=sum(new == "hide" and row.verdict is False for row, _, new in moves),
        model_version=version,
        unscored=len(found) - len(rows),
    )


def _reasons(desk: Desk) -> list[str]:
    """A base's labels have scores too, but decide nothing unless the model is by reason."""
    return list(desk.model.reasons) if parts_of(desk.model)[1].by_reason else []


def _checked(desk: Desk, wanted: Wanted) -> list[Category]:
    known, named = _reasons(desk), {each.reason for each in wanted.categories}
    if len(named) < len(wanted.categories):
        raise Refusal(422, "categories: a reason is listed twice")
    if named - {None, *known}:
        has = f"these: {', '.join(known)}" if known else "none"
        raise Refusal(422, f"reason: The served model has no such category. It has {has}.")
    return wanted.categories


def _in_force(desk: Desk, categories: list[Category]) -> tuple[InForce, _Lines]:
    pace = desk.replica.database.progress().posts_per_day
    model = under(desk.model, Policy(as_thresholds(categories, pace)))
    in_force = InForce(
        categories=categories,
        reasons=_reasons(desk),
        scores=[Scores(reason=reason, **it._asdict()) for reason, it in model.thresholds.items()],
        posts_per_day=pace,
        unmet=[notice.message for notice in unmet_targets(model)],
    )
    return in_force, model.thresholds


def _outcome(row: Row, lines: _Lines) -> Outcome:
    scores = {None: [row.served_score], **(row.reason_scores or {})}
    scored = [(scores.get(reason, [0])[0], line) for reason, line in lines.items()]
    if any(line.hide is not None and score > line.hide for score, line in scored):
        return "hide"
    return "review" if any(score > line.review for score, line in scored) else "allow"
