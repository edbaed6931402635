"""The routes that find any stored post, as an appeal needs, and that erase an author."""

from typing import Annotated
from urllib.parse import unquote

import sqlalchemy as sa
from fastapi import APIRouter, Query
from pydantic import BaseModel, Field, StringConstraints

from fopu._service.events import LONGEST_URL, DeleteAuthor, Name
from fopu._service.storage import actions, search
from fopu._service.storage.bulk import among
from fopu._service.storage.schema import posts
from fopu._service.web.access import ThisCaller
from fopu._service.web.cards import Card, read_card
from fopu._service.web.cases import Case, read_cases
from fopu._service.web.native import Receipts
from fopu._service.web.paging import PAGE
from fopu._service.web.refusal import STORAGE_DOWN, Refusal
from fopu._service.web.replica import ThisReplica

router = APIRouter(prefix="/v1", tags=["Posts"], responses=STORAGE_DOWN)

_PLAIN = r"^[^\x00-\x1f]*$"
_BEYOND_ALL_KEYS = 2**53


class Question(BaseModel):
    query: Annotated[
        str, StringConstraints(strip_whitespace=True, max_length=LONGEST_URL, pattern=_PLAIN)
    ] = Field(description="A post's id or link, an author, or words.", examples=["idiot"])
    by_author: bool = Field(default=False, description="Take the query only as an author.")
    before: int = Field(
        default=_BEYOND_ALL_KEYS, ge=0, le=_BEYOND_ALL_KEYS, description="The last answer's `next`."
    )


class Found(BaseModel):
    cases: list[Case] = Field(description="The post of that id or link; then the newest first.")
    next: int | None
    unindexed: int = Field(description="So many of the newest posts cannot be found by words yet.")


class Author(BaseModel):
    author: Name


@router.post("/posts/search")
def search_posts(asked: Question, replica: ThisReplica) -> Found:
    """Find posts, judged or not. Words match whole, without case or accents, and all must occur."""
    query, before = asked.query, asked.before
    names = {query} if asked.by_author else {query, query.lower(), query.removeprefix("@")}
    with replica.database.read() as connection:
        keys: set[int] = set()
        for name in names:
            theirs = sa.select(posts.c.key).filter_by(author=name).where(posts.c.key < before)
            keys.update(connection.scalars(theirs.order_by(posts.c.key.desc()).limit(PAGE + 1)))
        named = []
        if not asked.by_author:
            keys.update(search.find(connection, query, before, PAGE + 1))
            named = _named_by(connection, query)
        newest = sorted(keys, reverse=True)
        first = named if before == _BEYOND_ALL_KEYS else []
        return Found(
            cases=read_cases(
                connection, [*first, *(it for it in newest[:PAGE] if it not in named)]
            ),
            next=newest[PAGE - 1] if len(newest) > PAGE else None,
            unindexed=search.unindexed(connection),
        )


@router.get("/posts/card")
def show_card(
    id: Annotated[str, Query(max_length=256, pattern=_PLAIN, examples=["c-81"])],
    replica: ThisReplica,
) -> Card:
    """A post with its place, its edits, and all that was said and done about it."""
    with replica.database.read() as connection:
        key = connection.scalar(sa.select(posts.c.key).filter_by(id=id))
    if card := key and read_card(replica, key):
        return card
    raise Refusal(404, "No such post is stored. It may have been erased, or have expired.")


@router.post("/authors/delete")
def delete_author(who: Author, replica: ThisReplica, caller: ThisCaller) -> Receipts:
    """A `delete_author` event that needs no key for events. The log does not say whom."""
    event = DeleteAuthor(type="delete_author", author=who.author)
    with replica.changing() as connection:
        actions.note(connection, caller.name, "author_deleted")
        return Receipts(results=replica.append(connection, [event], actor=caller.name))


def _named_by(connection: sa.Connection, query: str) -> list[int]:
    """A pasted link may be percent-encoded, and end in a query that says who shared it."""
    decoded = unquote(query)
    bare = (decoded if decoded.isprintable() else query).partition("?")[0].rstrip("/")
    links = {query, bare}
    ids = {*links, bare.partition("://")[2]}  # a connector's ids are short links
    named = among(posts.c.id, ids) | among(posts.c.original, ids) | among(posts.c.url, links)
    return sorted(connection.scalars(sa.select(posts.c.key).where(named).limit(PAGE)), reverse=True)
