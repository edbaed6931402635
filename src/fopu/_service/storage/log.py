"""Appending to the event log."""

import hashlib
import math
import secrets
import time
from bisect import bisect_left, insort
from collections import defaultdict
from collections.abc import Collection, Sequence
from enum import StrEnum
from typing import Any

import sqlalchemy as sa

from fopu._models.reasons import reason_name
from fopu._service.events import Delete, DeleteAuthor, Event, Post, Report, Verdict
from fopu._service.settings import DAY
from fopu._service.storage import actions, erasure, intake, orders, queues, revisions, rules, schema
from fopu._service.storage.bulk import among
from fopu._service.storage.database import Database
from fopu._service.storage.retraction import ask_to_relearn
from fopu._service.storage.schema import events, posts, progress
from fopu._service.storage.standing import Kind, Standing, event_row, no_later, standings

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
        seat: str | None = None,
    ) -> list[Receipt]:
        """`actor` gave the batch's verdicts, each on one text. By default they are the platform's.

        Their `seat` can take them back without touching anyone else's.
        """
        ids = [None if isinstance(event, DeleteAuthor) else event.id for event in batch]
        if gone := erasure.erased(connection, filter(None, ids), self._salt):
            rest = [event for event, post in zip(batch, ids, strict=True) if post not in gone]
            receipts = iter(self.append(connection, rest, capped=capped, actor=actor, seat=seat))
            return [Receipt.DUPLICATE if post in gone else next(receipts) for post in ids]
        now = time.time()
        departed = {
            place: self._delete_author(connection, event.author, now)
            for place, event in enumerate(batch)
            if isinstance(event, DeleteAuthor)
        }
        stored, prejudged, disowned = intake.add(connection, batch, now, self._mark_of)
        self._delete(connection, disowned)
        if actor is None:
            batch = revisions.addressed(connection, batch, now)
        judged = standings(connection, {it.id for it in batch if isinstance(it, Verdict)})
        fresh = _unseen(connection, [self._event_row(it, now, judged, seat) for it in batch])
        if capped:
            self._apply_cap(connection, fresh.values())
        if fresh:
            connection.execute(events.insert(), list(fresh.values()))
        news = [batch[place] for place in fresh]
        if deleted := {event.id for event in news if isinstance(event, Delete)}:
            intake.blank(connection, deleted, now)
            self._delete(connection, intake.edits_of(connection, deleted))
        if verdicts := [event for event in news if isinstance(event, Verdict)]:
            connection.execute(schema.actions.insert(), [_entry(it, actor) for it in verdicts])
            orders.cancel(connection, [verdict.id for verdict in verdicts])
        _take_effect(connection, deleted | prejudged | {verdict.id for verdict in verdicts})

        def receipt(place: int, event: Event) -> Receipt:
            if place in fresh:
                return Receipt.ACCEPTED if fresh[place]["counted"] else Receipt.CAPPED
            if place in stored or departed.get(place):
                return Receipt.ACCEPTED
            return Receipt.IGNORED if _is_automated(event) else Receipt.DUPLICATE

        return [receipt(place, event) for place, event in enumerate(batch)]

    def _mark_of(self, author: str) -> str:
        return f"author:{self.account_of(author)}"

    def _delete_author(self, connection: sa.Connection, author: str, now: float) -> bool:
        """Only a salted hash stays, to turn away their posts that come late. False if no news."""
        mark = self._mark_of(author)
        again = connection.execute(events.delete().filter_by(post_id=mark)).rowcount
        connection.execute(events.insert(), event_row(mark, Kind.DELETE_AUTHOR, now))
        theirs = connection.scalars(sa.select(posts.c.id).filter_by(author=author)).all()
        self._delete(connection, theirs)
        return bool(theirs or not again)

    def _delete(self, connection: sa.Connection, ids: Collection[str]) -> None:
        if ids:
            self.append(connection, [Delete(type="delete", id=post) for post in ids])

    def _event_row(
        self, event: Event, now: float, judged: defaultdict[str, Standing], seat: str | None
    ) -> _Row | None:
        match event:
            case Post() if event.hidden:
                return event_row(event.id, Kind.HIDE, now)
            case Report() if not event.automated:
                return event_row(event.id, Kind.REPORT, now) | {
                    "token": self.account_of(event.reporter),
                    "reason": event.reason and reason_name(event.reason),
                    "happened": no_later(event.at, now),
                }
            case Verdict() if not event.automated:
                row = _verdict_row(event, now, judged[event.id])
                return row | {"token": _signature(seat) + row["token"]} if row and seat else row
            case Delete():
                return event_row(event.id, Kind.DELETE, now)
        return None

    def _apply_cap(self, connection: sa.Connection, rows: Collection[_Row]) -> None:
        """No 24 hours may hold more than the cap of one reporter's reports."""
        reports = [row for row in rows if row["kind"] == Kind.REPORT]
        if not reports:
            return
        earlier = sa.select(events.c.token, events.c.happened).where(
            among(events.c.token, {row["token"] for row in reports}),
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


def withdraw(
    connection: sa.Connection,
    ids: Collection[str],
    actor: str,
    within: float,
    seat: str | None = None,
) -> list[str]:
    """Take back all verdicts on these posts, or a seat's own. Gives the posts that had any.

    The model forgets them `within` so many seconds.
    """
    now = time.time()
    judged = {post: it for post, it in standings(connection, ids).items() if it.verdicts}
    if seat:
        own = events.update().where(
            among(events.c.post_id, judged),
            events.c.counted,
            events.c.token.startswith(_signature(seat)),
        )
        struck = connection.scalars(own.values(counted=False).returning(events.c.post_id))
        judged = {post: judged[post] for post in struck}
    for post, standing in judged.items():
        # Uncounted, it leaves others' verdicts standing, and still tells the learner.
        row = event_row(post, Kind.WITHDRAW, now) | _as_latest(standing, now)
        connection.execute(events.insert(), row | {"counted": not seat})
        actions.note(connection, actor, "withdrawal", post)
    if judged:
        first = sa.select(sa.func.min(events.c.received)).where(
            among(events.c.post_id, judged), events.c.kind.in_(_VERDICTS)
        )
        ask_to_relearn(connection, connection.execute(first).scalar_one(), within)
        _take_effect(connection, judged)
        orders.cancel(connection, judged, actor if seat else None)
    return list(judged)


def _take_effect(connection: sa.Connection, ids: Collection[str]) -> None:
    """Verdicts and deletions do not wait for the learner."""
    if ids:
        queues.update(connection, ids)
        rules.follow_verdicts(connection, ids)


def _signature(seat: str) -> str:
    return f"seat-{hashlib.blake2b(seat.encode(), digest_size=8).hexdigest()}-"


def _entry(verdict: Verdict, actor: str | None) -> _Row:
    actor = actor or f"{verdict.moderator or ''} {actions.PLATFORM}".strip()
    said = {"upheld": verdict.upheld, "reason": verdict.reason}
    dated = {"at": no_later(verdict.at, time.time())} if verdict.at else {}
    return actions.entry(actor, "verdict", verdict.id, **said, **dated)


def _as_latest(standing: Standing, now: float) -> _Row:
    happened = max(now, math.nextafter(standing.judged_at, math.inf))
    return {"token": secrets.token_hex(8), "happened": happened}


def _verdict_row(verdict: Verdict, now: float, standing: Standing) -> _Row | None:
    """One with no date is a duplicate if it would change nothing, and otherwise is the latest."""
    reason = verdict.reason and reason_name(verdict.reason)
    row = event_row(verdict.id, Kind.UPHOLD if verdict.upheld else Kind.DISMISS, now)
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


def _busiest_day(times: Sequence[float], at: float) -> int:
    """The most of these sorted times that lie within 24 hours together with `at`."""
    starts = [*times[bisect_left(times, at - DAY) : bisect_left(times, at)], at]
    return max(bisect_left(times, start + DAY) - bisect_left(times, start) for start in starts)


def _is_automated(event: Event) -> bool:
    return isinstance(event, (Report, Verdict)) and event.automated


def _unseen(connection: sa.Connection, rows: Sequence[_Row | None]) -> dict[int, _Row]:
    """The rows that are neither in the log nor earlier in the batch, by their places."""
    sent = {place: row for place, row in enumerate(rows) if row is not None}
    if not sent:
        return {}
    earlier = sa.select(events.c.post_id, events.c.kind, events.c.token).where(
        among(events.c.post_id, {row["post_id"] for row in sent.values()})
    )
    seen = {tuple(row) for row in connection.execute(earlier)}
    fresh = {}
    for place, row in sent.items():
        identity = row["post_id"], row["kind"], row["token"]
        if identity not in seen:
            seen.add(identity)
            fresh[place] = row
    return fresh
