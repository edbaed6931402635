"""The routes that show how the service is doing: to people, load balancers and Prometheus."""

from typing import Any, Literal

import numpy as np
from fastapi import APIRouter
from fastapi.responses import PlainTextResponse
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest
from pydantic import BaseModel, Field

from fopu._service.figures import AuditPoint, Notice
from fopu._service.storage import among
from fopu._service.storage.schema import audits
from fopu._service.web import warnings
from fopu._service.web.refusal import STORAGE_DOWN
from fopu._service.web.replica import ThisReplica

router = APIRouter(tags=["Oversight"])

_HISTORY_POINTS = 60


class Health(BaseModel):
    status: Literal["ok", "degraded"] = Field(description="Degraded: events are being refused.")
    learning: bool = Field(description="Whether some replica is learning.")
    model_version: int


class Status(BaseModel):
    model_version: int
    ready: bool = Field(description="The served model has a base, guidelines or enough reports.")
    learning: bool
    posts_waiting: int = Field(description="Received, and not yet learned.")
    wait_seconds: float
    summary: dict[str, Any] | None = Field(description="The newest version's own estimates.")
    warnings: list[Notice]


class Audits(BaseModel):
    history: list[AuditPoint] = Field(description="Oldest first, ending with the latest.")


@router.get("/healthz", openapi_extra={"security": []})
async def health(replica: ThisReplica) -> Health:
    """Answers 200 for as long as this replica can score. Needs no key."""
    return Health(
        status="degraded" if replica.storage_failure else "ok",
        learning=replica.learning,
        model_version=replica.scorer.version,
    )


@router.get("/metrics", response_class=PlainTextResponse)
async def metrics(replica: ThisReplica) -> PlainTextResponse:
    """Counters and gauges in Prometheus' text format. Any key will do."""
    metrics = replica.metrics
    metrics.model_version.set(replica.scorer.version)
    metrics.model_held.set(replica.is_held)
    metrics.database_up.set(replica.storage_failure is None)
    metrics.learner_up.set(replica.learning)
    metrics.posts_waiting.set(replica.posts_waiting)
    return PlainTextResponse(generate_latest(metrics.registry), media_type=CONTENT_TYPE_LATEST)


@router.get("/v1/status")
def status(replica: ThisReplica) -> Status:
    """What is being served, what is waiting, and every warning that stands."""
    summary, standing = warnings.gather(replica)
    return Status(
        model_version=replica.scorer.version,
        ready=replica.scorer.ready,
        learning=replica.learning,
        posts_waiting=replica.posts_waiting,
        wait_seconds=replica.settings.wait,
        summary=summary,
        warnings=standing,
    )


@router.get("/v1/audit", responses=STORAGE_DOWN)
def audit(replica: ThisReplica) -> Audits:
    """Rates and gaps by group over time. Each point audits the served flags on recent posts."""
    with replica.database.read() as tx:
        known = sorted(tx.find(audits.c.version))
        places = np.linspace(0, len(known) - 1, min(len(known), _HISTORY_POINTS)).round()
        chosen = audits.select().where(among(audits.c.version, [known[int(at)] for at in places]))
        rows = tx.rows(chosen.order_by(audits.c.version))
    return Audits(history=[AuditPoint(created=row.created, **row.report) for row in rows])
