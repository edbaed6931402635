"""The second step of a deletion. The first took the post's text and context, and left its id."""

import hashlib
import secrets
import time
from collections.abc import Collection, Iterable

import numpy as np

from fopu._base.arrays import Keys
from fopu._service.events import KNOWN_BY_TEXT
from fopu._service.storage import Transaction, among, rules
from fopu._service.storage.actions import ABOUT_POSTS
from fopu._service.storage.schema import actions, events, incidents, outcomes, posts, precedents
from fopu._service.storage.standing import Kind, event_row


def waiting(tx: Transaction) -> tuple[list[str], Keys]:
    """What a model may know the deleted posts by: their ids, and the hashes of their texts."""
    rows = tx.rows(events.select().where(events.c.kind.in_([Kind.DELETE, Kind.BLANK])))
    texts = [int(row.token) for row in rows if row.token]
    return sorted({row.post_id for row in rows}), np.array(texts, np.uint64)


def finish(tx: Transaction, ids: Collection[str]) -> None:
    """Take these ids out of every table. A salted hash of each turns away news that comes late."""
    # A report stays its reporter's, for the cap and for muting, and names no post.
    unnamed = {post: {"post_id": secrets.token_hex(12)} for post in ids}
    tx.update_each(events.c.post_id, unnamed, events.c.kind == Kind.REPORT)
    _unlink_verdicts(tx, ids)
    tx.delete(events, among(events.c.post_id, ids))
    tx.delete(posts, among(posts.c.id, ids))
    # A hash of such an id would still confirm a guess at the text.
    marks = _marks(tx, (post for post in ids if not post.startswith(KNOWN_BY_TEXT)))
    tx.insert(events, *(event_row(mark, Kind.ERASED, time.time()) for mark in marks))


def erased(tx: Transaction, ids: Iterable[str]) -> set[str]:
    """Those of these posts whose erasure is finished."""
    marks = _marks(tx, ids)
    return {marks[mark] for mark in tx.find(events.c.post_id, among(events.c.post_id, marks))}


def salted(name: str, salt: bytes) -> str:
    return hashlib.blake2b(name.encode(), key=salt, digest_size=12).hexdigest()


def _marks(tx: Transaction, ids: Iterable[str]) -> dict[str, str]:
    """No post's id has a line break, so none is taken for a mark."""
    salt = tx.progress.salt
    return {f"erased\n{salted(post, salt)}": post for post in ids}


def _unlink_verdicts(tx: Transaction, ids: Collection[str]) -> None:
    """The team's log still says who judged, and when."""
    tx.update(actions, among(actions.c.subject, ids), actions.c.kind.in_(ABOUT_POSTS), subject=None)
    if tx.delete(precedents, among(precedents.c.post_id, ids)):
        rules.announce_change(tx)  # a replica may not have seen these rows yet
        copies = outcomes.c.cause == "verdict", among(outcomes.c.detail, ids)
        tx.update(outcomes, *copies, detail=None)
    gone = set(ids)
    for key, remedy in tx.mapping(incidents.c.key, incidents.c.remedy).items():
        if remedy and gone.intersection(remedy["subjects"]):
            remedy["subjects"] = [each for each in remedy["subjects"] if each not in gone]
            tx.update(incidents, incidents.c.key == key, remedy=remedy)
