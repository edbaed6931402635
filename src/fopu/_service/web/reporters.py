"""The routes that show whose reports can be relied on, and that mute an account."""

from typing import Annotated, Literal

import sqlalchemy as sa
from fastapi import APIRouter
from pydantic import BaseModel, Field, StringConstraints

from fopu._models.views import parts_of
from fopu._service.events import Name
from fopu._service.storage import retraction
from fopu._service.storage.bulk import among
from fopu._service.storage.database import Select
from fopu._service.storage.schema import events, muted, outcomes, posts
from fopu._service.storage.standing import Kind
from fopu._service.web.access import ThisCaller
from fopu._service.web.paging import PAGE, Offset
from fopu._service.web.refusal import STORAGE_DOWN, Refusal
from fopu._service.web.replica import Replica, ThisReplica

router = APIRouter(prefix="/v1/reporters", tags=["Reporters"], responses=STORAGE_DOWN)

_EVENTS_READ = 50_000
_FEWEST_VERDICTS = 4

Account = Annotated[str, StringConstraints(pattern="^[0-9a-f]{24}$")]


class Reporter(BaseModel):
    account: str = Field(description="A salted hash of the reporter's name.")
    reports: int = 0
    upheld: int = 0
    dismissed: int = 0
    capped: int = 0
    muted: bool
    weight: float | None = Field(description="Of its reports in the served version, from 0 to 1.")
    record: Literal["reliable", "mixed", "unreliable", "unknown"]


class Reporters(BaseModel):
    reporters: list[Reporter]
    next: int | None = Field(description="Send it as `offset` for the next page.")


class Lookup(BaseModel):
    name: Name = Field(description="As the platform sends it.", examples=["u-7"])


class Muting(BaseModel):
    accounts: list[Account] = Field(max_length=1_000)
    muted: bool = True


@router.get("")
def list_reporters(
    replica: ThisReplica,
    order: Literal["reports", "upheld", "dismissed", "muted"] = "reports",
    offset: Offset = 0,
) -> Reporters:
    """The accounts behind the last 50,000 events, most of `order` first; or all that are muted."""
    with replica.database.read() as connection:
        if order == "muted":
            listing: Select = sa.select(muted).order_by(muted.c.account)
        else:
            newest = connection.scalar(sa.select(sa.func.max(events.c.key))) or 0
            listing = _records(events.c.key > newest - _EVENTS_READ).order_by(
                sa.desc(order), "account"
            )
        accounts = connection.scalars(listing.offset(offset).limit(PAGE + 1)).all()
    found = describe(replica, list(accounts[:PAGE]))
    return Reporters(reporters=found, next=offset + PAGE if len(accounts) > PAGE else None)


@router.post("/lookup")
def look_up(lookup: Lookup, replica: ThisReplica) -> Reporter:
    """Find the account that stands for a name. The name is not stored."""
    (found,) = describe(replica, [replica.log.account_of(lookup.name)])
    if not (found.reports or found.muted):
        raise Refusal(404, "Not found: no report is stored under that name.")
    return found


@router.post("/mute")
def mute(muting: Muting, replica: ThisReplica, caller: ThisCaller) -> Reporters:
    """Stop counting these accounts' reports, past ones too, or count them again."""
    with replica.changing() as connection:
        retraction.set_muted(connection, muting.accounts, muting.muted, caller.name)
    return Reporters(reporters=describe(replica, muting.accounts), next=None)


def describe(replica: Replica, accounts: list[str]) -> list[Reporter]:
    with replica.database.read() as connection:
        rows = connection.execute(_records(among(events.c.token, accounts)))
        records = {row.account: row._asdict() for row in rows}
        silenced = set(connection.scalars(sa.select(muted).where(among(muted.c.account, accounts))))
    weighed = parts_of(replica.scorer.model)[1].reporters

    def reporter(account: str) -> Reporter:
        counts, weight = records.get(account, {"account": account}), weighed.weight_of(account)
        record = _record(counts.get("upheld", 0), counts.get("dismissed", 0), weight)
        return Reporter(**counts, muted=account in silenced, weight=weight, record=record)

    return list(map(reporter, accounts))


def _record(
    upheld: int, dismissed: int, weight: float | None
) -> Literal["reliable", "mixed", "unreliable", "unknown"]:
    if upheld + dismissed < _FEWEST_VERDICTS:
        return "unreliable" if weight is not None and weight < 0.5 else "unknown"
    share = upheld / (upheld + dismissed)
    return "reliable" if share >= 2 / 3 else "unreliable" if share <= 1 / 3 else "mixed"


def _records(chosen: sa.ColumnElement[bool]) -> Select:
    return (
        sa.select(
            events.c.token.label("account"),
            sa.func.count().label("reports"),
            sa.func.count().filter(outcomes.c.verdict == sa.true()).label("upheld"),
            sa.func.count().filter(outcomes.c.verdict == sa.false()).label("dismissed"),
            sa.func.count().filter(~events.c.counted).label("capped"),
        )
        .outerjoin_from(events, posts, posts.c.id == events.c.post_id)
        .outerjoin(outcomes, outcomes.c.post == posts.c.key)
        .where(chosen, events.c.kind == Kind.REPORT.value)
        .group_by(events.c.token)
    )
