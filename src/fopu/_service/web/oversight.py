"""The routes that show how the service is doing: status, warnings and the audit."""

from collections.abc import Iterator
from datetime import datetime
from typing import Any

import numpy as np
import sqlalchemy as sa
from fastapi import APIRouter
from pydantic import BaseModel, Field

from fopu._service.storage import versions
from fopu._service.storage.bulk import among
from fopu._service.storage.database import StorageError
from fopu._service.storage.schema import audits
from fopu._service.web import connectors
from fopu._service.web.refusal import STORAGE_DOWN
from fopu._service.web.replica import NOTHING_TO_LEARN_FROM, Replica, ThisReplica
from fopu._service.web.warnings import Notice, advised, standing

router = APIRouter(prefix="/v1", tags=["Oversight"])

_HISTORY_POINTS = 60


class Status(BaseModel):
    model_version: int
    ready: bool = Field(description="The served model has a base, guidelines or enough reports.")
    learning: bool
    posts_waiting: int = Field(description="Received, and not yet learned.")
    wait_seconds: float
    summary: dict[str, Any] | None = Field(description="The newest version's own estimates.")
    warnings: list[Notice]


class Interval(BaseModel):
    """An estimate with its 95% interval, all null where it cannot be measured."""

    estimate: float | None
    low: float | None
    high: float | None


class Answer(BaseModel):
    verdict: str = Field(description="gap, no gap, or cannot tell")
    rate: Interval
    elsewhere: Interval
    gap: Interval = Field(description="Above zero where the group fares worse.")
    finding: str
    reason: str
    caveat: str | None
    next_step: str | None


class Words(BaseModel):
    """The audit in sentences."""

    headline: str
    summary: list[str]
    basis: str
    caveat: str | None
    next_step: str | None
    worst_first: list[str] = Field(description="The groups.")
    gap: str = Field(description="What a gap is.")


class GroupFigures(BaseModel):
    rows: int
    reports: int
    verdict: str = Field(description="gap, no gap, or cannot tell")
    reason: str
    rates: dict[str, Interval]
    gaps: dict[str, Interval] = Field(description="The group's rate minus that of all other posts.")
    answers: dict[str, Answer] = Field(default={}, description="`false_flags` and `missed_abuse`.")


class AuditPoint(BaseModel):
    created: datetime
    rows: int
    reports: int
    labelled: int = Field(description="Posts with a verdict that the audit can use.")
    hidden: int = Field(description="Posts that nobody could report.")
    versions: list[int] | None = Field(default=None, description="The first and last that scored.")
    overruled: dict[str, int] = Field(
        default={}, description="By cause, the flags that rules turned. The figures ignore rules."
    )
    misled: int = Field(default=0, description="Left out: scored under a brigade, since undone.")
    tolerance: float
    overall: dict[str, Interval]
    groups: dict[str, GroupFigures]
    notices: list[Notice]
    assumptions: list[str]
    words: Words | None = None


class Audits(BaseModel):
    history: list[AuditPoint] = Field(description="Oldest first, ending with the latest.")


@router.get("/status")
def status(replica: ThisReplica) -> Status:
    """What is being served, what is waiting, and every warning that stands."""
    warnings, summary = list(_own_warnings(replica)), None
    try:
        with replica.database.read() as connection:
            head = versions.get(connection, versions.head_number(connection))
            warnings += standing(connection, head)
            warnings += [
                Notice(kind="connector", message=it) for it in connectors.troubles(connection)
            ]
            summary = head.summary
    except StorageError:
        pass  # the replica's own warnings say so, within a moment
    return Status(
        model_version=replica.scorer.version,
        ready=replica.scorer.ready,
        learning=replica.learning,
        posts_waiting=replica.posts_waiting,
        wait_seconds=replica.settings.wait,
        summary=summary,
        warnings=advised(warnings),
    )


@router.get("/audit", responses=STORAGE_DOWN)
def audit(replica: ThisReplica) -> Audits:
    """Rates and gaps by group over time. Each point audits the served flags on recent posts."""
    with replica.database.read() as connection:
        known = connection.scalars(sa.select(audits.c.version).order_by(audits.c.version)).all()
        places = np.linspace(0, len(known) - 1, min(len(known), _HISTORY_POINTS)).round()
        chosen = audits.select().where(among(audits.c.version, [known[int(at)] for at in places]))
        rows = connection.execute(chosen.order_by(audits.c.version))
        return Audits(history=[AuditPoint(created=row.created, **row.report) for row in rows])


def _own_warnings(replica: Replica) -> Iterator[Notice]:
    if failure := replica.storage_failure:
        yield Notice(kind="database", message=f"{failure}. Events are refused; scoring goes on.")
    elif not replica.learning:
        yield Notice(kind="no_learner", message="No learner is running. Events wait for one.")
    for message in replica.attributes.warnings(replica.scorer.model.reasons):
        yield Notice(kind="attribute", message=message)
    for unmet in replica.scorer.unmet_targets:
        yield Notice(kind=unmet.kind, message=unmet.message)
    if replica.starved:
        yield Notice(kind="nothing_stored", message=NOTHING_TO_LEARN_FROM)
