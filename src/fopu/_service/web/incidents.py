"""The routes that show a brigade or a flood, and deal with it in one step."""

import time
from datetime import datetime
from typing import Annotated, Literal

import sqlalchemy as sa
from fastapi import APIRouter, Path
from pydantic import BaseModel, Field

from fopu._service.events import Name, Verdict
from fopu._service.storage import actions, incidents, log, retraction
from fopu._service.storage.database import in_chunks
from fopu._service.storage.incidents import Incident
from fopu._service.storage.schema import muted, outcomes, posts
from fopu._service.web.access import ThisCaller
from fopu._service.web.cases import Case, read_cases
from fopu._service.web.paging import PAGE, Offset
from fopu._service.web.refusal import STORAGE_DOWN, Refusal
from fopu._service.web.replica import Replica, ThisReplica
from fopu._service.web.reporters import Reporter, describe

router = APIRouter(prefix="/v1/incidents", tags=["Incidents"], responses=STORAGE_DOWN)

Number = Annotated[int, Path(ge=1, lt=2**31, examples=[1])]
Action = Literal["dismiss", "uphold", "mute", "close"]


class Outline(BaseModel):
    number: int
    kind: incidents.Kind
    group: str | None
    state: incidents.State = Field(description="recovering: the model is unlearning it.")
    since: datetime
    posts: int
    accounts: int
    action: Action | None
    actor: str | None
    recovered: int | None = Field(description="The first version that is rid of it.")


class Incidents(BaseModel):
    incidents: list[Outline] = Field(description="Newest first.")


class Participant(Reporter):
    in_incident: int = Field(description="How many of its posts the account reported.")


class Detail(Outline):
    cases: list[Case] = Field(description="Highest score first.")
    participants: list[Participant] = Field(description="Most reports first.")
    next: int | None = Field(description="Send it as `offset` for more of both.")


class Remedy(BaseModel):
    action: Action = Field(description="Judge all its posts, mute all its accounts, or let it be.")
    spare: list[Name] = Field(default=[], max_length=10_000, description="Posts or accounts.")


@router.get("")
def list_incidents(replica: ThisReplica) -> Incidents:
    with replica.database.read() as connection:
        return Incidents(incidents=list(map(_outline, incidents.recent(connection))))


@router.get("/{number}")
def show_incident(number: Number, replica: ThisReplica, offset: Offset = 0) -> Detail:
    page = slice(offset, offset + PAGE)
    with replica.database.read() as connection:
        found = _find(connection, number)
        members = sa.select(outcomes.c.post).where(outcomes.c.post.in_(found.posts))
        keys = connection.scalars(members.order_by(outcomes.c.score.desc(), outcomes.c.post)).all()
        cases = read_cases(connection, keys[page])
    busiest = sorted(found.accounts, key=lambda account: -found.accounts[account])
    return Detail(
        **dict(_outline(found)),
        cases=cases,
        participants=[
            Participant(**dict(each), in_incident=found.accounts[each.account])
            for each in describe(replica, busiest[page])
        ],
        next=page.stop if max(len(keys), len(busiest)) > page.stop else None,
    )


@router.post("/{number}/resolve")
def resolve(number: Number, remedy: Remedy, replica: ThisReplica, caller: ThisCaller) -> Detail:
    """Deal with all of it at once. The model then unlearns it by itself."""
    with replica.changing() as connection:
        found = _find(connection, number)
        if found.state != "open":
            raise Refusal(409, "This incident has been dealt with already.")
        subjects = _apply(connection, replica, found, remedy, caller.name)
        record = {"action": remedy.action, "actor": caller.name, "subjects": subjects}
        state = "recovering" if subjects else "settled"
        incidents.amend(connection, number, state=state, handled=time.time(), remedy=record)
        actions.note(
            connection, caller.name, "incident", number, action=remedy.action, count=len(subjects)
        )
        if subjects:
            retraction.ask_to_relearn(connection, found.since)
    return show_incident(number, replica)


@router.post("/{number}/reopen")
def reopen(number: Number, replica: ThisReplica, caller: ThisCaller) -> Detail:
    """Undo what `resolve` did: withdraw its verdicts, or unmute its accounts."""
    with replica.changing() as connection:
        remedy = _find(connection, number).remedy
        if remedy is None:
            raise Refusal(409, "Nothing was done to this incident that could be undone.")
        if remedy["action"] == "mute":
            retraction.set_muted(connection, remedy["subjects"], False, caller.name)
        else:
            log.withdraw(connection, remedy["subjects"], caller.name, within=0)
        incidents.amend(connection, number, state="open", handled=None, remedy=None, recovered=None)
        actions.note(connection, caller.name, "incident", number, action="reopen")
    return show_incident(number, replica)


def _apply(
    connection: sa.Connection, replica: Replica, found: Incident, remedy: Remedy, actor: str
) -> list[str]:
    """Gives the accounts or the posts that it changed."""
    if remedy.action == "close":
        return []
    if remedy.action == "mute":
        already = connection.scalars(sa.select(muted))
        accounts = sorted(found.accounts.keys() - {*remedy.spare, *already})
        retraction.set_muted(connection, accounts, True, actor)
        return accounts
    unjudged = sa.select(posts.c.id).join(outcomes, outcomes.c.post == posts.c.key)
    unjudged = unjudged.where(posts.c.key.in_(found.posts), outcomes.c.verdict.is_(None))
    ids, upheld = (
        sorted(set(connection.scalars(unjudged)) - set(remedy.spare)),
        remedy.action == "uphold",
    )
    for some in in_chunks(ids):
        verdicts = [Verdict(type="verdict", id=post, upheld=upheld) for post in some]
        replica.append(connection, verdicts, actor=actor)
    return ids


def _find(connection: sa.Connection, number: int) -> Incident:
    for found in incidents.recent(connection, key=number):
        return found
    raise Refusal(404, f"There is no incident {number}.")


def _outline(found: Incident) -> Outline:
    remedy = found.remedy or {}
    return Outline.model_validate(
        {
            "number": found.key,
            "kind": found.kind,
            "group": found.group_name,
            "state": found.state,
            "since": found.since,
            "posts": len(found.posts),
            "accounts": len(found.accounts),
            "action": remedy.get("action"),
            "actor": remedy.get("actor"),
            "recovered": found.recovered,
        }
    )
