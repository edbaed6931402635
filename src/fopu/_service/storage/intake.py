"""Storing posts and edits, and blanking them. What was deleted first never reaches the disk."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any

import sqlalchemy as sa

from fopu._service.events import CONTEXT, Edit, Event, Post
from fopu._service.storage import Transaction, among, revisions, search
from fopu._service.storage.schema import events, orders, posts
from fopu._service.storage.standing import VERDICTS, Kind, event_row, no_later
from fopu._text import Texts


def add(
    tx: Transaction, batch: Sequence[Event], now: float, deleted: set[str]
) -> tuple[set[int], set[str]]:
    """Gives the places of what was new, and the ids of new posts whose verdict came first."""
    sent = {place: it for place, it in enumerate(batch) if isinstance(it, (Post, Edit))}
    ids = [each.id for each in sent.values()]
    is_blank = tx.mapping(posts.c.id, posts.c.text.is_(None), among(posts.c.id, ids))
    history = tx.rows(sa.select(*events.c["post_id", "kind"]).where(among(events.c.post_id, ids)))
    deleted = deleted | {post for post, kind in history if kind == Kind.DELETE}
    deleted.update(filter(is_blank.get, is_blank))
    judged = {post for post, kind in history if kind in VERDICTS} - is_blank.keys()
    edited = {post for post, kind in history if kind == Kind.REPLACE}

    known, fresh, placed_late, edits = set(is_blank), {}, [], {}
    for place, each in sent.items():
        if isinstance(each, Edit):
            edits[place] = each
        elif each.id not in known:
            known.add(each.id)
            fresh[place] = each
            if each.id in edited:
                placed_late.append(each)
        elif any(getattr(each, name) for name in CONTEXT):
            placed_late.append(each)
    tx.insert_columns(posts, _columns(fresh.values(), deleted, now))
    if placed_late := [post for post in placed_late if post.id not in deleted]:
        _fill_context(tx, placed_late)
    new = {at for at, it in edits.items() if it.id not in deleted and revisions.add(tx, it, now)}
    return new.union(fresh), judged


def blank(tx: Transaction, ids: Collection[str], now: float) -> None:
    """Erase what these posts say, and who wrote them where."""
    search.forget(tx, among(posts.c.id, ids))
    texts = tx.texts(posts.c.id, among(posts.c.id, ids))
    hashes = zip(texts, Texts.of(texts.values()).keys().tolist(), strict=True)
    tx.insert(events, *(event_row(post, Kind.BLANK, now, token=str(key)) for post, key in hashes))
    tx.update(posts, among(posts.c.id, ids), text=None, **dict.fromkeys(revisions.INHERITED))
    tx.delete(orders, among(orders.c.post_id, ids))


def _columns(new: Collection[Post], deleted: set[str], now: float) -> Mapping[str, list[Any]]:
    kept = [None if post.id in deleted else post for post in new]
    return {
        "id": [post.id for post in new],
        "received": [now] * len(new),
        "published": [no_later(it.at, now) if it.at or it.thread else None for it in new],
        "text": [post and post.text.encode() for post in kept],
        "group_name": [post and post.group for post in kept],
        **{name: [(post and getattr(post, name)) or None for post in kept] for name in CONTEXT},
    }


def _fill_context(tx: Transaction, sent: Sequence[Post]) -> None:
    """For a post that first came without it, and for edits that came before their post."""
    name, known = sa.bindparam("post", type_=sa.Text), sa.func.coalesce
    filled = {it: known(posts.c[it], sa.bindparam(f"new_{it}")) for it in revisions.INHERITED}
    filled["published"] = known(posts.c.published, posts.c.received)
    its_texts = (posts.c.id == name) | (posts.c.original == name), posts.c.text.is_not(None)
    rows = [
        {"post": post.id, "new_group_name": post.group}
        | {f"new_{column}": getattr(post, column) or None for column in CONTEXT}
        for post in sent
    ]
    tx.execute(posts.update().where(*its_texts).values(filled), rows)
