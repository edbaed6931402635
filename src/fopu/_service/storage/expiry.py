"""Dropping what is past the retention, by a clock that may be wrong."""

import time

import sqlalchemy as sa

from fopu._service.settings import DAY, MINUTE
from fopu._service.storage import rules, search
from fopu._service.storage.actions import ON_POSTS
from fopu._service.storage.schema import (
    actions,
    cases,
    events,
    incidents,
    lessons,
    orders,
    outcomes,
    posts,
    precedents,
    progress,
    tags,
)

GRACE_SECONDS = DAY  # for which a leap of the clock is not believed
_LEAP_SECONDS = 2 * DAY
_SKEW_SECONDS = MINUTE  # that replicas' clocks may differ by


def trusted_time(connection: sa.Connection, retention: float) -> float:
    """The time now, or an earlier one if the clock has lately leapt ahead.

    A wrong clock must not make posts expire.
    """
    state, now = connection.execute(sa.select(progress)).one(), time.time()
    oldest = connection.scalar(sa.select(posts.c.received).order_by(posts.c.key).limit(1))
    if now - (state.clock or now) > _LEAP_SECONDS and (oldest or now) < now - retention:
        leapt = min(state.clock_leapt or now, now)
        if now - leapt < GRACE_SECONDS:
            connection.execute(progress.update().values(clock_leapt=leapt))
            return float(state.clock)
    connection.execute(progress.update().values(clock=now, clock_leapt=None))
    return now


def stalled_by_the_future(connection: sa.Connection, cursor: int) -> bool:
    first = sa.select(posts.c.received).where(posts.c.key > cursor).order_by(posts.c.key).limit(1)
    return (connection.scalar(first) or 0) > time.time() + _SKEW_SECONDS


def redate(connection: sa.Connection, cursor: int) -> None:
    """Posts that came while the clock was ahead would hold up all behind them. Date them now."""
    now = time.time()
    for column in (posts.c.received, posts.c.published):
        ahead = posts.update().where(posts.c.key > cursor, column > now)
        connection.execute(ahead.values({column: now}))
    connection.execute(progress.update().values(clock_fell=now))


def expire(connection: sa.Connection, cutoff: float, limit: int = 5_000) -> int:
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
    judged = sa.select(posts.c.id).join(precedents, precedents.c.post_id == posts.c.id)
    rules.remove_precedents(
        connection, connection.scalars(judged.where(posts.c.key.in_(old_posts))).all()
    )
    search.forget(connection, posts.c.key.in_(old_posts))
    on_posts = actions.c.kind.in_(ON_POSTS)
    return sum(
        connection.execute(deletion).rowcount
        for deletion in (
            *(it.delete().where(it.c.post.in_(old_posts)) for it in (cases, tags, outcomes)),
            posts.delete().where(posts.c.key.in_(old_posts)),
            events.delete().where(events.c.key.in_(old_events)),
            lessons.delete().where(lessons.c.number.in_(old_lessons)),
            precedents.delete().where(precedents.c.made < cutoff).filter_by(fingerprint=None),
            actions.delete().where(actions.c.at < cutoff, on_posts),
            orders.delete().where(orders.c.created < cutoff),
            incidents.delete().where(incidents.c.since < cutoff),
        )
    )
