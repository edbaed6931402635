"""All that decides a post besides the model: thresholds, lists of terms, and precedents."""

import time
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from typing import Literal

import sqlalchemy as sa

from fopu._models.policy import (
    MOST_PRECEDENTS,
    Policy,
    Precedent,
    Precedents,
    TermLists,
    Thresholds,
    fingerprints,
    overlaid,
)
from fopu._service.storage import actions, schema
from fopu._service.storage.bulk import among
from fopu._service.storage.schema import posts, precedents, progress, terms
from fopu._service.storage.standing import standings
from fopu._service.thresholds import Category, as_categories, as_thresholds

TermList = Literal["review", "harmless"]


class Rulebook:
    """The stored rules as a `Policy`. It reads only what has changed since it last looked."""

    def __init__(self) -> None:
        self.policy = Policy()
        self._serial: int | None = None
        self._last_precedent = 0

    def catch_up(self, connection: sa.Connection) -> Policy:
        state = connection.execute(sa.select(progress)).one()
        if state.rules_serial != self._serial:
            thresholds = as_thresholds(categories(connection), state.posts_per_day)
            self.policy = Policy(thresholds, term_lists(connection))
            self._serial, self._last_precedent = state.rules_serial, 0
        changes = sa.select(precedents).where(precedents.c.key > self._last_precedent)
        if not self._last_precedent:
            changes = changes.limit(2 * MOST_PRECEDENTS)
        if rows := connection.execute(changes.order_by(precedents.c.key.desc())).all():
            news = [Precedent(it.post_id, it.upheld, it.fingerprint or b"") for it in rows[::-1]]
            amended = (self.policy.precedents or Precedents()).amended(news)
            self.policy, self._last_precedent = (
                replace(self.policy, precedents=amended),
                rows[0].key,
            )
        return self.policy


def announce_change(connection: sa.Connection) -> None:
    """Have every replica read all the rules and the moderators' keys again."""
    connection.execute(progress.update().values(rules_serial=progress.c.rules_serial + 1))


def categories(connection: sa.Connection) -> list[Category]:
    return [Category(**each) for each in connection.scalar(sa.select(progress.c.thresholds)) or ()]


def set_thresholds(
    connection: sa.Connection, new: Sequence[Category], actor: str, **detail: object
) -> None:
    before, after = ([it.model_dump() for it in each] for each in (categories(connection), new))
    connection.execute(progress.update().values(thresholds=after))
    actions.note(connection, actor, "thresholds", before=before, after=after, **detail)
    announce_change(connection)


def follow_flags(connection: sa.Connection, asked: Mapping[str | None, Thresholds]) -> None:
    """A restart with the same flags must not undo what was changed in the console since."""
    flags = [each.model_dump() for each in as_categories(asked)]
    earlier = sa.select(schema.actions.c.detail).filter_by(
        kind="thresholds", actor=actions.COMMAND_LINE
    )
    last = connection.scalar(earlier.order_by(schema.actions.c.key.desc()).limit(1)) or {}
    if last.get("flags") != flags:
        held = as_thresholds(categories(connection), posts_per_day=1)
        merged = as_categories(held | overlaid(asked, held))
        set_thresholds(connection, merged, actions.COMMAND_LINE, flags=flags)


def listed(connection: sa.Connection, name: TermList) -> list[str]:
    return sorted(connection.scalars(sa.select(terms.c.term).filter_by(list=name)))


def term_lists(connection: sa.Connection) -> TermLists:
    return TermLists(listed(connection, "review"), listed(connection, "harmless"))


def add_terms(connection: sa.Connection, name: TermList, new: Collection[str], actor: str) -> None:
    """Raises, so that nothing is kept, if the list is then not a valid one."""
    for term in sorted(set(new).difference(listed(connection, name))):
        connection.execute(terms.insert().values(list=name, term=term))
        actions.note(connection, actor, "term_added", term, list=name)
    term_lists(connection)
    announce_change(connection)


def remove_term(connection: sa.Connection, name: TermList, term: str, actor: str) -> None:
    if connection.execute(terms.delete().filter_by(list=name, term=term)).rowcount:
        actions.note(connection, actor, "term_removed", term, list=name)
        announce_change(connection)


def follow_verdicts(connection: sa.Connection, ids: Collection[str]) -> None:
    """Make these posts precedents if they have a verdict and a text, and otherwise no longer."""
    now = standings(connection, ids)
    stored = sa.select(posts.c.id, posts.c.text).where(among(posts.c.id, ids))
    texts = {
        post.id: post.text.decode()
        for post in connection.execute(stored.order_by(posts.c.key))
        if post.text and now[post.id].verdict is not None
    }
    remove_precedents(connection, set(ids).difference(texts))
    prints = zip(texts, fingerprints(list(texts.values())), strict=True) if texts else ()
    _store(connection, [Precedent(post, bool(now[post].verdict), it) for post, it in prints])


def remove_precedents(connection: sa.Connection, ids: Collection[str]) -> int:
    """A row with no fingerprint stays in each one's place, to tell the replicas."""
    standing = sa.select(precedents.c.post_id).where(precedents.c.fingerprint.is_not(None))
    found = connection.scalars(standing.where(among(precedents.c.post_id, ids)))
    gone = [Precedent(post, False, b"") for post in found]
    _store(connection, gone)
    return len(gone)


def adopt(connection: sa.Connection, policy: Policy) -> None:
    """Take over the rules that came in a model file."""
    if policy.thresholds:
        set_thresholds(connection, as_categories(policy.thresholds), actions.COMMAND_LINE)
    add_terms(connection, "review", policy.terms.review.terms, actions.COMMAND_LINE)
    add_terms(connection, "harmless", policy.terms.harmless.terms, actions.COMMAND_LINE)
    _store(connection, list(policy.precedents or ()))


def _store(connection: sa.Connection, new: Sequence[Precedent]) -> None:
    if new:
        ids = [each.post for each in new]
        connection.execute(precedents.delete().where(among(precedents.c.post_id, ids)))
        rows = [
            {"post_id": post, "upheld": upheld, "fingerprint": fingerprint or None}
            for post, upheld, fingerprint in new
        ]
        connection.execute(precedents.insert().values(made=time.time()), rows)
