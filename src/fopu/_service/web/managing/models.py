"""The routes that list, pin, roll back, download and rebuild versions."""

from datetime import datetime
from typing import Any

from fastapi import APIRouter, Response
from pydantic import BaseModel, Field

from fopu._models.policy import Policy
from fopu._models.views import policy_of, scoring_file, under
from fopu._service.storage import actions, versions
from fopu._service.web.desk import Number, ThisDesk

router = APIRouter(prefix="/v1/models", tags=["Models"])

_BINARY = "application/octet-stream"


class Trial(BaseModel):
    posts: int
    unseen: bool = Field(description="False while too few posts have come that it has not learned.")
    flag_rate: float
    reported: int
    caught: float | None = Field(description="The share of the reported posts that it flags.")


class ModelVersion(BaseModel):
    number: int
    created: datetime
    origin: versions.Origin
    parent: int | None = Field(description="The version that it was learned or copied from.")
    digest: str = Field(description="SHA-256 of its whole file, without rules.")
    held: str | None = Field(description="Why the guard kept it from being served.")
    summary: dict[str, Any] = Field(description="The model's own estimates, as `fopu inspect`.")
    trial: Trial | None = Field(description="What it does to real posts, as the guard measured.")


class Models(BaseModel):
    served: int
    pinned: bool
    rebuilding: bool
    relearning: bool = Field(description="Something was taken back, and is yet to be unlearned.")
    versions: list[ModelVersion] = Field(description="Those still kept, newest first.")


@router.get("")
def list_models(desk: ThisDesk) -> Models:
    """List the versions, and say which one is served."""
    with desk.read() as tx:
        state, served, kept = tx.progress, versions.served_number(tx), versions.kept(tx)
    return Models(
        served=served,
        pinned=state.pinned is not None,
        rebuilding=state.rebuild_wanted,
        relearning=state.relearn_by is not None,
        versions=[ModelVersion.model_validate(each, from_attributes=True) for each in kept],
    )


@router.get("/{number}/file", response_class=Response, responses={200: {"content": {_BINARY: {}}}})
def download(
    number: Number, desk: ThisDesk, rules: bool = True, scoring_only: bool = False
) -> Response:
    """Download a version as a model file, with today's thresholds, terms and precedents.

    With `scoring_only` it has no precedents and no other record of any post, and cannot learn.
    """
    with desk.read() as tx:
        content = versions.content(tx, number)
    policy = policy_of(desk.model) if rules else Policy()
    if policy or scoring_only:
        model = under(versions.unpack(content), policy)
        content = scoring_file(model) if scoring_only else versions.file_of(model)
    disposition = {"Content-Disposition": f'attachment; filename="model-{number}.fopu"'}
    return Response(content, media_type=_BINARY, headers=disposition)


@router.post("/{number}/pin")
def pin(number: Number, desk: ThisDesk) -> Models:
    """Serve this version until told otherwise. Learning goes on behind it."""
    with desk.change() as tx:
        tx.set_progress(pinned=versions.get(tx, number).number)
        actions.note(tx, "pin", number)
    return list_models(desk)


@router.post("/unpin")
def unpin(desk: ThisDesk) -> Models:
    """Go back to serving the newest version that passed the guard."""
    with desk.change() as tx:
        tx.set_progress(pinned=None)
        actions.note(tx, "unpin")
    return list_models(desk)


@router.post("/{number}/rollback")
def roll_back(number: Number, desk: ThisDesk) -> Models:
    """Serve a copy of this version and learn on from it, dropping what was learned since."""
    with desk.change() as tx:
        versions.roll_back(tx, number)
        actions.note(tx, "rollback", number)
    return list_models(desk)


@router.post("/rebuild", status_code=202)
def rebuild(desk: ThisDesk) -> Models:
    """Have the learner retrain from the posts that remain. `rebuilding` is true until it has."""
    with desk.change() as tx:
        tx.set_progress(rebuild_wanted=True)
        actions.note(tx, "rebuild")
    return list_models(desk)
