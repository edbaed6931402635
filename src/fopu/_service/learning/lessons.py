"""A lesson is the next thing to teach the model, written down before it is taught.

Writing a lesson and moving the cursors past its events is one transaction, and a version
records the last lesson in it. After a crash the learner takes the newest version and teaches
it the later lessons again, so each event is learned exactly once.
"""

import time
import warnings
from dataclasses import dataclass, field
from itertools import takewhile
from typing import Any

import sqlalchemy as sa

from fopu._base.errors import FopuWarning
from fopu._models.moderator import Moderator
from fopu._service.learning.items import Item, arguments, note_picked, read_items
from fopu._service.storage import queues
from fopu._service.storage.bulk import among
from fopu._service.storage.schema import events, lessons, posts, progress
from fopu._service.storage.standing import Kind, Standing

POSTS_PER_LESSON = 1_000


@dataclass
class Lesson:
    learn: list[Item] = field(default_factory=list)
    correct: list[Item] = field(default_factory=list)

    def __len__(self) -> int:
        return len(self.learn) + len(self.correct)

    def teach(self, model: Moderator) -> None:
        # The model's alarms are in its summary too, from where the console shows them.
        with warnings.catch_warnings(action="ignore", category=FopuWarning):
            if self.correct:
                note_picked(model, self.correct)
                model.correct(**arguments(model, self.correct))
            if self.learn:
                model.learn(**arguments(model, self.learn))
                note_picked(model, self.learn)


@dataclass
class Plan:
    """A lesson, and all that must be recorded with it."""

    post_cursor: int
    event_cursor: int
    size: int
    lesson: Lesson = field(default_factory=Lesson)
    touched: set[str] = field(default_factory=set)  # the ids of the posts that there is news of
    erases: bool = False


def plan_next(connection: sa.Connection, wait: float) -> Plan | None:
    """Plan for the posts whose wait is over, and for news of posts that were learned before."""
    state = connection.execute(sa.select(progress)).one()
    due = _due(connection, state.post_cursor, state.scored_cursor, time.time() - wait)
    unread = sa.select(events.c.key, events.c.post_id, events.c.kind).order_by(events.c.key)
    news = connection.execute(
        unread.where(events.c.key > state.event_cursor).limit(POSTS_PER_LESSON)
    ).all()
    if not due and not news:
        return None
    plan = Plan(
        post_cursor=due[-1] if due else state.post_cursor,
        event_cursor=news[-1].key if news else state.event_cursor,
        size=max(len(due), len(news)),
        touched={event.post_id for event in news},
        erases=any(event.kind == Kind.DELETE for event in news),
    )
    # News of a post that is still waiting needs no lesson: it is read along with the post.
    passed = among(posts.c.id, plan.touched), posts.c.key <= state.post_cursor
    plan.lesson.correct = read_items(connection, *passed)
    arrived = read_items(connection, posts.c.key.between(state.post_cursor + 1, plan.post_cursor))
    plan.lesson.learn = [item for item in arrived if not item.standing.is_draft]
    return plan


def _due(connection: sa.Connection, after: int, last: int, deadline: float) -> list[int]:
    since = sa.func.coalesce(posts.c.published, posts.c.received)
    waiting = sa.select(posts.c.key, since).where(posts.c.key.between(after + 1, last))
    first = connection.execute(waiting.order_by(posts.c.key).limit(1)).first()
    if not first or first[1] > deadline:
        return []
    rows = connection.execute(waiting.order_by(posts.c.key).limit(POSTS_PER_LESSON)).all()
    return [key for key, _ in takewhile(lambda post: post[1] <= deadline, rows)]


def commit(connection: sa.Connection, plan: Plan, number: int) -> None:
    """Write the plan down. `number` is the lesson's, or the last one's if this one is empty."""
    if plan.lesson:
        content = {
            "learn": list(map(_written, plan.lesson.learn)),
            "correct": list(map(_written, plan.lesson.correct)),
        }
        row = {"number": number, "created": time.time(), "content": content}
        connection.execute(lessons.insert(), row)
    queues.update(connection, plan.touched)
    connection.execute(
        progress.update().values(
            lesson=number, post_cursor=plan.post_cursor, event_cursor=plan.event_cursor
        )
    )


def recall(connection: sa.Connection, number: int) -> Lesson:
    """A lesson as it was written down, less any post that has been erased since."""
    written = sa.select(lessons.c.content).where(lessons.c.number == number)
    content = connection.execute(written).scalar_one()
    keys = [key for part in content.values() for key, *_ in part]
    now = {item.key: item for item in read_items(connection, among(posts.c.key, keys))}
    learn, correct = (
        [_as_it_stood(now[key], *facts) for key, *facts in content[part] if key in now]
        for part in ("learn", "correct")
    )
    return Lesson(learn, correct)


def _written(item: Item) -> list[Any]:
    said = item.standing
    return [item.key, [*said.reports.items()], [*said.verdicts.items()], said.hidden, item.chance]


def _as_it_stood(item: Item, *facts: Any) -> Item:
    reports, verdicts, hidden, chance = facts
    return item._replace(standing=Standing(dict(reports), dict(verdicts), hidden), chance=chance)
