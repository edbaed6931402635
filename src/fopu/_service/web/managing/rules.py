"""The routes for the two lists of terms, and for the verdicts that decide their copies."""

from datetime import datetime
from typing import Annotated

import sqlalchemy as sa
from fastapi import APIRouter
from pydantic import BaseModel, Field, StringConstraints

from fopu._service.events import PostId
from fopu._service.storage import actions, rules
from fopu._service.storage.schema import posts, precedents
from fopu._service.web.desk import Before, ThisDesk, page_before

router = APIRouter(prefix="/v1", tags=["Rules"])

_EXCERPT = 300
_Term = StringConstraints(strip_whitespace=True, max_length=100, pattern=r"^[^\x00-\x1f]+$")


class Terms(BaseModel):
    review: list[str] = Field(description="A post that uses one always goes to review.")
    harmless: list[str] = Field(description="A post is decided as if these were not in it.")


class Change(BaseModel):
    terms: list[Annotated[str, _Term]] = Field(min_length=1, max_length=1_000, examples=[["heist"]])
    list: rules.TermList


class OfPost(BaseModel):
    id: PostId = Field(examples=["c-81"])


class Precedent(BaseModel):
    id: str
    made: datetime
    upheld: bool
    excerpt: str | None = Field(description="Null if it came in a model file.")
    by: str | None


class Precedents(BaseModel):
    precedents: list[Precedent] = Field(description="Newest first.")
    next: int | None = Field(description="Send it as `before` for the next page.")


@router.get("/terms")
def list_terms(desk: ThisDesk) -> Terms:
    with desk.read() as tx:
        return Terms(review=rules.listed(tx, "review"), harmless=rules.listed(tx, "harmless"))


@router.post("/terms")
def add_terms(change: Change, desk: ThisDesk) -> Terms:
    """Terms match whole words, whatever their disguise. A `review` term may end in `*`."""
    with desk.change() as tx:
        rules.add_terms(tx, change.list, change.terms)
    return list_terms(desk)


@router.post("/terms/remove")
def remove_terms(change: Change, desk: ThisDesk) -> Terms:
    with desk.change() as tx:
        for term in change.terms:
            rules.remove_term(tx, change.list, term)
    return list_terms(desk)


@router.get("/precedents")
def list_precedents(desk: ThisDesk, before: Before = None) -> Precedents:
    """The judged posts whose copies and near-copies are decided the same way."""
    standing = sa.select(precedents, posts.c.text).where(precedents.c.fingerprint.is_not(None))
    listing = standing.outerjoin(posts, posts.c.id == precedents.c.post_id)
    with desk.read() as tx:
        rows, next_ = page_before(tx, listing, precedents.c.key, before)
        found = [
            Precedent(
                id=row.post_id,
                made=row.made,
                upheld=row.upheld,
                excerpt=row.text and row.text.decode()[:_EXCERPT],
                by=actions.last_judge(tx, row.post_id),
            )
            for row in rows
        ]
    return Precedents(precedents=found, next=next_)


@router.post("/precedents/remove", status_code=204)
def remove_precedent(post: OfPost, desk: ThisDesk) -> None:
    """Let a verdict stand for its own post only."""
    with desk.change() as tx:
        if rules.remove_precedents(tx, [post.id]):
            actions.note(tx, "precedent_removed", post.id)
