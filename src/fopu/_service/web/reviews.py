"""The review queues, and the verdicts that come from them."""

import secrets
import zlib
from datetime import UTC, datetime
from enum import StrEnum
from typing import Any

import sqlalchemy as sa
from fastapi import APIRouter
from pydantic import BaseModel, ConfigDict, Field

from fopu._service.events import PostId, Verdict
from fopu._service.storage import window
from fopu._service.storage.schema import events, outcomes, posts
from fopu._service.storage.standing import Kind
from fopu._service.web.native import Receipts
from fopu._service.web.refusal import STORAGE_DOWN
from fopu._service.web.replica import ThisReplica

router = APIRouter(prefix="/v1/reviews", tags=["Review"], responses=STORAGE_DOWN)

_SAMPLE_SIZE = 100
_PAGE = 50


class Queue(StrEnum):
    SAMPLE = "sample"
    REPORTED = "reported"
    HIDDEN = "hidden"


_MEMBERS = {
    Queue.SAMPLE: outcomes.c.chance.is_not(None),
    Queue.REPORTED: outcomes.c.reported == sa.true(),
    Queue.HIDDEN: outcomes.c.hidden & ~outcomes.c.reported,
}


class Case(BaseModel):
    id: str
    text: str
    score: float
    flagged: bool
    reported: bool
    groups: list[str]


class Cases(BaseModel):
    open: dict[Queue, int] = Field(description="How many posts each queue holds.")
    cases: list[Case] = Field(description=f"The first {_PAGE} of the queue that was asked for.")


class Ruling(BaseModel):
    model_config = ConfigDict(json_schema_extra={"examples": [{"id": "c-81", "upheld": True}]})

    id: PostId
    upheld: bool


@router.get("")
def list_cases(replica: ThisReplica, queue: Queue = Queue.SAMPLE) -> Cases:
    """Recent posts with no verdict: the audit's sample, the reported ones, or the hidden ones."""
    with replica.database.read() as connection:
        keys = {each: list(connection.scalars(_unjudged(connection, each))) for each in Queue}
        if queue is not Queue.REPORTED:  # shuffled, so that a part of it is a fair sample
            keys[queue].sort(key=lambda key: zlib.crc32(str(key).encode()))
        page = keys[queue][:_PAGE]
        details = sa.select(posts, outcomes).join(outcomes, outcomes.c.post == posts.c.key)
        rows = {row.key: row for row in connection.execute(details.where(posts.c.key.in_(page)))}
    return Cases(
        open={each: len(found) for each, found in keys.items()},
        cases=[Case.model_validate(rows[key], from_attributes=True) for key in page],
    )


@router.post("/sample")
def draw_sample(replica: ThisReplica) -> Cases:
    """Draw the posts whose verdicts would narrow the audit most, in place of those still open."""
    from fopu._audit.reviewing.plan import choose_reviews

    with replica.database.read() as connection:
        recent = window.Window.read(connection)
    if recent:
        rows, chances = choose_reviews(
            recent.scores,
            recent.records,
            recent.groups,
            _SAMPLE_SIZE,
            flagged=recent.flagged,
            seed=secrets.randbits(32),
        )
        drawn = zip(recent.keys[rows].tolist(), chances.tolist(), strict=True)
        with replica.database.write() as connection:
            still_open = outcomes.c.post.in_(_unjudged(connection, Queue.SAMPLE).correlate(None))
            connection.execute(outcomes.update().where(still_open).values(chance=None))
            for key, chance in drawn:
                unlabelled = (outcomes.c.post == key) & outcomes.c.verdict.is_(None)
                connection.execute(outcomes.update().where(unlabelled).values(chance=chance))
    return list_cases(replica)


@router.post("/verdict")
def give_verdict(ruling: Ruling, replica: ThisReplica) -> Receipts:
    """Rule on a post. This is a `verdict` event, dated now, that needs no key for events."""
    verdict = Verdict(type="verdict", id=ruling.id, upheld=ruling.upheld, at=datetime.now(UTC))
    return Receipts(results=replica.record([verdict]))


def _unjudged(connection: sa.Connection, queue: Queue) -> sa.Select[Any]:
    """Keys, newest first. It reads the log, since the learner may not have seen a verdict yet."""
    newest = connection.scalar(sa.select(sa.func.max(outcomes.c.post))) or 0
    judged = sa.exists().where(
        events.c.post_id == posts.c.id, events.c.kind.in_([Kind.UPHOLD.value, Kind.DISMISS.value])
    )
    return (
        sa.select(outcomes.c.post)
        .join(posts, outcomes.c.post == posts.c.key)
        .where(outcomes.c.post > newest - window.POSTS, _MEMBERS[queue])
        .where(posts.c.text.is_not(None), ~judged)
        .order_by(outcomes.c.post.desc())
    )
