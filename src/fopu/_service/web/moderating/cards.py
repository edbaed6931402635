"""A post with all that a moderator needs to judge it: its place, its past and its author."""

from collections.abc import Iterator, Sequence
from datetime import datetime
from typing import Any, Literal

import sqlalchemy as sa
from pydantic import BaseModel, Field

from fopu._models.moderator import Moderator
from fopu._service.deeds import Deed, Power
from fopu._service.storage import Condition, Row, Transaction, among, orders, revisions, schema
from fopu._service.storage.actions import ON_POSTS
from fopu._service.storage.schema import actions, events, outcomes, posts
from fopu._service.storage.standing import Kind
from fopu._service.web.desk import Desk
from fopu._service.web.moderating.cases import Case, read_cases
from fopu._service.web.scorer import Word, strongest_words
from fopu._text import Texts
from fopu._text.markup import visible

_AROUND = 3  # posts on each side
_MOST_TEXTS = 20
_MOST_HAPPENINGS = 200
_POSTS_IN_A_RECORD = 10_000


class Passage(BaseModel):
    text: str = Field(description="As a reader sees it, without markup.")
    words: list[Word]


class AuthorRecord(BaseModel):
    """Of their last 10,000 posts and edits that are still stored."""

    posts: int
    upheld: int
    dismissed: int


class Happening(BaseModel):
    at: datetime
    kind: Literal["report", "hidden", "upheld", "dismissed", "withdrawn", "order"]
    id: str = Field(description="The text that it concerns.")
    by: str | None = Field(default=None, description="A moderator, or a reporter's account.")
    reason: str | None = None
    counted: bool = Field(default=True, description="False for a report over its reporter's cap.")
    deed: Deed | None = None
    state: orders.State | None = None
    note: str | None = Field(default=None, description="What came of an order.")


class Card(Case):
    own: Passage
    quote: Passage | None
    replies_to: Case | None
    before: list[Case] = Field(description="This and `after` are its neighbours in its thread.")
    after: list[Case]
    edits: list[Case] = Field(description="Each text of an edited post, oldest first.")
    copies: list[Case] = Field(description="Other posts in the queue with the same text.")
    record: AuthorRecord | None
    history: list[Happening] = Field(description="Oldest first.")
    power: Power | None = Field(description="What a verdict with `act` does on the platform.")


def read_card(desk: Desk, key: int, copies: Sequence[int] = ()) -> Card | None:
    with desk.read() as tx:
        if not (found := read_cases(tx, [key])):
            return None
        (case,) = found
        texts = revisions.of_edited(tx, [case.post]).get(case.post, [])[-_MOST_TEXTS:]
        ids = [each.id for each in texts]
        parent = _as_they_read(tx, [case.parent] if case.parent else [])
        before, after = (_as_they_read(tx, it) for it in _neighbours(tx, case))
        place = {
            "replies_to": parent[0] if parent else None,
            "before": before,
            "after": after,
            "edits": _cases_of(tx, ids),
            "copies": read_cases(tx, copies),
            "record": _record(tx, case.author) if case.author else None,
            "history": sorted(_history(tx, [case.id, *ids]), key=lambda it: it.at),
            "power": desk.carriers(tx).of(case.post)[1],
        }
    return Card.model_validate(dict(case) | place | _passages(case, desk.model))


def _passages(case: Case, model: Moderator) -> dict[str, Passage | None]:
    """Its quote set apart, and the words that raise its score."""
    reason = case.detail if case.cause == "score" and case.detail in model.reasons else None

    def passage(text: str) -> Passage:
        return Passage(text=text, words=strongest_words(model, text, reason))

    seen = visible(Texts.of(case.text), "auto")
    own, quote = seen.own.string(0).strip(), "".join(seen.quotes.strings())
    return {"own": passage(own), "quote": passage(quote) if quote and quote != own else None}


def _cases_of(tx: Transaction, ids: Sequence[str]) -> list[Case]:
    keys = tx.mapping(posts.c.id, posts.c.key, among(posts.c.id, ids))
    return read_cases(tx, [keys[each] for each in ids if each in keys]) if keys else []


def _as_they_read(tx: Transaction, ids: Sequence[str]) -> list[Case]:
    """These posts, each with its latest text."""
    edited = revisions.of_edited(tx, ids)
    return _cases_of(tx, [edited[it][-1].id if it in edited else it for it in ids])


def _neighbours(tx: Transaction, case: Case) -> tuple[Sequence[str], Sequence[str]]:
    order = posts.c.published, posts.c.key
    own = tx.execute(sa.select(*order).filter_by(id=case.post)).first()
    if case.thread is None or own is None:
        return [], []
    thread = sa.select(posts.c.id).filter_by(thread=case.thread, original=None).limit(_AROUND)
    earlier = thread.where(sa.tuple_(*order) < tuple(own)).order_by(*map(sa.desc, order))
    later = thread.where(sa.tuple_(*order) > tuple(own)).order_by(*order)
    return tx.scalars(earlier).all()[::-1], tx.scalars(later).all()


def _record(tx: Transaction, author: str) -> AuthorRecord:
    theirs = sa.select(posts.c.original, outcomes.c.verdict).where(posts.c.author == author)
    theirs = theirs.outerjoin_from(posts, outcomes, outcomes.c.post == posts.c.key)
    rows = tx.rows(theirs.order_by(posts.c.key.desc()).limit(_POSTS_IN_A_RECORD))
    written, verdicts = sum(not edit for edit, _ in rows), [verdict for _, verdict in rows]
    return AuthorRecord(posts=written, upheld=verdicts.count(True), dismissed=verdicts.count(False))


def _history(tx: Transaction, ids: Sequence[str]) -> Iterator[Happening]:
    def latest(table: sa.Table, *chosen: Condition) -> Sequence[Row]:
        listing = table.select().where(*chosen).order_by(table.c.key.desc())
        return tx.rows(listing.limit(_MOST_HAPPENINGS))

    kinds = events.c.kind.in_([Kind.REPORT, Kind.HIDE])
    for it in latest(events, among(events.c.post_id, ids), kinds):
        kind: Any = "report" if it.kind == Kind.REPORT else "hidden"
        said = {"by": it.token or None, "reason": it.reason, "counted": it.counted}
        yield Happening(at=it.happened, kind=kind, id=it.post_id, **said)
    for it in latest(actions, among(actions.c.subject, ids), actions.c.kind.in_(ON_POSTS)):
        kind = {True: "upheld", False: "dismissed", None: "withdrawn"}[it.detail.get("upheld")]
        said = {"by": it.actor, "reason": it.detail.get("reason")}
        yield Happening(at=it.detail.get("at", it.at), kind=kind, id=it.subject, **said)
    for it in latest(schema.orders, among(schema.orders.c.post_id, ids)):
        said = {"by": it.actor, "deed": it.deed, "state": it.state, "note": it.note}
        yield Happening(at=it.created, kind="order", id=it.post_id, **said)
