"""Connectors' health. They run apart from the service, and say how they fare."""

import time
from collections.abc import Iterator
from datetime import UTC, datetime
from typing import Annotated, Literal

import sqlalchemy as sa
from fastapi import APIRouter
from pydantic import BaseModel, Field

from fopu._service.deeds import Power
from fopu._service.events import Name
from fopu._service.settings import MINUTE
from fopu._service.storage.schema import connectors
from fopu._service.web.refusal import STORAGE_DOWN, Refusal
from fopu._service.web.replica import ThisReplica

router = APIRouter(prefix="/v1", tags=["Connectors"], responses=STORAGE_DOWN)

_MOST_CONNECTORS = 100
_SILENCE_SECONDS = 5 * MINUTE  # one that runs is heard about once a minute, or more often

_Count = Annotated[int, Field(ge=0, le=2**53)]


class Counts(BaseModel):
    """Since its first run: the events that it sent, and what came of its actions."""

    post: _Count = 0
    report: _Count = 0
    verdict: _Count = 0
    delete: _Count = 0
    flag: _Count = 0
    removal: _Count = 0
    refusal: _Count = 0


class Named(BaseModel):
    name: Name


class Heartbeat(Named):
    platform: Name
    mode: Literal["watch", "verdicts", "flag", "remove"]
    backfilling: bool
    problem: Name | None = None
    lag_seconds: float | None = Field(
        default=None, ge=0, allow_inf_nan=False, description="All that is older than this was read."
    )
    counts: Counts
    powers: list[Power] = Field(default=[], max_length=5_000, description="What verdicts can do.")


class Health(Heartbeat):
    state: Literal["backfilling", "following", "failing", "silent"]
    heard: datetime


class Connectors(BaseModel):
    connectors: list[Health]


@router.post("/heartbeats")
def send_heartbeat(body: Heartbeat, replica: ThisReplica) -> Named:
    """Say how a connector fares. `fopu connect` does this by itself."""
    with replica.database.write() as connection:
        connection.execute(connectors.delete().where(connectors.c.name == body.name))
        if len(connection.scalars(sa.select(connectors.c.name)).all()) >= _MOST_CONNECTORS:
            raise Refusal(409, f"{_MOST_CONNECTORS} connectors are known already. Forget one.")
        row = {"name": body.name, "heard": time.time(), "heartbeat": body.model_dump()}
        connection.execute(connectors.insert(), row)
    return body


@router.get("/connectors")
def list_connectors(replica: ThisReplica) -> Connectors:
    """Each connector's state and lag."""
    with replica.database.read() as connection:
        return Connectors(connectors=list(_health(connection)))


@router.post("/connectors/forget")
def forget_connector(body: Named, replica: ThisReplica) -> Connectors:
    """Stop showing a connector that was retired. One that still runs comes back."""
    with replica.database.write() as connection:
        connection.execute(connectors.delete().where(connectors.c.name == body.name))
        return Connectors(connectors=list(_health(connection)))


def troubles(connection: sa.Connection) -> Iterator[str]:
    for each in _health(connection):
        if each.state == "silent":
            yield (
                f"The connector for {each.name} has gone silent. Start it again, and it catches "
                "up. If it is retired, forget it under Connectors."
            )
        elif each.state == "failing":
            yield f"The connector for {each.name} is failing, and keeps trying. {each.problem}"


def _health(connection: sa.Connection) -> Iterator[Health]:
    for row in connection.execute(connectors.select().order_by(connectors.c.name)).all():
        said, age = dict(row.heartbeat), max(time.time() - row.heard, 0)
        if said["lag_seconds"] is not None:
            said["lag_seconds"] += age
        if age > _SILENCE_SECONDS:
            state = "silent"
        elif said["problem"]:
            state = "failing"
        else:
            state = "backfilling" if said["backfilling"] else "following"
        heard = datetime.fromtimestamp(row.heard, UTC)
        yield Health.model_validate({**said, "state": state, "heard": heard})
