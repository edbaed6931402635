"""The routes that show, try out and change the written guidelines."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Annotated

import sqlalchemy as sa
from fastapi import APIRouter
from pydantic import BaseModel, Field, StringConstraints

from fopu._base.errors import FopuError
from fopu._models.moderator import Moderator
from fopu._models.views import parts_of
from fopu._service.learning.items import read_items
from fopu._service.storage import guidelines, versions
from fopu._service.storage.schema import posts
from fopu._service.web.access import ThisCaller
from fopu._service.web.cases import Case, read_cases
from fopu._service.web.paging import PAGE
from fopu._service.web.refusal import STORAGE_DOWN, Refusal
from fopu._service.web.replica import Replica, ThisReplica

router = APIRouter(prefix="/v1/guidelines", tags=["Rules"], responses=STORAGE_DOWN)

_POSTS_PREVIEWED, _AT_ONCE = 1_000, 50
_PREVIEW_SECONDS = 10.0
_Line = StringConstraints(strip_whitespace=True, max_length=300, pattern=r"^[^\x00-\x1f]+$")


class Named(BaseModel):
    name: Annotated[str, _Line] = Field(examples=["sexism"], description="Its category.")


class Draft(Named):
    rule: Annotated[str, _Line] = Field(examples=["No sexism."])


class Guideline(Draft):
    description: str = Field(description="What the entailment model is asked of each post.")


class Guidelines(BaseModel):
    guidelines: list[Guideline] = Field(description="Those of the served version.")
    waiting: dict[str, str | None] = Field(description="Changes that no version holds yet.")


class GuidelinePreview(Guideline):
    posts: int = Field(description="How many of the latest were read: up to 10 seconds' worth.")
    flagged: int
    cases: list[Case] = Field(description=f"The {PAGE} that break it most, with its `score`.")


@router.get("")
def list_guidelines(replica: ThisReplica) -> Guidelines:
    with replica.database.read() as connection:
        changes = guidelines.waiting(connection)
    served = parts_of(replica.scorer.model)[0].guidelines
    return Guidelines(
        guidelines=[Guideline(**each.state()) for each in served],
        waiting=changes["rules"] if changes else {},
    )


@router.post("/preview")
def preview_guideline(draft: Draft, replica: ThisReplica) -> GuidelinePreview:
    """The latest posts that this guideline would flag. Nothing is saved."""
    served = replica.scorer.model
    with _refusing():
        model = Moderator(
            guidelines={draft.name: draft.rule},
            entailment_model=guidelines.entailment_model(served),
            lexicon=served.lexicon,
            markup=parts_of(served)[0].markup,
        )
    latest = sa.select(posts.c.key).order_by(posts.c.key.desc()).limit(_POSTS_PREVIEWED)
    with replica.database.read() as connection:
        items = read_items(connection, posts.c.key.in_(latest.correlate(None)), bare=True)[::-1]
    scores: dict[int, float] = {}
    read, deadline = 0, time.monotonic() + _PREVIEW_SECONDS
    while time.monotonic() < deadline and (some := items[read : read + _AT_ONCE]):
        found = model.assess([each.text for each in some])
        scores |= {some[row].key: float(found.score[row]) for row in found.flagged.nonzero()[0]}
        read += len(some)
    worst = sorted(scores, key=scores.__getitem__, reverse=True)[:PAGE]
    by_id = {each.id: scores[each.key] for each in items if each.key in scores}
    with replica.database.read() as connection:
        cases = read_cases(connection, worst)
    return GuidelinePreview(
        **parts_of(model)[0].guidelines[0].state(),
        posts=read,
        flagged=len(scores),
        cases=[
            each.model_copy(update={"score": by_id[each.id], "flagged": True}) for each in cases
        ],
    )


@router.post("", status_code=202)
def save_guideline(draft: Draft, replica: ThisReplica, caller: ThisCaller) -> Guidelines:
    """Add a guideline, or reword the one of that name. The learner makes a version with it."""
    return _change(replica, {draft.name: draft.rule}, caller.name)


@router.post("/remove", status_code=202)
def remove_guideline(named: Named, replica: ThisReplica, caller: ThisCaller) -> Guidelines:
    """Remove a guideline, with all that its category has learned."""
    return _change(replica, {named.name: None}, caller.name)


def _change(replica: Replica, rules: dict[str, str | None], actor: str) -> Guidelines:
    """Try it on a copy of the newest version first, so that a fault is told to its author."""
    with replica.database.read() as connection:
        content = versions.content(connection, versions.head_number(connection))
        earlier = guidelines.waiting(connection) or guidelines.Changes(rules={}, model=None)
    model = versions.unpack(content)
    with _refusing():
        guidelines.make(model, earlier | {"rules": earlier["rules"] | rules})
    with replica.writing() as connection:
        guidelines.ask(connection, guidelines.Changes(rules=rules, model=None), actor)
    return list_guidelines(replica)


@contextmanager
def _refusing() -> Iterator[None]:
    try:
        yield
    except FopuError as error:
        raise Refusal(400, str(error)) from None
