"""A lesson is the next thing to teach the model, written down before it is taught.

Writing a lesson and moving the cursors past its events is one transaction, and a version
records the last lesson in it. After a crash the learner takes the newest version and teaches
it the later lessons again, so each event is learned exactly once.
"""

import time
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import takewhile
from typing import Any

import numpy as np
import sqlalchemy as sa

from fopu._models.moderator import Moderator
from fopu._models.reasons import OTHER
from fopu._service.learning.items import Item, arguments, read_items
from fopu._service.storage.schema import events, lessons, outcomes, posts, progress
from fopu._service.storage.standing import Standing

POSTS_PER_LESSON = 1_000


@dataclass
class Lesson:
    learn: list[Item] = field(default_factory=list)
    correct: list[Item] = field(default_factory=list)

    def __len__(self) -> int:
        return len(self.learn) + len(self.correct)

    def teach(self, model: Moderator) -> None:
        if self.correct:
            model.correct(**arguments(model, self.correct))
        if self.learn:
            model.learn(**arguments(model, self.learn))


@dataclass
class Plan:
    """A lesson, and all that must be recorded with it."""

    post_cursor: int
    event_cursor: int
    size: int
    lesson: Lesson = field(default_factory=Lesson)
    arrived: list[Item] = field(default_factory=list)
    changed: list[Item] = field(default_factory=list)
    erased: list[int] = field(default_factory=list)


def plan_next(connection: sa.Connection, wait: float) -> Plan | None:
    """Plan for the posts whose wait is over, and for news of posts that were learned before."""
    state = connection.execute(sa.select(progress)).one()
    due = _due(connection, state.post_cursor, time.time() - wait)
    unread = sa.select(events.c.key, events.c.post_id).where(events.c.key > state.event_cursor)
    news = connection.execute(unread.order_by(events.c.key).limit(POSTS_PER_LESSON)).all()
    if not due and not news:
        return None
    plan = Plan(
        post_cursor=due[-1] if due else state.post_cursor,
        event_cursor=news[-1].key if news else state.event_cursor,
        size=max(len(due), len(news)),
    )
    # A post that is still waiting will be read in full.
    touched = connection.execute(
        sa.select(posts.c.key, outcomes.c.learned, posts.c.text.is_(None).label("erased"))
        .outerjoin(outcomes, outcomes.c.post == posts.c.key)
        .where(posts.c.id.in_({event.post_id for event in news}))
    ).all()
    plan.erased = [post.key for post in touched if post.erased]
    learned = {post.key: post.learned for post in touched if post.key <= state.post_cursor}
    plan.changed = read_items(connection, posts.c.key.in_(learned))
    for item in plan.changed:
        # The first release left hidden posts unlearned until they got a report or a verdict.
        (plan.lesson.correct if learned[item.key] else plan.lesson.learn).append(item)
    plan.arrived = read_items(
        connection, posts.c.key.between(state.post_cursor + 1, plan.post_cursor)
    )
    plan.lesson.learn += plan.arrived
    return plan


def _due(connection: sa.Connection, cursor: int, deadline: float) -> list[int]:
    since = sa.func.coalesce(posts.c.published, posts.c.received)
    waiting = sa.select(posts.c.key, since).where(posts.c.key > cursor).order_by(posts.c.key)
    first = connection.execute(waiting.limit(1)).first()
    if not first or first[1] > deadline:
        return []
    rows = connection.execute(waiting.limit(POSTS_PER_LESSON)).all()
    return [key for key, _ in takewhile(lambda post: post[1] <= deadline, rows)]


def judge(plan: Plan, served: Moderator) -> list[dict[str, Any]]:
    """Record what the served model makes of the new posts, which it cannot have learned."""
    if not plan.arrived:
        return []
    found = served.assess([item.text for item in plan.arrived])
    names = np.array(found.group_names, dtype=object)
    return [
        {
            "post": item.key,
            "score": score,
            "flagged": flagged,
            "groups": [*names[members], *([item.group] if item.group else [])],
            "reported": item.standing.reported,
            "verdict": item.standing.verdict,
            "hidden": item.standing.hidden,
            "learned": True,
        }
        for item, score, flagged, members in zip(
            plan.arrived, found.score.tolist(), found.flagged.tolist(), found.groups, strict=True
        )
    ]


def commit(
    connection: sa.Connection, plan: Plan, judged: Sequence[dict[str, Any]], number: int
) -> None:
    """Write the plan down. `number` is the lesson's, or the last one's if this one is empty."""
    if plan.lesson:
        content = {
            "learn": [_written(item) for item in plan.lesson.learn],
            "correct": [_written(item) for item in plan.lesson.correct],
        }
        row = {"number": number, "created": time.time(), "content": content}
        connection.execute(lessons.insert(), row)
    if judged:
        connection.execute(outcomes.insert(), judged)
    if plan.changed:
        connection.execute(
            outcomes.update().where(outcomes.c.post == sa.bindparam("key")),
            [
                {
                    "key": item.key,
                    "reported": item.standing.reported,
                    "verdict": item.standing.verdict,
                    "hidden": item.standing.hidden,
                    "learned": True,
                }
                for item in plan.changed
            ],
        )
    if plan.erased:
        connection.execute(outcomes.delete().where(outcomes.c.post.in_(plan.erased)))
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
    now = {item.key: item for item in read_items(connection, posts.c.key.in_(keys))}
    learn, correct = (
        [_as_it_stood(now[key], *facts) for key, *facts in content[part] if key in now]
        for part in ("learn", "correct")
    )
    return Lesson(learn, correct)


def _written(item: Item) -> list[Any]:
    said = item.standing
    return [item.key, [*said.reports.items()], [*said.verdicts.items()], said.hidden, item.chance]


def _as_it_stood(item: Item, *facts: Any) -> Item:
    if len(facts) == 2:  # the first release wrote whether it was reported, and its verdict
        reported, verdict = facts
        facts = [("", OTHER)] * reported, [(None, verdict)] * (verdict is not None), False, None
    reports, verdicts, hidden, chance = facts
    return item._replace(standing=Standing(dict(reports), dict(verdicts), hidden), chance=chance)
