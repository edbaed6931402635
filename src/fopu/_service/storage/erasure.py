"""The second step of a deletion. The first took the post's text and context, and left its id."""

import hashlib
import secrets
import time
from collections.abc import Collection, Iterable
from typing import NamedTuple

import numpy as np
import sqlalchemy as sa

from fopu._base.arrays import Keys
from fopu._service.events import KNOWN_BY_TEXT
from fopu._service.storage import rules
from fopu._service.storage.actions import ABOUT_POSTS
from fopu._service.storage.bulk import among
from fopu._service.storage.schema import (
    actions,
    events,
    incidents,
    outcomes,
    posts,
    precedents,
    progress,
)
from fopu._service.storage.standing import Kind, event_row


class Deleted(NamedTuple):
    """What a model may know deleted posts by."""

    ids: list[str]
    texts: Keys


def waiting(connection: sa.Connection) -> Deleted:
    kinds = events.c.kind.in_([Kind.DELETE.value, Kind.BLANK.value])
    rows = connection.execute(sa.select(events.c.post_id, events.c.token).where(kinds)).all()
    texts = [int(token) for _, token in rows if token]
    return Deleted(sorted({post for post, _ in rows}), np.array(texts, np.uint64))


def finish(connection: sa.Connection, ids: Collection[str]) -> None:
    """Take these ids out of every table. A salted hash of each turns away news that comes late."""
    _unlink_reports(connection, ids)
    _unlink_verdicts(connection, ids)
    connection.execute(events.delete().where(among(events.c.post_id, ids)))
    connection.execute(posts.delete().where(among(posts.c.id, ids)))
    salt = connection.execute(sa.select(progress.c.salt)).scalar_one()
    # A hash of such an id would still confirm a guess at the text.
    marks = [_mark(post, salt) for post in ids if not post.startswith(KNOWN_BY_TEXT)]
    if marks:
        now = time.time()
        connection.execute(events.insert(), [event_row(mark, Kind.ERASED, now) for mark in marks])


def erased(connection: sa.Connection, ids: Iterable[str], salt: bytes) -> set[str]:
    """Those of these posts whose erasure is finished."""
    marks = {_mark(post, salt): post for post in ids}
    found = connection.scalars(sa.select(events.c.post_id).where(among(events.c.post_id, marks)))
    return {marks[mark] for mark in found}


def _mark(post: str, salt: bytes) -> str:
    """No post's id has a line break, so none is taken for a mark."""
    return "erased\n" + hashlib.blake2b(post.encode(), key=salt, digest_size=12).hexdigest()


def _unlink_reports(connection: sa.Connection, ids: Collection[str]) -> None:
    """A report stays its reporter's, for the cap and for muting, and names no post."""
    theirs = events.update().filter_by(kind=Kind.REPORT.value, post_id=sa.bindparam("old"))
    names = [{"old": post, "new": secrets.token_hex(12)} for post in ids]
    connection.execute(theirs.values(post_id=sa.bindparam("new")), names)


def _unlink_verdicts(connection: sa.Connection, ids: Collection[str]) -> None:
    """The team's log still says who judged, and when."""
    logged = actions.update().where(among(actions.c.subject, ids), actions.c.kind.in_(ABOUT_POSTS))
    connection.execute(logged.values(subject=None))
    if connection.execute(precedents.delete().where(among(precedents.c.post_id, ids))).rowcount:
        rules.announce_change(connection)  # a replica may not have seen these rows yet
        copies = outcomes.update().where(
            outcomes.c.cause == "verdict", among(outcomes.c.detail, ids)
        )
        connection.execute(copies.values(detail=None))
    gone = set(ids)
    for handled in connection.execute(sa.select(incidents.c.key, incidents.c.remedy)).all():
        if handled.remedy and gone.intersection(subjects := handled.remedy["subjects"]):
            remedy = handled.remedy | {"subjects": [it for it in subjects if it not in gone]}
            connection.execute(incidents.update().filter_by(key=handled.key).values(remedy=remedy))
