"""Dropping what is past the retention, by a clock that may be wrong."""

import time

import sqlalchemy as sa

from fopu._service.settings import DAY, MINUTE
from fopu._service.storage import Transaction, among, rules, schema, search
from fopu._service.storage.actions import ON_POSTS
from fopu._service.storage.schema import actions, events, lessons, posts, precedents, versions

GRACE_SECONDS = DAY  # for which a leap of the clock is not believed
_LEAP_SECONDS = 2 * DAY
_SKEW_SECONDS = MINUTE  # that replicas' clocks may differ by
_AT_ONCE = 5_000


def stalled_by_the_future(tx: Transaction, cursor: int) -> bool:
    return _first_received(tx, cursor) > time.time() + _SKEW_SECONDS


def redate(tx: Transaction, cursor: int) -> None:
    """Posts that came while the clock was ahead would hold up all behind them. Date them now."""
    now = time.time()
    for name in ("received", "published"):
        tx.update(posts, posts.c.key > cursor, posts.c[name] > now, **{name: now})
    tx.set_progress(clock_fell=now)


def expire(tx: Transaction, retention: float) -> int:
    """Drop a share of what is older than `retention` and the learner has passed. Count the rows."""
    state, cutoff = tx.progress, max(_trusted_time(tx, retention) - retention, 0)

    def expired(key: sa.Column[int], time: sa.Column[float], cursor: int) -> sa.Select[int]:
        first_young = tx.scalar(sa.select(key).where(time >= cutoff).order_by(key).limit(1))
        last = cursor if first_young is None else min(cursor, first_young - 1)
        return sa.select(key).where(key <= last).order_by(key).limit(_AT_ONCE).correlate(None)

    old_posts = tx.scalars(expired(posts.c.key, posts.c.received, state.post_cursor)).all()
    old_lessons = expired(lessons.c.number, lessons.c.created, state.lesson)
    old_events = expired(events.c.key, events.c.received, state.event_cursor)
    # A report that came before its post stays as long as the post does.
    old_events = old_events.where(~sa.exists().where(posts.c.id == events.c.post_id))
    rules.remove_precedents(tx, tx.find(posts.c.id, among(posts.c.key, old_posts)))
    search.forget(tx, among(posts.c.key, old_posts))
    # The record of a version goes after its file. An import's stays, to be recognised.
    gone = versions.c.number.not_in(sa.select(schema.model_files.c.version))
    tx.delete(versions, gone, versions.c.created < cutoff, versions.c.origin != "imported")
    tx.delete(schema.audits, schema.audits.c.created < cutoff)
    for table in (schema.cases, schema.tags, schema.outcomes):
        tx.delete(table, among(table.c.post, old_posts))
    return (
        tx.delete(posts, among(posts.c.key, old_posts))
        + tx.delete(events, events.c.key.in_(old_events))
        + tx.delete(lessons, lessons.c.number.in_(old_lessons))
        + tx.delete(precedents, precedents.c.made < cutoff, precedents.c.fingerprint.is_(None))
        + tx.delete(actions, actions.c.at < cutoff, actions.c.kind.in_(ON_POSTS))
        + tx.delete(schema.orders, schema.orders.c.created < cutoff)
        + tx.delete(schema.incidents, schema.incidents.c.since < cutoff)
    )


def _trusted_time(tx: Transaction, retention: float) -> float:
    """The time now; or an earlier one if the clock has lately leapt, and so made posts expire."""
    state, now = tx.progress, time.time()
    has_leapt = now - (state.clock or now) > _LEAP_SECONDS
    if has_leapt and (_first_received(tx, 0) or now) < now - retention:
        leapt = min(state.clock_leapt or now, now)
        if now - leapt < GRACE_SECONDS:
            tx.set_progress(clock_leapt=leapt)
            return float(state.clock)
    tx.set_progress(clock=now, clock_leapt=None)
    return now


def _first_received(tx: Transaction, after: int) -> float:
    later = sa.select(posts.c.received).where(posts.c.key > after)
    return tx.scalar(later.order_by(posts.c.key).limit(1)) or 0.0
