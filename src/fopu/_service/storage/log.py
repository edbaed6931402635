"""The event log: append to it, and work out how a post stands from its events in any order."""

import hashlib
import time
from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from enum import StrEnum
from typing import Any

import sqlalchemy as sa

from fopu._service.events import Delete, Event, Post, Report, Verdict
from fopu._service.settings import DAY
from fopu._service.storage.database import Database
from fopu._service.storage.schema import events, lessons, outcomes, posts, progress

_Row = dict[str, Any]


class Kind(StrEnum):
    REPORT = "report"
    UPHOLD = "uphold"
    DISMISS = "dismiss"
    HIDE = "hide"
    DELETE = "delete"


class Receipt(StrEnum):
    """What became of an event."""

    ACCEPTED = "accepted"
    DUPLICATE = "duplicate"
    CAPPED = "capped"
    IGNORED = "ignored"


@dataclass(slots=True)
class Standing:
    reported: bool = False
    verdict: bool | None = None
    hidden: bool = False


class EventLog:
    def __init__(self, database: Database, reporter_cap: int) -> None:
        self._database = database
        self._reporter_cap = reporter_cap
        with database.read() as connection:
            self._salt: bytes = connection.execute(sa.select(progress.c.salt)).scalar_one()

    def append(self, batch: Sequence[Event], *, capped: bool = True) -> list[Receipt]:
        """Store all of the batch durably, or none of it."""
        with self._database.write() as connection:
            now = time.time()
            rows = [self._event_row(event, now) for event in batch]
            fresh_posts = self._add_posts(connection, batch, now)
            fresh = _unseen(connection, rows)
            if capped:
                self._apply_cap(connection, fresh.values(), now)
            if fresh:
                connection.execute(events.insert(), list(fresh.values()))
            deleted = {event.id for event in batch if isinstance(event, Delete)}
            _erase_deleted(connection, deleted | {batch[place].id for place in fresh_posts})

        def receipt(place: int, event: Event) -> Receipt:
            if place in fresh:
                return Receipt.ACCEPTED if fresh[place]["counted"] else Receipt.CAPPED
            if place in fresh_posts:
                return Receipt.ACCEPTED
            return Receipt.IGNORED if _is_automated(event) else Receipt.DUPLICATE

        return [receipt(place, event) for place, event in enumerate(batch)]

    def _event_row(self, event: Event, now: float) -> _Row | None:
        token, happened = "", now
        if _is_automated(event):
            return None
        match event:
            case Post(hidden=False):
                return None
            case Post():
                kind = Kind.HIDE
            case Report():
                kind = Kind.REPORT
                digest = hashlib.blake2b(event.reporter.encode(), key=self._salt, digest_size=12)
                token = digest.hexdigest()
            case Verdict():
                kind = Kind.UPHOLD if event.upheld else Kind.DISMISS
                if event.at is not None:
                    happened = event.at.timestamp()
                    token = repr(happened)
            case Delete():
                kind = Kind.DELETE
        identity = {"post_id": event.id, "kind": kind.value, "token": token}
        return {**identity, "received": now, "happened": happened, "counted": True}

    @staticmethod
    def _add_posts(connection: sa.Connection, batch: Sequence[Event], now: float) -> set[int]:
        """Store the posts that are new, and give their places in the batch."""
        sent = {place: event for place, event in enumerate(batch) if isinstance(event, Post)}
        if not sent:
            return set()
        ids = [post.id for post in sent.values()]
        known = set(connection.scalars(sa.select(posts.c.id).where(posts.c.id.in_(ids))))
        rows = {}
        for place, post in sent.items():
            if post.id not in known:
                known.add(post.id)
                text = post.text.encode()
                rows[place] = {
                    "id": post.id,
                    "received": now,
                    "group_name": post.group,
                    "text": text,
                }
        if rows:
            connection.execute(posts.insert(), list(rows.values()))
        return set(rows)

    def _apply_cap(self, connection: sa.Connection, rows: Collection[_Row], now: float) -> None:
        reports = [row for row in rows if row["kind"] == Kind.REPORT]
        if not reports:
            return
        today = sa.select(events.c.token, sa.func.count()).where(
            events.c.token.in_({row["token"] for row in reports}),
            events.c.counted == sa.true(),
            events.c.received > now - DAY,
        )
        used = Counter(dict(connection.execute(today.group_by(events.c.token)).all()))
        for row in reports:
            row["counted"] = used[row["token"]] < self._reporter_cap
            used[row["token"]] += 1


def _is_automated(event: Event) -> bool:
    return isinstance(event, Report | Verdict) and event.automated


def _unseen(connection: sa.Connection, rows: Sequence[_Row | None]) -> dict[int, _Row]:
    """The rows that are neither in the log nor earlier in the batch, by their places."""
    sent = {place: row for place, row in enumerate(rows) if row is not None}
    if not sent:
        return {}
    earlier = sa.select(events.c.post_id, events.c.kind, events.c.token).where(
        events.c.post_id.in_({row["post_id"] for row in sent.values()})
    )
    seen = {tuple(row) for row in connection.execute(earlier)}
    fresh = {}
    for place, row in sent.items():
        identity = row["post_id"], row["kind"], row["token"]
        if identity not in seen:
            seen.add(identity)
            fresh[place] = row
    return fresh


def _erase_deleted(connection: sa.Connection, ids: Collection[str]) -> None:
    if ids:
        deleted = sa.select(events.c.post_id).where(
            events.c.post_id.in_(ids), events.c.kind == Kind.DELETE.value
        )
        connection.execute(
            posts.update().where(posts.c.id.in_(deleted)).values(text=None, group_name=None)
        )


def standings(connection: sa.Connection, ids: Collection[str]) -> defaultdict[str, Standing]:
    found: defaultdict[str, Standing] = defaultdict(Standing)
    history = (
        sa.select(events.c.post_id, events.c.kind, events.c.counted)
        .where(events.c.post_id.in_(ids))
        .order_by(events.c.happened, events.c.key)
    )
    for post_id, kind, counted in connection.execute(history):
        if kind == Kind.REPORT:
            found[post_id].reported |= counted
        elif kind == Kind.HIDE:
            found[post_id].hidden = True
        elif kind in (Kind.UPHOLD, Kind.DISMISS):
            found[post_id].verdict = kind == Kind.UPHOLD
    return found


def expire(connection: sa.Connection, cutoff: float, limit: int = 20_000) -> int:
    """Drop a share of what came before `cutoff` and the learner has passed. Count the rows."""
    state = connection.execute(sa.select(progress)).one()

    def expired(key: sa.Column[int], time: sa.Column[float], cursor: int) -> sa.Select[int]:
        first_young = connection.scalar(sa.select(key).where(time >= cutoff).order_by(key).limit(1))
        last = cursor if first_young is None else min(cursor, first_young - 1)
        return sa.select(key).where(key <= last).order_by(key).limit(limit).correlate(None)

    old_posts = expired(posts.c.key, posts.c.received, state.post_cursor)
    old_lessons = expired(lessons.c.number, lessons.c.created, state.lesson)
    # A report that came before its post stays as long as the post does.
    old_events = expired(events.c.key, events.c.received, state.event_cursor).where(
        ~sa.exists().where(posts.c.id == events.c.post_id)
    )
    return sum(
        connection.execute(deletion).rowcount
        for deletion in (
            outcomes.delete().where(outcomes.c.post.in_(old_posts)),
            posts.delete().where(posts.c.key.in_(old_posts)),
            events.delete().where(events.c.key.in_(old_events)),
            lessons.delete().where(lessons.c.number.in_(old_lessons)),
        )
    )
