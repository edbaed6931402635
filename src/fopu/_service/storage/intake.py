"""Storing posts and edits, and blanking them. What was deleted first never reaches the disk."""

from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Any

import sqlalchemy as sa

from fopu._service.events import CONTEXT, Delete, Edit, Event, Post
from fopu._service.storage import revisions, search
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
    stored = sa.select(posts.c.id, posts.c.text.is_(None)).where(posts.c.id.in_(ids))
    known: dict[str, bool] = dict(connection.execute(stored).all())
    earlier = sa.select(events.c.post_id, events.c.kind).where(events.c.post_id.in_(ids))
    history = connection.execute(earlier).all()
    written = {place: it for place, it in sent.items() if isinstance(it, Post)}
    deleted = {post for post, kind in history if kind == Kind.DELETE}
    deleted.update(post for post, is_blank in known.items() if is_blank)
    deleted.update(it.id for it in batch if isinstance(it, Delete))
    disowned = _of_deleted_authors(connection, written.values(), now, mark_of) - deleted
    deleted |= disowned
    judged = {post for post, kind in history if kind in _VERDICTS} - known.keys()
    edited = {post for post, kind in history if kind == Kind.REPLACE}

    rows, placed_late = {}, []
    for place, post in written.items():
        is_new, is_kept = post.id not in known, post.id not in deleted
        if is_new:
            known[post.id] = not is_kept
            rows[place] = _row(post, now) if is_kept else _row(post, now) | _BLANK
        if is_kept and (post.id in edited if is_new else any(_context(post).values())):
            placed_late.append(post)
    if rows:
        connection.execute(posts.insert(), list(rows.values()))
    if placed_late:
        _fill_context(connection, placed_late)
    edits = {
        place
        for place, it in sent.items()
        if isinstance(it, Edit) and it.id not in deleted and revisions.add(connection, it, now)
    }
    return edits.union(rows), judged, disowned


def edits_of(connection: sa.Connection, ids: Collection[str]) -> Sequence[str]:
    return connection.scalars(sa.select(posts.c.id).where(posts.c.original.in_(ids))).all()


def blank(connection: sa.Connection, ids: Collection[str], now: float) -> None:
    """Erase what these posts say, and who wrote them where."""
    search.forget(connection, posts.c.id.in_(ids))
    stored = connection.execute(sa.select(posts.c.id, posts.c.text).where(posts.c.id.in_(ids)))
    if texts := {post: text.decode() for post, text in stored if text is not None}:
        hashes = zip(texts, Texts.of(texts.values()).keys().tolist(), strict=True)
        rows = [event_row(post, Kind.BLANK, now) | {"token": str(key)} for post, key in hashes]
        connection.execute(events.insert(), rows)
    connection.execute(posts.update().where(posts.c.id.in_(ids)).values(_BLANK))
    connection.execute(orders.delete().where(orders.c.post_id.in_(ids)))


def _context(post: Post) -> dict[str, str | None]:
    return {name: getattr(post, name) or None for name in CONTEXT}


def _row(post: Post, now: float) -> dict[str, Any]:
    return {
        "id": post.id,
        "received": now,
        "published": no_later(post.at, now) if post.at or post.thread else None,
        "group_name": post.group,
        "text": post.text.encode(),
        "author": post.author or None,
        "thread": post.thread or None,
        "parent": post.parent or None,
        "url": post.url or None,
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
    when = dict(connection.execute(deletions.where(events.c.post_id.in_(marks.values()))).all())
    return {
        post.id
        for post in (sent if when else ())
        if (mark := marks.get(post.author or "")) in when and no_later(post.at, now) <= when[mark]
    }
