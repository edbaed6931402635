"""The routes that show, try out and change the thresholds."""

from collections import Counter, defaultdict
from typing import Annotated, Any

import sqlalchemy as sa
from fastapi import APIRouter
from pydantic import AfterValidator, BaseModel, ConfigDict, Field

from fopu._models.policy import Lines, Outcome, Policy
from fopu._models.views import parts_of, under, unmet_targets
from fopu._service.storage import rules
from fopu._service.storage.database import Row
from fopu._service.storage.schema import outcomes, progress
from fopu._service.thresholds import Category, as_thresholds
from fopu._service.web.access import ThisCaller
from fopu._service.web.refusal import STORAGE_DOWN, Refusal
from fopu._service.web.replica import Replica, ThisReplica

router = APIRouter(prefix="/v1/thresholds", tags=["Rules"], responses=STORAGE_DOWN)

_POSTS_PREVIEWED = 10_000
_LARGEST_GROUPS = 24
_EXAMPLE: Any = {
    "review": {"kind": "reviews_per_day", "value": 50},
    "hide": {"kind": "score", "value": 0.98},
}

_Lines = dict[str | None, Lines]


def _distinct(categories: list[Category]) -> list[Category]:
    if len({each.reason for each in categories}) < len(categories):
        raise ValueError("a reason is listed twice")
    return categories


class Wanted(BaseModel):
    model_config = ConfigDict(json_schema_extra={"examples": [{"categories": [_EXAMPLE]}]})

    categories: Annotated[list[Category], Field(max_length=32), AfterValidator(_distinct)]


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
    unscored: int = Field(
        description="Recent posts left out, since that version has yet to score them."
    )
    shifts: list[Shift]
    dismissed_hidden: int = Field(
        description="Posts that moderators found fine, and it would hide."
    )


@router.get("")
def get_thresholds(replica: ThisReplica) -> InForce:
    with replica.database.read() as connection:
        categories = rules.categories(connection)
    return _in_force(replica, categories)[0]


@router.put("")
def set_thresholds(wanted: Wanted, replica: ThisReplica, caller: ThisCaller) -> InForce:
    """Replace all thresholds. Every replica follows within a second."""
    _require_known(replica, wanted.categories)
    in_force, _ = _in_force(replica, wanted.categories)
    with replica.changing() as connection:
        rules.set_thresholds(connection, wanted.categories, caller.name)
    return in_force


@router.post("/preview")
def preview_thresholds(wanted: Wanted, replica: ThisReplica) -> Preview:
    """What these thresholds make of recent posts, as the served version scores them."""
    _require_known(replica, wanted.categories)
    recent = sa.select(
        *outcomes.c["served_version", "served_score", "reason_scores", "groups", "verdict"]
    )
    with replica.database.read() as connection:
        found = connection.execute(
            recent.order_by(outcomes.c.post.desc()).limit(_POSTS_PREVIEWED)
        ).all()
    scorer, (proposed, lines) = replica.scorer, _in_force(replica, wanted.categories)
    now, rows = scorer.model.thresholds, [it for it in found if it.served_version == scorer.version]
    moves: defaultdict[str | None, Counter[tuple[Outcome, Outcome]]] = defaultdict(Counter)
    moves[None], wrongly_hidden = Counter(), 0
    for row in rows:
        move = _outcome(row, now), _outcome(row, lines)
        wrongly_hidden += move[1] == "hide" and row.verdict is False
        for group in (None, *row.groups):
            moves[group][move] += 1
    largest = sorted(moves.items(), key=lambda each: -each[1].total())[: 1 + _LARGEST_GROUPS]
    shifts = [_shift(*each) for each in largest]
    return Preview(
        **dict(proposed),
        shifts=shifts,
        dismissed_hidden=wrongly_hidden,
        model_version=scorer.version,
        unscored=len(found) - len(rows),
    )


def _reasons(replica: Replica) -> list[str]:
    """A base's labels have scores too, but decide nothing unless the model is by reason."""
    model = replica.scorer.model
    return list(model.reasons) if parts_of(model)[1].by_reason else []


def _require_known(replica: Replica, categories: list[Category]) -> None:
    known = _reasons(replica)
    if any(each.reason not in (None, *known) for each in categories):
        has = f"these: {', '.join(known)}" if known else "none"
        raise Refusal(422, f"reason: The served model has no such category. It has {has}.")


def _in_force(replica: Replica, categories: list[Category]) -> tuple[InForce, _Lines]:
    with replica.database.read() as connection:
        pace = connection.scalar(sa.select(progress.c.posts_per_day))
    model = under(replica.scorer.model, Policy(as_thresholds(categories, pace)))
    in_force = InForce(
        categories=categories,
        reasons=_reasons(replica),
        scores=[Scores(reason=reason, **it._asdict()) for reason, it in model.thresholds.items()],
        posts_per_day=pace,
        unmet=[notice.message for notice in unmet_targets(model)],
    )
    return in_force, model.thresholds


def _outcome(row: Row, lines: _Lines) -> Outcome:
    outcome: Outcome = "allow"
    for reason, (review, hide) in lines.items():
        score = (
            row.served_score if reason is None else (row.reason_scores or {}).get(reason, [0])[0]
        )
        if hide is not None and score > hide:
            return "hide"
        if score > review:
            outcome = "review"
    return outcome


def _shift(group: str | None, moves: Counter[tuple[Outcome, Outcome]]) -> Shift:
    before: dict[Outcome, int] = {"allow": 0, "review": 0, "hide": 0}
    after = before.copy()
    for (old, new), count in moves.items():
        before[old] += count
        after[new] += count
    return Shift(group=group, posts=moves.total(), before=before, after=after)
