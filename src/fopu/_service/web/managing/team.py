"""The routes for moderators' keys, and for the log of what everyone did."""

import secrets
import time
from datetime import datetime
from typing import Any

from fastapi import APIRouter
from pydantic import BaseModel, Field

from fopu._service.storage import actions, among, schema
from fopu._service.storage.schema import claims, moderators, posts
from fopu._service.web.access import ThisCaller
from fopu._service.web.desk import Before, ThisDesk, Word, page_before
from fopu._service.web.keys import MODERATORS_PREFIX, Right, digest
from fopu._service.web.moderating.cases import excerpts
from fopu._service.web.refusal import Refusal

router = APIRouter(prefix="/v1", tags=["Team"])


class Me(BaseModel):
    name: str
    admin: bool


class Named(BaseModel):
    name: str = Field(pattern=r"^[^\x00-\x20()][^\x00-\x1f()]{0,59}$", examples=["Ann"])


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
    excerpt: str | None = Field(description="The start of its post, if that is stored.")


class Actions(BaseModel):
    actions: list[Action] = Field(description="Newest first.")
    next: int | None = Field(description="Send it as `before` for the next page.")


@router.get("/me")
async def who_am_i(caller: ThisCaller) -> Me:
    """The name under which this key's actions are logged."""
    return Me(name=caller.name, admin=Right.ADMIN in caller.rights)


@router.get("/moderators")
def list_moderators(desk: ThisDesk) -> Team:
    with desk.read() as tx:
        rows = tx.rows(moderators.select().order_by(moderators.c.name))
        return Team(moderators=[Moderator(**row._asdict()) for row in rows])


@router.post("/moderators")
def issue_key(new: NewModerator, desk: ThisDesk) -> IssuedKey:
    """Give a moderator a key. A name that has one gets 409, unless `replace` is set."""
    name, key = new.name.strip(), MODERATORS_PREFIX + secrets.token_urlsafe(24)
    with desk.change() as tx:
        if not new.replace and None in tx.find(moderators.c.revoked, moderators.c.name == name):
            raise Refusal(409, f"{name} has a key already. To end it and make another, replace it.")
        tx.delete(moderators, moderators.c.name == name)
        holder = {"name": name, "admin": new.admin, "created": time.time()}
        tx.insert(moderators, holder | {"digest": digest(key.encode())})
        actions.note(tx, "key_issued", name, admin=new.admin)
    return IssuedKey(key=key, moderators=list_moderators(desk).moderators)


@router.post("/moderators/revoke")
def revoke_key(holder: Named, desk: ThisDesk) -> Team:
    """The key stops working within a second, on every replica. Its verdicts stand."""
    with desk.change() as tx:
        theirs = moderators.c.name == holder.name, moderators.c.revoked.is_(None)
        if tx.update(moderators, *theirs, revoked=time.time()):
            actions.note(tx, "key_revoked", holder.name)
        tx.delete(claims, claims.c.moderator == holder.name)
    return list_moderators(desk)


@router.get("/actions")
def list_actions(
    desk: ThisDesk,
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
    with desk.read() as tx:
        rows, next_ = page_before(tx, listing, log.c.key, before)
        about = {row.key: row.subject for row in rows if row.kind in actions.ABOUT_POSTS}
        starts = excerpts(tx.texts(posts.c.id, among(posts.c.id, about.values())))
    found = [Action(**row._asdict(), excerpt=starts.get(about.get(row.key))) for row in rows]
    return Actions(actions=found, next=next_)
