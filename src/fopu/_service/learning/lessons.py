"""A lesson is the next thing to teach the model, written down before it is taught.

Writing a lesson and moving the cursors past its events is one transaction, and a version
records the last lesson in it. After a crash the learner takes the newest version and teaches
it the later lessons again, so each event is learned exactly once.
"""

import time
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import takewhile
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import sqlalchemy as sa

from fopu._models.moderator import Moderator
from fopu._service.storage.log import Standing, standings
from fopu._service.storage.schema import events, lessons, outcomes, posts, progress

_Query: TypeAlias = "sa.Select[*tuple[Any, ...]]"
_Row: TypeAlias = "sa.Row[*tuple[Any, ...]]"

POSTS_PER_LESSON = 1_000
# The model holds a limited number of groups, and a client may send any number of names.
_MOST_GROUPS = 100


class Item(NamedTuple):
    key: int
    reported: bool
    verdict: bool | None
    text: str
    group: str | None


@dataclass
class Lesson:
    learn: list[Item] = field(default_factory=list)
    correct: list[Item] = field(default_factory=list)

    def __len__(self) -> int:
        return len(self.learn) + len(self.correct)

    def teach(self, model: Moderator) -> None:
        if self.correct:
            model.correct([item.text for item in self.correct], **_evidence(model, self.correct))
        if self.learn:
            model.learn([item.text for item in self.learn], **_evidence(model, self.learn))


@dataclass
class Plan:
    """A lesson, and all that must be recorded with it."""

    post_cursor: int
    event_cursor: int
    size: int
    lesson: Lesson = field(default_factory=Lesson)
    arrived: list[tuple[Item, bool]] = field(default_factory=list)  # and whether each is learned
    changed: list[Item] = field(default_factory=list)
    erased: list[int] = field(default_factory=list)


def plan_next(connection: sa.Connection, wait: float) -> Plan | None:
    """Plan for the posts whose wait is over, and for news of posts that were seen before."""
    state = connection.execute(sa.select(progress)).one()
    waiting = sa.select(posts).where(posts.c.key > state.post_cursor).order_by(posts.c.key)
    deadline = time.time() - wait
    first = connection.execute(waiting.limit(1)).first()
    due = []
    if first and first.received <= deadline:
        rows = connection.execute(waiting.limit(POSTS_PER_LESSON)).all()
        due = list(takewhile(lambda post: post.received <= deadline, rows))
    unread = sa.select(events.c.key, events.c.post_id).where(events.c.key > state.event_cursor)
    news = connection.execute(unread.order_by(events.c.key).limit(POSTS_PER_LESSON)).all()
    if not due and not news:
        return None

    touched = connection.execute(
        sa.select(posts, outcomes.c.reported, outcomes.c.verdict, outcomes.c.learned)
        .outerjoin(outcomes, outcomes.c.post == posts.c.key)
        .where(posts.c.id.in_({event.post_id for event in news}))
        .order_by(posts.c.key)
    ).all()
    now = standings(connection, [post.id for post in (*touched, *due)])
    plan = Plan(
        post_cursor=due[-1].key if due else state.post_cursor,
        event_cursor=news[-1].key if news else state.event_cursor,
        size=max(len(due), len(news)),
    )
    for post in touched:
        _plan_news(plan, post, now[post.id])
    for post in due:
        if post.text is not None:
            item, teachable = _item(post, now[post.id]), now[post.id].teachable
            plan.arrived.append((item, teachable))
            if teachable:
                plan.lesson.learn.append(item)
    return plan


def _plan_news(plan: Plan, post: _Row, standing: Standing) -> None:
    if post.text is None:
        plan.erased.append(post.key)
    elif post.learned is not None:  # otherwise it is still waiting, and will be read in full
        item = _item(post, standing)
        if (item.reported, item.verdict) != (post.reported, post.verdict):
            plan.changed.append(item)
            (plan.lesson.correct if post.learned else plan.lesson.learn).append(item)


def judge(plan: Plan, served: Moderator) -> list[dict[str, Any]]:
    """Record what the served model makes of the new posts, which it cannot have learned."""
    if not plan.arrived:
        return []
    found = served.assess([item.text for item, _ in plan.arrived])
    names = np.array(found.group_names, dtype=object)
    return [
        {
            "post": item.key,
            "score": score,
            "flagged": flagged,
            "groups": [*names[members], *([item.group] if item.group else [])],
            "reported": item.reported,
            "verdict": item.verdict,
            "learned": learned,
        }
        for (item, learned), score, flagged, members in zip(
            plan.arrived, found.score.tolist(), found.flagged.tolist(), found.groups, strict=True
        )
    ]


def commit(
    connection: sa.Connection, plan: Plan, judged: Sequence[dict[str, Any]], number: int
) -> None:
    """Write the plan down. `number` is the lesson's, or the last one's if this one is empty."""
    if plan.lesson:
        content = {
            "learn": [item[:3] for item in plan.lesson.learn],
            "correct": [item[:3] for item in plan.lesson.correct],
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
                    "reported": item.reported,
                    "verdict": item.verdict,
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
    keys = [key for part in content.values() for key, _, _ in part]
    remaining = sa.select(posts).where(posts.c.key.in_(keys), posts.c.text.is_not(None))
    found = {post.key: post for post in connection.execute(remaining)}

    def items(part: str) -> list[Item]:
        return [
            Item(key, reported, verdict, found[key].text.decode(), found[key].group_name)
            for key, reported, verdict in content[part]
            if key in found
        ]

    return Lesson(items("learn"), items("correct"))


def learned_posts() -> _Query:
    """The posts that were learned and still have their text, as they stand now."""
    columns = posts.c.key, outcomes.c.reported, outcomes.c.verdict, posts.c.text, posts.c.group_name
    return (
        sa.select(*columns)
        .join(outcomes, outcomes.c.post == posts.c.key)
        .where(outcomes.c.learned, posts.c.text.is_not(None))
    )


def read_items(connection: sa.Connection, query: _Query) -> list[Item]:
    return [
        Item(key, reported, verdict, text.decode(), group)
        for key, reported, verdict, text, group in connection.execute(query)
    ]


def _item(post: _Row, standing: Standing) -> Item:
    # Nobody could report a hidden post, so a moderator's ruling against it is its report.
    reported = standing.reported or (standing.hidden and standing.verdict is True)
    return Item(post.key, reported, standing.verdict, post.text.decode(), post.group_name)


def _evidence(model: Moderator, items: Sequence[Item]) -> dict[str, Any]:
    verdicts = np.array([item.verdict for item in items], dtype=np.float64)
    return {
        "reported": np.array([item.reported for item in items]),
        "verdicts": None if np.isnan(verdicts).all() else verdicts,
        "groups": _groups(model, items),
    }


def _groups(model: Moderator, items: Sequence[Item]) -> list[str | None] | None:
    named = dict.fromkeys(item.group for item in items if item.group)
    if not named:
        return None
    known = {group.name for group in model.summary().groups}
    known.update([name for name in named if name not in known][: max(_MOST_GROUPS - len(known), 0)])
    return [item.group if item.group in known else None for item in items]
