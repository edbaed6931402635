"""The routes for moderators' keys, and for the log of what everyone did."""

from datetime import datetime
from typing import Annotated, Any

import sqlalchemy as sa
from fastapi import APIRouter
from pydantic import BaseModel, Field, StringConstraints

from fopu._service.storage import actions, schema, team
from fopu._service.storage.bulk import among
from fopu._service.storage.schema import claims, moderators, posts
from fopu._service.web.access import ThisCaller
from fopu._service.web.cases import excerpts
from fopu._service.web.keys import Right
from fopu._service.web.paging import PAGE, Before, Word
from fopu._service.web.refusal import STORAGE_DOWN, Refusal
from fopu._service.web.replica import ThisReplica

router = APIRouter(prefix="/v1", tags=["Team"], responses=STORAGE_DOWN)

_Name = Annotated[str, StringConstraints(pattern=r"^[^\x00-\x20()][^\x00-\x1f()]{0,59}$")]


class Me(BaseModel):
    name: str
    admin: bool


class Named(BaseModel):
    name: _Name = Field(examples=["Ann"])


class NewModerator(Named):
    admin: bool = Field(default=False, description="May also change rules, versions and keys.")
    replace: bool = Field(default=False, description="End the key that this name has, if any.")


class Moderator(BaseModel):
    name: str
    admin: bool
    created: datetime
    revoked: datetime | None


class Team(BaseModel):
    moderators: list[Moderator]


class IssuedKey(Team):
    key: str = Field(description="Shown this once.")


class Action(BaseModel):
    key: int
    at: datetime
    actor: str
    kind: actions.Kind
    subject: str | None = Field(description="The post, term, account, version or moderator.")
    detail: dict[str, Any]
    excerpt: str | None = Field(
        description="The start of the post that it is about, if that is stored."
    )


class Actions(BaseModel):
    actions: list[Action] = Field(description="Newest first.")
    next: int | None = Field(description="Send it as `before` for the next page.")


@router.get("/me")
async def who_am_i(caller: ThisCaller) -> Me:
    """The name under which this key's actions are logged."""
    return Me(name=caller.name, admin=Right.ADMIN in caller.rights)


@router.get("/moderators")
def list_moderators(replica: ThisReplica) -> Team:
    with replica.database.read() as connection:
        rows = connection.execute(moderators.select().order_by(moderators.c.name))
        return Team(moderators=[Moderator(**row._asdict()) for row in rows])


@router.post("/moderators")
def issue_key(new: NewModerator, replica: ThisReplica, caller: ThisCaller) -> IssuedKey:
    """Give a moderator a key. A name that has one gets 409, unless `replace` is set."""
    name = new.name.strip()
    with replica.changing() as connection:
        holder = moderators.select().filter_by(name=name, revoked=None)
        if not new.replace and connection.execute(holder).first():
            raise Refusal(409, f"{name} has a key already. To end it and make another, replace it.")
        key = team.issue_key(connection, name, new.admin, caller.name)
    return IssuedKey(key=key, moderators=list_moderators(replica).moderators)


@router.post("/moderators/revoke")
def revoke_key(holder: Named, replica: ThisReplica, caller: ThisCaller) -> Team:
    """The key stops working within a second, on every replica. Its verdicts stand."""
    with replica.changing() as connection:
        team.revoke_key(connection, holder.name, caller.name)
        connection.execute(claims.delete().filter_by(moderator=holder.name))
    return list_moderators(replica)


@router.get("/actions")
def list_actions(
    replica: ThisReplica,
    kind: actions.Kind | None = None,
    actor: Word = None,
    subject: Word = None,
    verdicts: bool = True,
    before: Before = None,
) -> Actions:
    """Who did what, and when. With `verdicts=false`, all but verdicts and their withdrawals."""
    log, wanted = schema.actions, {"kind": kind, "actor": actor, "subject": subject}
    listing = log.select().filter_by(**{name: it for name, it in wanted.items() if it is not None})
    if not verdicts:
        listing = listing.where(log.c.kind.not_in(actions.ON_POSTS))
    if before is not None:
        listing = listing.where(log.c.key < before)
    with replica.database.read() as connection:
        rows = connection.execute(listing.order_by(log.c.key.desc()).limit(PAGE + 1)).all()
        ids = [row.subject for row in rows if row.kind in actions.ABOUT_POSTS]
        stored = sa.select(posts.c.id, posts.c.text).where(among(posts.c.id, ids))
        texts = dict(connection.execute(stored.where(posts.c.text.is_not(None))).all())
    starts = dict(zip(texts, excerpts(list(texts.values())), strict=True))
    return Actions(
        actions=[
            Action(
                **row._asdict(),
                excerpt=starts.get(row.subject) if row.kind in actions.ABOUT_POSTS else None,
            )
            for row in rows[:PAGE]
        ],
        next=rows[PAGE - 1].key if len(rows) > PAGE else None,
    )
