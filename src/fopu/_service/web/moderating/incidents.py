"""The routes that show a brigade, a raid or a flood, and deal with it in one step."""

from dataclasses import replace
from datetime import datetime
from typing import Annotated, Literal

import sqlalchemy as sa
from fastapi import APIRouter
from pydantic import BaseModel, Field

from fopu._service.deeds import Power
from fopu._service.events import Name
from fopu._service.storage import Transaction, actions, among, incidents, retraction
from fopu._service.storage.incidents import Incident
from fopu._service.storage.schema import outcomes, posts
from fopu._service.web.desk import PAGE, Number, Offset, ThisDesk
from fopu._service.web.moderating.cases import Case, read_cases
from fopu._service.web.moderating.reporters import Reporter, describe
from fopu._service.web.refusal import Refusal

router = APIRouter(prefix="/v1/incidents", tags=["Incidents"])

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
def list_incidents(desk: ThisDesk) -> Incidents:
    with desk.read() as tx:
        return Incidents(incidents=list(map(_outline, incidents.recent(tx))))


@router.get("/{number}")
def show_incident(number: Number, desk: ThisDesk, offset: Offset = 0) -> Detail:
    page = slice(offset, offset + PAGE)
    with desk.read() as tx:
        found, carriers = _find(tx, number), desk.carriers(tx)
        members = sa.select(outcomes.c.post).where(among(outcomes.c.post, found.posts))
        keys = tx.scalars(members.order_by(outcomes.c.score.desc(), outcomes.c.post)).all()
        cases, counts = read_cases(tx, keys[page]), found.accounts
        busiest = describe(tx, desk.model, sorted(counts, key=lambda it: -counts[it])[page])
    return Detail(
        **dict(_outline(found)),
        members=Members(posts=found.posts, accounts=list(counts)),
        power=next(filter(None, (carriers.of(case.post)[1] for case in cases)), None),
        cases=cases,
        participants=[Participant(**dict(it), in_incident=counts[it.account]) for it in busiest],
        next=page.stop if max(len(keys), len(counts)) > page.stop else None,
    )


@router.post("/{number}/resolve")
def resolve(number: Number, remedy: Remedy, desk: ThisDesk) -> Detail:
    """Deal with all of it at once. The model then unlearns it by itself."""
    with desk.change() as tx:
        found, changed = _find(tx, number), []
        if found.state != "open":
            raise Refusal(409, "This incident has been dealt with already.")
        if remedy.shown:
            found = _split(tx, found, remedy.shown, remedy.action)
        if remedy.action == "mute":
            changed = retraction.set_muted(tx, found.accounts.keys() - remedy.spare, True)
        elif remedy.action != "close":
            unjudged = outcomes.c.post == posts.c.key, outcomes.c.verdict.is_(None)
            ids = tx.find(posts.c.id, among(posts.c.key, found.posts), *unjudged)
            changed = sorted(set(ids).difference(remedy.spare))
            desk.judge(tx, changed, remedy.act, upheld=remedy.action == "uphold")
        done = {
            "action": remedy.action,
            "actor": desk.actor,
            "subjects": changed,
            "act": remedy.act,
        }
        incidents.close(tx, found, unlearn=bool(changed), remedy=done)
        actions.note(tx, "incident", number, action=remedy.action, count=len(changed))
    return show_incident(number, desk)


@router.post("/{number}/reopen")
def reopen(number: Number, desk: ThisDesk) -> Detail:
    """Undo what `resolve` did: withdraw its verdicts, or unmute its accounts."""
    with desk.change() as tx:
        if (done := _find(tx, number).remedy) is None:
            raise Refusal(409, "Nothing was done to this incident that could be undone.")
        if done["action"] == "mute":
            retraction.set_muted(tx, done["subjects"], False)
        else:
            desk.withdraw(tx, done["subjects"], done.get("act", False), within=0)
        incidents.amend(tx, number, state="open", handled=None, remedy=None, recovered=None)
        actions.note(tx, "incident", number, action="reopen")
    return show_incident(number, desk)


def _split(tx: Transaction, found: Incident, shown: Members, action: Action) -> Incident:
    """Narrow the incident to what the moderator saw. What came since is an incident of its own."""
    seen, seen_accounts = set(shown.posts), set(shown.accounts)
    accounts = {name: count for name, count in found.accounts.items() if name in seen_accounts}
    narrowed = replace(found, posts=[it for it in found.posts if it in seen], accounts=accounts)
    incidents.amend(tx, found.key, posts=narrowed.posts, accounts=accounts)
    if action != "close" and (later := [it for it in found.posts if it not in seen]):
        incidents.add(tx, replace(found, posts=later))
    return narrowed


def _find(tx: Transaction, number: int) -> Incident:
    for found in incidents.recent(tx, key=number):
        return found
    raise Refusal(404, f"There is no incident {number}.")


def _outline(found: Incident) -> Outline:
    facts = {"action": None, "actor": None} | vars(found) | (found.remedy or {})
    facts |= {"posts": len(found.posts), "accounts": len(found.accounts)}
    return Outline.model_validate(facts | {"number": found.key, "group": found.group_name})
