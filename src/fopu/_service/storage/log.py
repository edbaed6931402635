"""Appending to the event log."""

import hashlib
import math
import secrets
import time
from bisect import bisect_left, insort
from collections import defaultdict
from collections.abc import Collection, Sequence
from datetime import datetime
from enum import StrEnum
from typing import Any

import sqlalchemy as sa

from fopu._models.reasons import reason_name
from fopu._service.events import Delete, Event, Post, Report, Verdict
from fopu._service.settings import DAY
from fopu._service.storage import actions, queues, rules, schema
from fopu._service.storage.database import Database, in_chunks
from fopu._service.storage.retraction import ask_to_relearn
from fopu._service.storage.schema import events, posts, progress
from fopu._service.storage.standing import Kind, Standing, standings

_Row = dict[str, Any]
_VERDICTS = Kind.UPHOLD.value, Kind.DISMISS.value


class Receipt(StrEnum):
    """What became of an event."""

    ACCEPTED = "accepted"
    DUPLICATE = "duplicate"
    CAPPED = "capped"
    IGNORED = "ignored"


class EventLog:
    def __init__(self, database: Database, reporter_cap: int) -> None:
        self._reporter_cap = reporter_cap
        with database.read() as connection:
            self._salt: bytes = connection.execute(sa.select(progress.c.salt)).scalar_one()

    def account_of(self, reporter: str) -> str:
        """The salted hash that is stored in place of a reporter's name."""
        return hashlib.blake2b(reporter.encode(), key=self._salt, digest_size=12).hexdigest()

    def append(
        self,
        connection: sa.Connection,
        batch: Sequence[Event],
        *,
        capped: bool = True,
        actor: str | None = None,
    ) -> list[Receipt]:
        """`actor` gave the batch's verdicts. By default they are the platform's."""
        now = time.time()
        judged = standings(connection, {it.id for it in batch if isinstance(it, Verdict)})
        fresh = _unseen(connection, [self._event_row(event, now, judged) for event in batch])
        if capped:
            self._apply_cap(connection, fresh.values())
        if fresh:
            connection.execute(events.insert(), list(fresh.values()))
        fresh_posts, prejudged = _add_posts(connection, batch, now)
        news = [batch[place] for place in fresh]
        if deleted := {event.id for event in news if isinstance(event, Delete)}:
            erasure = posts.update().values(text=None, group_name=None)
            connection.execute(erasure.where(posts.c.id.in_(deleted)))
        if verdicts := [event for event in news if isinstance(event, Verdict)]:
            connection.execute(schema.actions.insert(), [_entry(it, actor) for it in verdicts])
        _take_effect(connection, deleted | prejudged | {verdict.id for verdict in verdicts})

        def receipt(place: int, event: Event) -> Receipt:
            if place in fresh:
                return Receipt.ACCEPTED if fresh[place]["counted"] else Receipt.CAPPED
            if place in fresh_posts:
                return Receipt.ACCEPTED
            return Receipt.IGNORED if _is_automated(event) else Receipt.DUPLICATE

        return [receipt(place, event) for place, event in enumerate(batch)]

    def _event_row(
        self, event: Event, now: float, judged: defaultdict[str, Standing]
    ) -> _Row | None:
        if _is_automated(event):
            return None
        match event:
            case Post():
                return _row(event.id, Kind.HIDE, now) if event.hidden else None
            case Report():
                return _row(event.id, Kind.REPORT, now) | {
                    "token": self.account_of(event.reporter),
                    "reason": event.reason and reason_name(event.reason),
                    "happened": _no_later(event.at, now),
                }
            case Verdict():
                return _verdict_row(event, now, judged[event.id])
            case Delete():
                return _row(event.id, Kind.DELETE, now)

    def _apply_cap(self, connection: sa.Connection, rows: Collection[_Row]) -> None:
        """No 24 hours may hold more than the cap of one reporter's reports."""
        reports = [row for row in rows if row["kind"] == Kind.REPORT]
        if not reports:
            return
        earlier = sa.select(events.c.token, events.c.happened).where(
            events.c.token.in_({row["token"] for row in reports}),
            events.c.counted == sa.true(),
            events.c.received > min(row["happened"] for row in reports) - DAY,
        )
        counted: defaultdict[str, list[float]] = defaultdict(list)
        for token, happened in connection.execute(earlier):
            insort(counted[token], happened)
        for row in reports:
            times, at = counted[row["token"]], row["happened"]
            row["counted"] = _busiest_day(times, at) < self._reporter_cap
            if row["counted"]:
                insort(times, at)


def withdraw(connection: sa.Connection, ids: Collection[str], actor: str, within: float) -> int:
    """Take back these posts' verdicts, and count the posts. The model forgets `within` seconds."""
    now, count = time.time(), 0
    for some in in_chunks(ids):
        judged = {post: it for post, it in standings(connection, some).items() if it.verdicts}
        for post, standing in judged.items():
            row = _row(post, Kind.WITHDRAW, now) | _as_latest(standing, now)
            connection.execute(events.insert(), row)
            actions.note(connection, actor, "withdrawal", post)
        if judged:
            first = sa.select(sa.func.min(events.c.received)).where(
                events.c.post_id.in_(judged), events.c.kind.in_(_VERDICTS)
            )
            ask_to_relearn(connection, connection.execute(first).scalar_one(), within)
            _take_effect(connection, judged)
        count += len(judged)
    return count


def _take_effect(connection: sa.Connection, ids: Collection[str]) -> None:
    """Verdicts and deletions do not wait for the learner."""
    queues.update(connection, ids)
    rules.follow_verdicts(connection, ids)


def _entry(verdict: Verdict, actor: str | None) -> _Row:
    actor = actor or f"{verdict.moderator or ''} {actions.PLATFORM}".strip()
    return actions.entry(actor, "verdict", verdict.id, upheld=verdict.upheld, reason=verdict.reason)


def _as_latest(standing: Standing, now: float) -> _Row:
    happened = max(now, math.nextafter(standing.judged_at, math.inf))
    return {"token": secrets.token_hex(8), "happened": happened}


def _row(post_id: str, kind: Kind, now: float) -> _Row:
    identity = {"post_id": post_id, "kind": kind.value, "token": ""}
    return identity | {"reason": None, "received": now, "happened": now, "counted": True}


def _verdict_row(verdict: Verdict, now: float, standing: Standing) -> _Row | None:
    """One with no date is a duplicate if it would change nothing, and otherwise is the latest."""
    reason = verdict.reason and reason_name(verdict.reason)
    row = _row(verdict.id, Kind.UPHOLD if verdict.upheld else Kind.DISMISS, now)
    if verdict.at is not None:
        happened = verdict.at.timestamp()
        row |= {"happened": happened, "token": repr(happened) + (f" {reason}" if reason else "")}
    elif standing.says(reason, verdict.upheld):
        return None
    else:
        row |= _as_latest(standing, now)
    if row["happened"] >= standing.judged_at:
        standing.rule(reason, verdict.upheld, row["happened"])
    return row | {"reason": reason}


def _no_later(at: datetime | None, now: float) -> float:
    return now if at is None else min(at.timestamp(), now)


def _busiest_day(times: Sequence[float], at: float) -> int:
    """The most of these sorted times that lie within 24 hours together with `at`."""
    starts = [*times[bisect_left(times, at - DAY) : bisect_left(times, at)], at]
    return max(bisect_left(times, start + DAY) - bisect_left(times, start) for start in starts)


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


def _add_posts(
    connection: sa.Connection, batch: Sequence[Event], now: float
) -> tuple[set[int], set[str]]:
    """Store the new posts. Gives their places, and the ids of those that have a verdict already."""
    sent = {place: event for place, event in enumerate(batch) if isinstance(event, Post)}
    if not sent:
        return set(), set()
    ids = [post.id for post in sent.values()]
    known = set(connection.scalars(sa.select(posts.c.id).where(posts.c.id.in_(ids))))
    earlier = sa.select(events.c.post_id, events.c.kind).where(events.c.post_id.in_(ids))
    history = connection.execute(earlier).all()
    deleted = {post for post, kind in history if kind == Kind.DELETE}
    judged = {post for post, kind in history if kind in _VERDICTS} - known
    rows = {}
    for place, post in sent.items():
        if post.id not in known:
            known.add(post.id)
            # Never store the text of a post whose deletion came first, even for a moment.
            kept = post.id not in deleted
            rows[place] = {
                "id": post.id,
                "received": now,
                "published": post.at and _no_later(post.at, now),
                "group_name": post.group if kept else None,
                "text": post.text.encode() if kept else None,
            }
    if rows:
        connection.execute(posts.insert(), list(rows.values()))
    return set(rows), judged
