"""The routes that list, pin, roll back, download and rebuild versions."""

from datetime import datetime
from typing import Annotated, Any

import sqlalchemy as sa
from fastapi import APIRouter, Path, Response
from pydantic import BaseModel, Field

from fopu._models.policy import Policy
from fopu._models.views import policy_of, scoring_file, under
from fopu._service.storage import actions, versions
from fopu._service.storage.schema import progress
from fopu._service.web.access import ThisCaller
from fopu._service.web.refusal import STORAGE_DOWN
from fopu._service.web.replica import ThisReplica

router = APIRouter(prefix="/v1/models", tags=["Models"], responses=STORAGE_DOWN)

Number = Annotated[int, Path(ge=1, lt=2**31, examples=[1])]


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
def list_models(replica: ThisReplica) -> Models:
    """List the versions, and say which one is served."""
    with replica.database.read() as connection:
        state = connection.execute(sa.select(progress)).one()
        return Models(
            served=versions.served_number(connection),
            pinned=state.pinned is not None,
            rebuilding=state.rebuild_wanted,
            relearning=state.relearn_by is not None,
            versions=[
                ModelVersion.model_validate(version, from_attributes=True)
                for version in versions.kept(connection)
            ],
        )


@router.get(
    "/{number}/file",
    response_class=Response,
    responses={200: {"content": {"application/octet-stream": {}}}},
)
def download(
    number: Number, replica: ThisReplica, rules: bool = True, scoring_only: bool = False
) -> Response:
    """Download a version as a model file, with today's thresholds, terms and precedents.

    With `scoring_only` it has no precedents and no other record of any post, and cannot learn.
    """
    with replica.database.read() as connection:
        content = versions.content(connection, number)
    policy = policy_of(replica.scorer.model) if rules else Policy()
    if scoring_only:
        content = scoring_file(under(versions.unpack(content), policy))
    elif policy:
        content = versions.Packed.of(under(versions.unpack(content), policy)).content
    disposition = {"Content-Disposition": f'attachment; filename="model-{number}.fopu"'}
    return Response(content, media_type="application/octet-stream", headers=disposition)


@router.post("/{number}/pin")
def pin(number: Number, replica: ThisReplica, caller: ThisCaller) -> Models:
    """Serve this version until told otherwise. Learning goes on behind it."""
    with replica.changing() as connection:
        versions.pin(connection, number)
        actions.note(connection, caller.name, "pin", number)
    return list_models(replica)


@router.post("/unpin")
def unpin(replica: ThisReplica, caller: ThisCaller) -> Models:
    """Go back to serving the newest version that passed the guard."""
    with replica.changing() as connection:
        versions.pin(connection, None)
        actions.note(connection, caller.name, "unpin")
    return list_models(replica)


@router.post("/{number}/rollback")
def roll_back(number: Number, replica: ThisReplica, caller: ThisCaller) -> Models:
    """Serve a copy of this version and learn on from it, dropping what was learned since."""
    with replica.changing() as connection:
        versions.roll_back(connection, number)
        actions.note(connection, caller.name, "rollback", number)
    return list_models(replica)


@router.post("/rebuild", status_code=202)
def rebuild(replica: ThisReplica, caller: ThisCaller) -> Models:
    """Have the learner retrain from the posts that remain. `rebuilding` is true until it has."""
    with replica.changing() as connection:
        connection.execute(progress.update().values(rebuild_wanted=True))
        actions.note(connection, caller.name, "rebuild")
    return list_models(replica)
