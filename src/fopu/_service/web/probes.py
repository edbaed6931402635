"""The routes that load balancers and Prometheus call. Neither touches the database."""

from typing import Literal

from fastapi import APIRouter
from fastapi.responses import PlainTextResponse
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest
from pydantic import BaseModel, Field

from fopu._service.web.replica import ThisReplica

router = APIRouter(tags=["Operations"])


class Health(BaseModel):
    status: Literal["ok", "degraded"] = Field(description="Degraded: events are being refused.")
    learning: bool = Field(description="Whether some replica is learning.")
    model_version: int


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
    metrics.database_up.set(replica.storage_failure is None)
    metrics.learner_up.set(replica.learning)
    metrics.posts_waiting.set(replica.posts_waiting)
    return PlainTextResponse(generate_latest(metrics.registry), media_type=CONTENT_TYPE_LATEST)
