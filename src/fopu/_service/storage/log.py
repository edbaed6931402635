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
from fopu._service.storage.retraction import ask_to_relearn
from fopu._service.storage.schema import events, posts
from fopu._service.storage.standing import VERDICTS, Kind, Standing, event_row, no_later, standings
from fopu._service.storage.transaction import Transaction, among

_Row = dict[str, Any]


class Receipt(StrEnum):
    """What became of an event."""

    ACCEPTED = "accepted"
    DUPLICATE = "duplicate"
    CAPPED = "capped"
    IGNORED = "ignored"


def append(
    tx: Transaction, batch: Sequence[Event], cap: float = math.inf, seat: str | None = None
) -> list[Receipt]:
    """Store the events. No more than `cap` of one reporter's reports in 24 hours count.

    An actor's verdict is on one text of a post, and their `seat` can take it back alone.
    """
    ids = [None if isinstance(event, DeleteAuthor) else event.id for event in batch]
    if gone := erasure.erased(tx, filter(None, ids)):
        rest = [event for event, post in zip(batch, ids, strict=True) if post not in gone]
        others = iter(append(tx, rest, cap, seat))
        return [Receipt.DUPLICATE if post in gone else next(others) for post in ids]
    now, salt, receipts = time.time(), tx.progress.salt, [Receipt.DUPLICATE] * len(batch)
    for place, event in enumerate(batch):
        if isinstance(event, DeleteAuthor) and _delete_author(tx, event.author, now):
            receipts[place] = Receipt.ACCEPTED
    disowned = _of_deleted_authors(tx, batch, now)
    unwanted = disowned | {event.id for event in batch if isinstance(event, Delete)}
    stored, prejudged = intake.add(tx, batch, now, unwanted)
    _delete(tx, disowned)

    if tx.actor is None:
        batch = revisions.addressed(tx, batch, now)
    judged = standings(tx, {event.id for event in batch if isinstance(event, Verdict)})
    rows: dict[int, _Row] = {}
    for place, event in enumerate(batch):
        if place in stored:
            receipts[place] = Receipt.ACCEPTED
        if isinstance(event, (Report, Verdict)) and event.automated:
            receipts[place] = Receipt.IGNORED
        elif row := _row(event, now, salt, judged, seat):
            rows[place] = row
    fresh = _unseen(tx, rows)
    _apply_cap(tx, [row for row in fresh.values() if row["kind"] == Kind.REPORT], cap)
    tx.insert(events, *fresh.values())
    for place, row in fresh.items():
        receipts[place] = Receipt.ACCEPTED if row["counted"] else Receipt.CAPPED

    news = [batch[place] for place in fresh]
    if deleted := {event.id for event in news if isinstance(event, Delete)}:
        intake.blank(tx, deleted, now)
        _delete(tx, tx.find(posts.c.id, among(posts.c.original, deleted)))
    if verdicts := [event for event in news if isinstance(event, Verdict)]:
        tx.insert(schema.actions, *(_entry(verdict, tx.actor) for verdict in verdicts))
        orders.cancel(tx, [verdict.id for verdict in verdicts])
    _take_effect(tx, deleted | prejudged | {verdict.id for verdict in verdicts})
    return receipts


def withdraw(tx: Transaction, ids: Collection[str], within: float, seat: str | None) -> list[str]:
    """Take back all verdicts on these posts, or a seat's own. Gives the posts that had any.

    The model forgets them `within` so many seconds.
    """
    now, judged = time.time(), {post: it for post, it in standings(tx, ids).items() if it.verdicts}
    if seat:
        signed = events.c.token.startswith(_signature(seat))
        own = among(events.c.post_id, judged), events.c.counted, signed
        judged = {post: judged[post] for post in tx.find(events.c.post_id, *own)}
        tx.update(events, *own, counted=False)
    for post, standing in judged.items():
        # Uncounted, it leaves others' verdicts standing, and still tells the learner.
        latest = _as_latest(standing, now)
        tx.insert(events, event_row(post, Kind.WITHDRAW, now, counted=not seat, **latest))
        actions.note(tx, "withdrawal", post)
    if judged:
        verdicts = among(events.c.post_id, judged), events.c.kind.in_(VERDICTS)
        ask_to_relearn(tx, min(tx.find(events.c.received, *verdicts)), within)
        _take_effect(tx, judged)
        orders.cancel(tx, judged, only_own=bool(seat))
    return list(judged)


def _take_effect(tx: Transaction, ids: Collection[str]) -> None:
    """Verdicts and deletions do not wait for the learner."""
    if ids:
        queues.update(tx, among(posts.c.id, ids))
        rules.follow_verdicts(tx, ids)


def _delete(tx: Transaction, ids: Collection[str]) -> None:
    if ids:
        append(tx, [Delete(type="delete", id=post) for post in ids])


def _delete_author(tx: Transaction, author: str, now: float) -> bool:
    """Only a salted hash stays, to turn away their posts that come late. False if no news."""
    mark = _mark_of(author, tx.progress.salt)
    again = tx.delete(events, events.c.post_id == mark)
    tx.insert(events, event_row(mark, Kind.DELETE_AUTHOR, now))
    _delete(tx, theirs := tx.find(posts.c.id, posts.c.author == author))
    return bool(theirs or not again)


def _of_deleted_authors(tx: Transaction, batch: Sequence[Event], now: float) -> set[str]:
    """The posts that were written before their author was deleted."""
    salt, sent = tx.progress.salt, [event for event in batch if isinstance(event, Post)]
    dated = [(post, _mark_of(post.author, salt)) for post in sent if post.at and post.author]
    marks = among(events.c.post_id, {mark for _, mark in dated})
    when = tx.mapping(events.c.post_id, events.c.happened, marks)
    return {it.id for it, mark in dated if no_later(it.at, now) <= when.get(mark, -math.inf)}


def _mark_of(author: str, salt: bytes) -> str:
    return f"author:{erasure.salted(author, salt)}"


def _row(
    event: Event, now: float, salt: bytes, judged: defaultdict[str, Standing], seat: str | None
) -> _Row | None:
    match event:
        case Post():
            return event_row(event.id, Kind.HIDE, now) if event.hidden else None
        case Report():
            account, at = erasure.salted(event.reporter, salt), no_later(event.at, now)
            reason = event.reason and reason_name(event.reason)
            return event_row(event.id, Kind.REPORT, now, token=account, reason=reason, happened=at)
        case Verdict():
            row = _verdict_row(event, now, judged[event.id])
            return row | {"token": _signature(seat) + row["token"]} if row and seat else row
        case Delete():
            return event_row(event.id, Kind.DELETE, now)
    return None


def _verdict_row(verdict: Verdict, now: float, standing: Standing) -> _Row | None:
    """One with no date is a duplicate if it would change nothing, and otherwise is the latest."""
    reason = verdict.reason and reason_name(verdict.reason)
    row = event_row(verdict.id, Kind.UPHOLD if verdict.upheld else Kind.DISMISS, now, reason=reason)
    if verdict.at is not None:
        happened = verdict.at.timestamp()
        row |= {"happened": happened, "token": repr(happened) + (f" {reason}" if reason else "")}
    elif standing.says(reason, verdict.upheld):
        return None
    else:
        row |= _as_latest(standing, now)
    if row["happened"] >= standing.judged_at:
        standing.rule(reason, verdict.upheld, row["happened"])
    return row


def _as_latest(standing: Standing, now: float) -> _Row:
    happened = max(now, math.nextafter(standing.judged_at, math.inf))
    return {"token": secrets.token_hex(8), "happened": happened}


def _signature(seat: str) -> str:
    return f"seat-{hashlib.blake2b(seat.encode(), digest_size=8).hexdigest()}-"


def _entry(verdict: Verdict, actor: str | None) -> _Row:
    actor = actor or f"{verdict.moderator or ''} {actions.PLATFORM}".strip()
    said = {"upheld": verdict.upheld, "reason": verdict.reason}
    dated = {"at": no_later(verdict.at, time.time())} if verdict.at else {}
    return actions.entry(actor, "verdict", verdict.id, **said, **dated)


def _unseen(tx: Transaction, rows: dict[int, _Row]) -> dict[int, _Row]:
    """Those that are neither in the log nor earlier in the batch."""
    earlier = sa.select(*events.c["post_id", "kind", "token"])
    ids = {row["post_id"] for row in rows.values()}
    seen, fresh = set(map(tuple, tx.rows(earlier.where(among(events.c.post_id, ids))))), {}
    for place, row in rows.items():
        if (identity := (row["post_id"], row["kind"], row["token"])) not in seen:
            seen.add(identity)
            fresh[place] = row
    return fresh


def _apply_cap(tx: Transaction, reports: Sequence[_Row], cap: float) -> None:
    earlier = sa.select(events.c.token, events.c.happened).where(
        among(events.c.token, {row["token"] for row in reports}),
        events.c.counted == sa.true(),
        events.c.received > min((row["happened"] for row in reports), default=0) - DAY,
    )
    counted: defaultdict[str, list[float]] = defaultdict(list)
    for token, happened in tx.rows(earlier):
        insort(counted[token], happened)
    for row in reports:
        times, at = counted[row["token"]], row["happened"]
        row["counted"] = _busiest_day(times, at) < cap
        if row["counted"]:
            insort(times, at)


def _busiest_day(times: Sequence[float], at: float) -> int:
    """The most of these sorted times that lie within 24 hours together with `at`."""
    starts = [*times[bisect_left(times, at - DAY) : bisect_left(times, at)], at]
    return max(bisect_left(times, start + DAY) - bisect_left(times, start) for start in starts)
