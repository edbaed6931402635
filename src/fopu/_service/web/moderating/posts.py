"""The routes that find any stored post, as an appeal needs, and that erase an author."""

from typing import Annotated
from urllib.parse import unquote

import sqlalchemy as sa
from fastapi import APIRouter, Query
from pydantic import BaseModel, Field, StringConstraints

from fopu._service.events import LONGEST_URL, ONE_LINE, DeleteAuthor, Name
from fopu._service.storage import Transaction, actions, among, log, search
from fopu._service.storage.schema import posts
from fopu._service.web.desk import PAGE, ThisDesk
from fopu._service.web.moderating.cards import Card, read_card
from fopu._service.web.moderating.cases import Case, read_cases
from fopu._service.web.native import Receipts
from fopu._service.web.refusal import Refusal

router = APIRouter(prefix="/v1", tags=["Posts"])

_BEYOND_ALL = 2**53
_Query = StringConstraints(strip_whitespace=True, max_length=LONGEST_URL, pattern=ONE_LINE)


class Question(BaseModel):
    query: Annotated[str, _Query] = Field(description="A post's id or link, an author, or words.")
    by_author: bool = Field(default=False, description="Take the query only as an author.")
    before: int = Field(_BEYOND_ALL, ge=0, le=_BEYOND_ALL, description="The last answer's `next`.")


class Found(BaseModel):
    cases: list[Case] = Field(description="The post of that id or link; then the newest first.")
    next: int | None
    unindexed: int = Field(description="So many of the newest posts cannot be found by words yet.")


class Author(BaseModel):
    author: Name


@router.post("/posts/search")
def search_posts(asked: Question, desk: ThisDesk) -> Found:
    """Find posts, judged or not. Words match whole, without case or accents, and all must occur."""
    query, before = asked.query, asked.before
    names = {query} if asked.by_author else {query, query.lower(), query.removeprefix("@")}
    with desk.read() as tx:
        keys: set[int] = set()
        for name in names:
            theirs = sa.select(posts.c.key).filter_by(author=name).where(posts.c.key < before)
            keys.update(tx.scalars(theirs.order_by(posts.c.key.desc()).limit(PAGE + 1)))
        named = []
        if not asked.by_author:
            keys.update(search.find(tx, query, before, PAGE + 1))
            named = _named_by(tx, query)
        newest = sorted(keys, reverse=True)
        first = named if before == _BEYOND_ALL else []
        return Found(
            cases=read_cases(tx, [*first, *(key for key in newest[:PAGE] if key not in named)]),
            next=newest[PAGE - 1] if len(newest) > PAGE else None,
            unindexed=max(tx.last(posts.c.key) - tx.progress.indexed_cursor, 0),
        )


@router.get("/posts/card")
def show_card(id: Annotated[str, Query(max_length=256, pattern=ONE_LINE)], desk: ThisDesk) -> Card:
    """A post with its place, its edits, and all that was said and done about it."""
    with desk.read() as tx:
        key = tx.last(posts.c.key, posts.c.id == id)
    if card := read_card(desk, key):
        return card
    raise Refusal(404, "No such post is stored. It may have been erased, or have expired.")


@router.post("/authors/delete")
def delete_author(who: Author, desk: ThisDesk) -> Receipts:
    """A `delete_author` event that needs no key for events. The log does not say whom."""
    event = DeleteAuthor(type="delete_author", author=who.author)
    with desk.change() as tx:
        actions.note(tx, "author_deleted")
        return Receipts(results=log.append(tx, [event]))


def _named_by(tx: Transaction, query: str) -> list[int]:
    """A pasted link may be percent-encoded, and end in a query that says who shared it."""
    decoded = unquote(query)
    bare = (decoded if decoded.isprintable() else query).partition("?")[0].rstrip("/")
    links = {query, bare}
    ids = {*links, bare.partition("://")[2]}  # a connector's ids are short links
    named = among(posts.c.id, ids) | among(posts.c.original, ids) | among(posts.c.url, links)
    return sorted(tx.scalars(sa.select(posts.c.key).where(named).limit(PAGE)), reverse=True)
