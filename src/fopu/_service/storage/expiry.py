"""Dropping what is past the retention."""

import sqlalchemy as sa

from fopu._service.storage.schema import events, lessons, outcomes, posts, progress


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
