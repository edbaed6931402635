"""The review queues. They hold open cases only, so their size does not grow with the posts'."""

import hashlib
import time
import zlib
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from enum import StrEnum
from typing import Any

import sqlalchemy as sa

from fopu._models.policy import fingerprints
from fopu._models.reasons import reason_name
from fopu._service.settings import MINUTE
from fopu._service.storage.bulk import among
from fopu._service.storage.database import Row, Select
from fopu._service.storage.schema import cases, claims, events, outcomes, posts, tags
from fopu._service.storage.standing import Standing, standings

CLAIM_SECONDS = 2 * MINUTE


class Queue(StrEnum):
    UNREPORTED = "unreported"
    REPORTED = "reported"
    HIDDEN = "hidden"
    SAMPLE = "sample"
    TEACH = "teach"


# A verdict on copies together would spoil these as samples.
_IN_RANDOM_ORDER = (Queue.HIDDEN, Queue.SAMPLE)


@dataclass(frozen=True)
class Filter:
    group: str | None = None
    reason: str | None = None
    reporter: str | None = None  # an account's salted id

    def conditions(self) -> Iterator[sa.ColumnElement[bool]]:
        named = {"group": self.group, "reason": self.reason and reason_name(self.reason)}
        for kind, name in named.items():
            if name:
                yield cases.c.post.in_(sa.select(tags.c.post).filter_by(kind=kind, name=name))
        if self.reporter:
            reported = sa.select(posts.c.key).join(events, events.c.post_id == posts.c.id)
            yield cases.c.post.in_(reported.where(events.c.token == self.reporter).correlate(None))


def update(connection: sa.Connection, ids: Collection[str]) -> None:
    """Bring these posts' outcomes and cases in line with the log."""
    listing = (
        sa.select(outcomes, posts.c.id, posts.c.text.is_(None).label("erased"))
        .join(posts, posts.c.key == outcomes.c.post)
        .where(among(posts.c.id, ids))
    )
    if not (rows := connection.execute(listing).all() if ids else ()):
        return
    now = standings(connection, [row.id for row in rows])
    facts, places, tagged = [], {}, []
    for row in rows:
        said = now[row.id]
        stands = {"reported": said.reported, "verdict": said.verdict, "hidden": said.hidden}
        if any(getattr(row, name) != value for name, value in stands.items()):
            facts.append({"key": row.post, **stands})
        if not row.erased and said.verdict is None and (ranks := dict(_places(row, said))):
            places[row.post] = ranks
            tagged += [
                {"post": row.post, "kind": it, "name": name} for it, name in _tags(row, said)
            ]
    cards = _cards(connection, places)
    opened = [
        {"post": post, "queue": queue.value, "rank": rank}
        | {"card": -post if queue in _IN_RANDOM_ORDER else cards[post]}
        for post, ranks in places.items()
        for queue, rank in ranks.items()
    ]
    for table in (cases, tags):
        connection.execute(table.delete().where(among(table.c.post, [row.post for row in rows])))
    amend = outcomes.update().where(outcomes.c.post == sa.bindparam("key"))
    for statement, values in ((amend, facts), (cases.insert(), opened), (tags.insert(), tagged)):
        if values:
            connection.execute(statement, values)
    if closed := [row.post for row in rows if row.post not in places]:
        connection.execute(claims.delete().where(among(claims.c.post, closed)))
    if erased := [row.post for row in rows if row.erased]:
        connection.execute(outcomes.delete().where(among(outcomes.c.post, erased)))


def _cards(connection: sa.Connection, keys: Collection[int]) -> dict[int, int]:
    """A number that a post shares with its copies alone."""
    stored = sa.select(posts.c.key, posts.c.text).where(among(posts.c.key, keys))
    texts = {key: text.decode() for key, text in (connection.execute(stored) if keys else ())}
    prints = zip(texts, fingerprints(list(texts.values())), strict=True) if texts else ()
    return {
        key: int.from_bytes(hashlib.blake2b(each, digest_size=7).digest()) if each else -key
        for key, each in prints
    }


def _places(row: Row, said: Standing) -> Iterator[tuple[Queue, float]]:
    """Each queue that the post belongs in, and its rank there. The lowest comes first."""
    shuffled = zlib.crc32(str(row.post).encode())  # so that any part of the queue is a fair sample
    if row.chance is not None:
        yield Queue.SAMPLE, shuffled
    if row.picked:
        yield Queue.TEACH, row.picked
    if said.reported:
        yield Queue.REPORTED, -row.post
    elif said.hidden:
        yield Queue.HIDDEN, shuffled
    elif row.outcome != "allow" and not said.replaced:
        yield Queue.UNREPORTED, -row.priority


def _tags(row: Row, said: Standing) -> set[tuple[str, str]]:
    """Its groups, and what it was reported for; or else the one reason that it is flagged for."""
    flagged = {name: score for name, (score, flag) in (row.reason_scores or {}).items() if flag}
    worst = (
        row.detail if row.detail in flagged else max(flagged, key=flagged.__getitem__, default="")
    )
    reasons = filter(None, said.reports.values() or [worst])
    return {*(("group", name) for name in row.groups), *(("reason", name) for name in reasons)}


def sizes(connection: sa.Connection, chosen: Filter) -> dict[Queue, int]:
    counting = sa.select(cases.c.queue, sa.func.count()).where(*chosen.conditions())
    counts = dict(connection.execute(counting.group_by(cases.c.queue)).all())
    return {queue: counts.get(queue.value, 0) for queue in Queue}


def tag_names(connection: sa.Connection, kind: str, limit: int = 100) -> list[str]:
    """Found by leaps through the index, since a name may be on any number of cases."""
    names: list[str] = []
    first = sa.select(tags.c.name).filter_by(kind=kind).order_by(tags.c.name).limit(1)
    while len(names) < limit:
        name = connection.scalar(first.where(tags.c.name > names[-1]) if names else first)
        if name is None:
            break
        names.append(name)
    return names


def members(queue: Queue, chosen: Filter) -> Select:
    """The `post`, `rank` and `card` of each case, in order."""
    listing: Any = sa.select(*cases.c["post", "rank", "card"]).filter_by(queue=queue.value)
    ordered: Select = listing.where(*chosen.conditions()).order_by(cases.c.rank, cases.c.post)
    return ordered


def on_cards_of(keys: sa.Select[int]) -> sa.ColumnElement[bool]:
    """The cases that are these posts, or copies of them."""
    other = cases.alias()
    return cases.c.card.in_(sa.select(other.c.card).where(other.c.post.in_(keys)))


def live_claims() -> sa.ColumnElement[bool]:
    """One that ends too far ahead was made while the clock was wrong."""
    now = time.time()
    return claims.c.until.between(now, now + 2 * CLAIM_SECONDS)


def release(connection: sa.Connection, seat: str) -> None:
    connection.execute(claims.delete().where((claims.c.seat == seat) | ~live_claims()))


def claim(connection: sa.Connection, wanted: Select, seat: str, moderator: str) -> int | None:
    """Hold the first of the `wanted` cards that nobody holds, in place of the seat's last."""
    release(connection, seat)
    free = wanted.where(~on_cards_of(sa.select(claims.c.post)))
    post: int | None = connection.scalar(free.limit(1))
    if post is not None:
        held = {"post": post, "seat": seat, "moderator": moderator}
        connection.execute(claims.insert(), held | {"until": time.time() + CLAIM_SECONDS})
    return post
