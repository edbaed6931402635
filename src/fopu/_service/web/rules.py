"""The routes for the two lists of terms, and for the verdicts that decide their copies."""

from datetime import datetime
from typing import Annotated

import sqlalchemy as sa
from fastapi import APIRouter
from pydantic import BaseModel, Field, StringConstraints

from fopu._base.errors import FopuError
from fopu._service.storage import actions, rules
from fopu._service.storage.schema import posts, precedents
from fopu._service.web.access import ThisCaller
from fopu._service.web.paging import PAGE, Before
from fopu._service.web.refusal import STORAGE_DOWN, Refusal
from fopu._service.web.replica import ThisReplica
from fopu._service.web.reviews import OfPost

router = APIRouter(prefix="/v1", tags=["Rules"], responses=STORAGE_DOWN)

_EXCERPT = 300
_Term = Annotated[
    str, StringConstraints(strip_whitespace=True, max_length=100, pattern=r"^[^\x00-\x1f]+$")
]


class Terms(BaseModel):
    review: list[str] = Field(description="A post that uses one always goes to review.")
    harmless: list[str] = Field(description="A post is decided as if these were not in it.")


class Change(BaseModel):
    terms: list[_Term] = Field(min_length=1, max_length=1_000, examples=[["Dick Whittington"]])
    list: rules.TermList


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
def list_terms(replica: ThisReplica) -> Terms:
    with replica.database.read() as connection:
        review, harmless = rules.listed(connection, "review"), rules.listed(connection, "harmless")
    return Terms(review=review, harmless=harmless)


@router.post("/terms")
def add_terms(change: Change, replica: ThisReplica, caller: ThisCaller) -> Terms:
    """Terms match whole words, whatever their disguise. A `review` term may end in `*`."""
    with replica.changing() as connection:
        try:
            rules.add_terms(connection, change.list, change.terms, caller.name)
        except FopuError as error:
            raise Refusal(422, str(error)) from None
    return list_terms(replica)


@router.post("/terms/remove")
def remove_terms(change: Change, replica: ThisReplica, caller: ThisCaller) -> Terms:
    with replica.changing() as connection:
        for term in change.terms:
            rules.remove_term(connection, change.list, term, caller.name)
    return list_terms(replica)


@router.get("/precedents")
def list_precedents(replica: ThisReplica, before: Before = None) -> Precedents:
    """The judged posts whose copies and near-copies are decided the same way."""
    listing = (
        sa.select(*precedents.c["key", "post_id", "made", "upheld"], posts.c.text)
        .outerjoin(posts, posts.c.id == precedents.c.post_id)
        .where(precedents.c.fingerprint.is_not(None))
        .order_by(precedents.c.key.desc())
    )
    if before is not None:
        listing = listing.where(precedents.c.key < before)
    with replica.database.read() as connection:
        rows = connection.execute(listing.limit(PAGE + 1)).all()
        found = [
            Precedent(
                id=row.post_id,
                made=row.made,
                upheld=row.upheld,
                excerpt=row.text and row.text.decode()[:_EXCERPT],
                by=actions.last_judge(connection, row.post_id),
            )
            for row in rows[:PAGE]
        ]
    return Precedents(precedents=found, next=rows[-2].key if len(rows) > PAGE else None)


@router.post("/precedents/remove", status_code=204)
def remove_precedent(post: OfPost, replica: ThisReplica, caller: ThisCaller) -> None:
    """Let a verdict stand for its own post only."""
    with replica.changing() as connection:
        if rules.remove_precedents(connection, [post.id]):
            actions.note(connection, caller.name, "precedent_removed", post.id)
