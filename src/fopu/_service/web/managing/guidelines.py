"""The routes that show, try out and change the written guidelines."""

import time
from typing import Annotated

import sqlalchemy as sa
from fastapi import APIRouter
from pydantic import BaseModel, Field, StringConstraints

from fopu._models.moderator import Moderator
from fopu._models.views import parts_of
from fopu._service.storage import guidelines
from fopu._service.storage.schema import posts
from fopu._service.web.desk import PAGE, ThisDesk
from fopu._service.web.moderating.cases import Case, read_cases

router = APIRouter(prefix="/v1/guidelines", tags=["Rules"])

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


class GuidelinePreview(Guideline):
    posts: int = Field(description="How many of the latest were read: up to 10 seconds' worth.")
    flagged: int
    cases: list[Case] = Field(description=f"The {PAGE} that break it most, with its `score`.")


@router.get("")
def list_guidelines(desk: ThisDesk) -> Guidelines:
    served = parts_of(desk.model)[0].guidelines
    return Guidelines(guidelines=[Guideline(**each.state()) for each in served])


@router.post("/preview")
def preview_guideline(draft: Draft, desk: ThisDesk) -> GuidelinePreview:
    """The latest posts that this guideline would flag. Nothing is saved."""
    model = Moderator(
        guidelines={draft.name: draft.rule},
        entailment_model=guidelines.entailment_model(desk.model),
        lexicon=desk.model.lexicon,
        markup=parts_of(desk.model)[0].markup,
    )
    latest = sa.select(posts.c.key).order_by(posts.c.key.desc()).limit(_POSTS_PREVIEWED)
    with desk.read() as tx:
        texts = tx.texts(posts.c.key, posts.c.key.in_(latest.correlate(None)))
    keys, scores = sorted(texts, reverse=True), dict[int, float]()
    read, deadline = 0, time.monotonic() + _PREVIEW_SECONDS
    while time.monotonic() < deadline and (some := keys[read : read + _AT_ONCE]):
        found = model.assess([texts[key] for key in some])
        scores |= {some[row]: float(found.score[row]) for row in found.flagged.nonzero()[0]}
        read += len(some)
    with desk.read() as tx:
        cases = [
            case.model_copy(update={"score": scores[key], "flagged": True})
            for key in sorted(scores, key=scores.__getitem__, reverse=True)[:PAGE]
            for case in read_cases(tx, [key])
        ]
    (asked,) = parts_of(model)[0].guidelines
    return GuidelinePreview(**asked.state(), posts=read, flagged=len(scores), cases=cases)


@router.post("")
def save_guideline(draft: Draft, desk: ThisDesk) -> Guidelines:
    """Add a guideline, or reword the one of that name. That makes a version."""
    guidelines.change(desk.replica.database, desk.actor, {draft.name: draft.rule})
    desk.follow()
    return list_guidelines(desk)


@router.post("/remove")
def remove_guideline(named: Named, desk: ThisDesk) -> Guidelines:
    """Remove a guideline, with all that its category has learned."""
    guidelines.change(desk.replica.database, desk.actor, {named.name: None})
    desk.follow()
    return list_guidelines(desk)
