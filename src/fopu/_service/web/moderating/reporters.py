"""The routes that show whose reports can be relied on, and that mute an account."""

from collections.abc import Sequence
from typing import Annotated, Literal

import sqlalchemy as sa
from fastapi import APIRouter
from pydantic import BaseModel, Field

from fopu._models.moderator import Moderator
from fopu._models.views import parts_of
from fopu._service.events import Name
from fopu._service.storage import Condition, Select, Transaction, among, erasure, retraction
from fopu._service.storage.schema import events, muted, outcomes, posts
from fopu._service.storage.standing import Kind
from fopu._service.web.desk import PAGE, Offset, ThisDesk
from fopu._service.web.refusal import Refusal

router = APIRouter(prefix="/v1/reporters", tags=["Reporters"])

_EVENTS_READ = 50_000
_FEWEST_VERDICTS = 4

Account = Annotated[str, Field(pattern="^[0-9a-f]{24}$")]
Order = Literal["reports", "upheld", "dismissed", "muted"]
Record = Literal["reliable", "mixed", "unreliable", "unknown"]


class Reporter(BaseModel):
    account: str = Field(description="A salted hash of the reporter's name.")
    reports: int = 0
    upheld: int = 0
    dismissed: int = 0
    capped: int = 0
    muted: bool
    weight: float | None = Field(description="Of its reports in the served version, from 0 to 1.")
    record: Record


class Reporters(BaseModel):
    reporters: list[Reporter]
    next: int | None = Field(description="Send it as `offset` for the next page.")


class Lookup(BaseModel):
    name: Name = Field(description="As the platform sends it.", examples=["u-7"])


class Muting(BaseModel):
    accounts: list[Account] = Field(max_length=1_000)
    muted: bool = True


@router.get("")
def list_reporters(desk: ThisDesk, order: Order = "reports", offset: Offset = 0) -> Reporters:
    """The accounts behind the last 50,000 events, most of `order` first; or all that are muted."""
    with desk.read() as tx:
        recent = _records(events.c.key > tx.last(events.c.key) - _EVENTS_READ)
        listing = muted.select() if order == "muted" else recent.order_by(sa.desc(order))
        accounts = tx.scalars(listing.order_by("account").offset(offset).limit(PAGE + 1)).all()
        found = describe(tx, desk.model, accounts[:PAGE])
    return Reporters(reporters=found, next=offset + PAGE if len(accounts) > PAGE else None)


@router.post("/lookup")
def look_up(lookup: Lookup, desk: ThisDesk) -> Reporter:
    """Find the account that stands for a name. The name is not stored."""
    with desk.read() as tx:
        (found,) = describe(tx, desk.model, [erasure.salted(lookup.name, tx.progress.salt)])
    if not (found.reports or found.muted):
        raise Refusal(404, "Not found: no report is stored under that name.")
    return found


@router.post("/mute")
def mute(muting: Muting, desk: ThisDesk) -> Reporters:
    """Stop counting these accounts' reports, past ones too, or count them again."""
    with desk.write() as tx:
        retraction.set_muted(tx, muting.accounts, muting.muted)
        return Reporters(reporters=describe(tx, desk.model, muting.accounts), next=None)


def describe(tx: Transaction, model: Moderator, accounts: Sequence[str]) -> list[Reporter]:
    rows = tx.rows(_records(among(events.c.token, accounts)))
    records = {row.account: row._asdict() for row in rows}
    silenced = tx.find(muted.c.account, among(muted.c.account, accounts))

    def reporter(account: str) -> Reporter:
        counts = records.get(account, {"account": account})
        weight = parts_of(model)[1].reporters.weight_of(account)
        record = _record(counts.get("upheld", 0), counts.get("dismissed", 0), weight)
        return Reporter(**counts, muted=account in silenced, weight=weight, record=record)

    return list(map(reporter, accounts))


def _record(upheld: int, dismissed: int, weight: float | None) -> Record:
    if upheld + dismissed < _FEWEST_VERDICTS:
        return "unreliable" if weight is not None and weight < 0.5 else "unknown"
    share = upheld / (upheld + dismissed)
    return "reliable" if share >= 2 / 3 else "unreliable" if share <= 1 / 3 else "mixed"


def _records(chosen: Condition) -> Select:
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
        .where(chosen, events.c.kind == Kind.REPORT)
        .group_by(events.c.token)
    )
