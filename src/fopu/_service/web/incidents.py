"""The routes that show a brigade, a raid or a flood, and deal with it in one step."""

import time
from dataclasses import asdict, replace
from datetime import datetime
from typing import Annotated, Literal

import sqlalchemy as sa
from fastapi import APIRouter, Path
from pydantic import BaseModel, Field

from fopu._service.deeds import Power
from fopu._service.events import Name, Verdict
from fopu._service.storage import actions, incidents, log, orders, retraction, schema
from fopu._service.storage.bulk import among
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


class Members(BaseModel):
    posts: list[Annotated[int, Field(ge=0, lt=2**53)]] = Field(max_length=50_000)
    accounts: list[Name] = Field(max_length=50_000)


class Detail(Outline):
    members: Members = Field(description="All that it holds now. Send it back as `shown`.")
    power: Power | None = Field(description="What verdicts with `act` do on the platform.")
    cases: list[Case] = Field(description="Highest score first.")
    participants: list[Participant] = Field(description="Most reports first.")
    next: int | None = Field(description="Send it as `offset` for more of both.")


class Remedy(BaseModel):
    action: Action = Field(description="Judge all its posts, mute all its accounts, or let it be.")
    spare: list[Name] = Field(default=[], max_length=10_000, description="Posts or accounts.")
    shown: Members | None = Field(default=None, description="Leave alone what has come since.")
    act: bool = Field(default=False, description="Carry the verdicts out on the platform.")


@router.get("")
def list_incidents(replica: ThisReplica) -> Incidents:
    with replica.database.read() as connection:
        return Incidents(incidents=list(map(_outline, incidents.recent(connection))))


@router.get("/{number}")
def show_incident(number: Number, replica: ThisReplica, offset: Offset = 0) -> Detail:
    page = slice(offset, offset + PAGE)
    with replica.database.read() as connection:
        found = _find(connection, number)
        members = sa.select(outcomes.c.post).where(among(outcomes.c.post, found.posts))
        keys = connection.scalars(members.order_by(outcomes.c.score.desc(), outcomes.c.post)).all()
        cases, carriers = read_cases(connection, keys[page]), replica.carriers(connection)
        powers = (each[1] for case in cases if (each := carriers.of(case.post)))
    busiest = sorted(found.accounts, key=lambda account: -found.accounts[account])
    return Detail(
        **dict(_outline(found)),
        members=Members(posts=found.posts, accounts=list(found.accounts)),
        power=next(powers, None),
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
        if remedy.shown:
            found = _split(connection, found, remedy.shown, remedy.action)
        subjects = _apply(connection, replica, found, remedy, caller.name)
        record = {
            "action": remedy.action,
            "actor": caller.name,
            "subjects": subjects,
            "act": remedy.act,
        }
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
            undone = log.withdraw(connection, remedy["subjects"], caller.name, within=0)
            if remedy.get("act"):
                orders.give(
                    connection, replica.carriers(connection), undone, "withdraw", caller.name
                )
        incidents.amend(connection, number, state="open", handled=None, remedy=None, recovered=None)
        actions.note(connection, caller.name, "incident", number, action="reopen")
    return show_incident(number, replica)


def _split(connection: sa.Connection, found: Incident, shown: Members, action: Action) -> Incident:
    """Narrow the incident to what the moderator saw. What came since is an incident of its own."""
    seen, seen_accounts = set(shown.posts), set(shown.accounts)
    accounts = {name: count for name, count in found.accounts.items() if name in seen_accounts}
    narrowed = replace(found, posts=[it for it in found.posts if it in seen], accounts=accounts)
    incidents.amend(connection, found.key, posts=narrowed.posts, accounts=accounts)
    if action != "close" and (later := [it for it in found.posts if it not in seen]):
        rest = asdict(replace(found, posts=later))
        del rest["key"]
        connection.execute(schema.incidents.insert().values(rest))
    return narrowed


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
    unjudged = unjudged.where(among(posts.c.key, found.posts), outcomes.c.verdict.is_(None))
    ids, upheld = (
        sorted(set(connection.scalars(unjudged)) - set(remedy.spare)),
        remedy.action == "uphold",
    )
    verdicts = [Verdict(type="verdict", id=post, upheld=upheld) for post in ids]
    replica.append(connection, verdicts, actor=actor)
    if remedy.act:
        orders.give(connection, replica.carriers(connection), ids, remedy.action, actor)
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
