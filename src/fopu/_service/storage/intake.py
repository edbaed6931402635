"""Storing posts and edits, and blanking them. What was deleted first never reaches the disk."""

from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Any

import sqlalchemy as sa

from fopu._service.events import CONTEXT, Delete, Edit, Event, Post
from fopu._service.storage import bulk, revisions, search
from fopu._service.storage.bulk import among
from fopu._service.storage.schema import events, orders, posts
from fopu._service.storage.standing import Kind, event_row, no_later
from fopu._text import Texts

_VERDICTS = Kind.UPHOLD.value, Kind.DISMISS.value
_BLANK = dict.fromkeys(("text", *revisions.INHERITED))


def add(
    connection: sa.Connection, batch: Sequence[Event], now: float, mark_of: Callable[[str], str]
) -> tuple[set[int], set[str], set[str]]:
    """Gives the places of what was new; the ids of new posts whose verdict came first; and those
    of posts whose author was deleted.

    `mark_of` gives the id under which an author's deletion is logged.
    """
    sent = {place: it for place, it in enumerate(batch) if isinstance(it, (Post, Edit))}
    if not sent:
        return set(), set(), set()
    ids = [each.id for each in sent.values()]
    stored = sa.select(posts.c.id, posts.c.text.is_(None)).where(among(posts.c.id, ids))
    known: dict[str, bool] = dict(connection.execute(stored).all())
    earlier = sa.select(events.c.post_id, events.c.kind).where(among(events.c.post_id, ids))
    history = connection.execute(earlier).all()
    written = {place: it for place, it in sent.items() if isinstance(it, Post)}
    deleted = {post for post, kind in history if kind == Kind.DELETE}
    deleted.update(post for post, is_blank in known.items() if is_blank)
    deleted.update(it.id for it in batch if isinstance(it, Delete))
    disowned = _of_deleted_authors(connection, written.values(), now, mark_of) - deleted
    deleted |= disowned
    judged = {post for post, kind in history if kind in _VERDICTS} - known.keys()
    edited = {post for post, kind in history if kind == Kind.REPLACE}

    fresh, placed_late = {}, []
    for place, post in written.items():
        is_new, is_kept = post.id not in known, post.id not in deleted
        if is_new:
            known[post.id], fresh[place] = not is_kept, post
        if is_kept and (post.id in edited if is_new else any(_context(post).values())):
            placed_late.append(post)
    bulk.insert(connection, posts, _columns(fresh.values(), deleted, now))
    if placed_late:
        _fill_context(connection, placed_late)
    edits = {
        place
        for place, it in sent.items()
        if isinstance(it, Edit) and it.id not in deleted and revisions.add(connection, it, now)
    }
    return edits.union(fresh), judged, disowned


def edits_of(connection: sa.Connection, ids: Collection[str]) -> Sequence[str]:
    return connection.scalars(sa.select(posts.c.id).where(among(posts.c.original, ids))).all()


def blank(connection: sa.Connection, ids: Collection[str], now: float) -> None:
    """Erase what these posts say, and who wrote them where."""
    search.forget(connection, among(posts.c.id, ids))
    stored = connection.execute(sa.select(posts.c.id, posts.c.text).where(among(posts.c.id, ids)))
    if texts := {post: text.decode() for post, text in stored if text is not None}:
        hashes = zip(texts, Texts.of(texts.values()).keys().tolist(), strict=True)
        rows = [event_row(post, Kind.BLANK, now) | {"token": str(key)} for post, key in hashes]
        connection.execute(events.insert(), rows)
    connection.execute(posts.update().where(among(posts.c.id, ids)).values(_BLANK))
    connection.execute(orders.delete().where(among(orders.c.post_id, ids)))


def _context(post: Post) -> dict[str, str | None]:
    return {name: getattr(post, name) or None for name in CONTEXT}


def _columns(new: Collection[Post], deleted: set[str], now: float) -> dict[str, list[Any]]:
    kept = [None if post.id in deleted else post for post in new]
    return {
        "id": [post.id for post in new],
        "received": [now] * len(new),
        "published": [no_later(it.at, now) if it.at or it.thread else None for it in new],
        "text": [post and post.text.encode() for post in kept],
        "group_name": [post and post.group for post in kept],
        **{name: [(post and getattr(post, name)) or None for post in kept] for name in CONTEXT},
    }


def _fill_context(connection: sa.Connection, sent: Sequence[Post]) -> None:
    """For a post that first came without it, and for edits that came before their post."""
    name = sa.bindparam("post", type_=sa.Text)
    filled: Mapping[str, Any] = {
        column: sa.func.coalesce(posts.c[column], sa.bindparam(f"new_{column}"))
        for column in revisions.INHERITED
    }
    connection.execute(
        posts.update()
        .where((posts.c.id == name) | (posts.c.original == name), posts.c.text.is_not(None))
        .values(**filled, published=sa.func.coalesce(posts.c.published, posts.c.received)),
        [
            {"post": post.id, "new_group_name": post.group}
            | {f"new_{column}": value for column, value in _context(post).items()}
            for post in sent
        ],
    )


def _of_deleted_authors(
    connection: sa.Connection, sent: Collection[Post], now: float, mark_of: Callable[[str], str]
) -> set[str]:
    """The posts that were written before their author was deleted."""
    marks = {author: mark_of(author) for author in {it.author for it in sent if it.at} if author}
    if not marks:
        return set()
    deletions = sa.select(events.c.post_id, events.c.happened)
    when = dict(connection.execute(deletions.where(among(events.c.post_id, marks.values()))).all())
    return {
        post.id
        for post in (sent if when else ())
        if (mark := marks.get(post.author or "")) in when and no_later(post.at, now) <= when[mark]
    }
