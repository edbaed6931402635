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

from fopu._models.moderator import Moderator, parts_of
from fopu._service.storage.log import Standing, standings
from fopu._service.storage.schema import events, lessons, outcomes, posts, progress

_Query: TypeAlias = "sa.Select[*tuple[Any, ...]]"
_Row: TypeAlias = "sa.Row[*tuple[Any, ...]]"

_KNOWN = outcomes.c.reported, outcomes.c.verdict, outcomes.c.hidden, outcomes.c.chance

POSTS_PER_LESSON = 1_000
# The model holds a limited number of groups, and a client may send any number of names.
_MOST_GROUPS = 100


class Item(NamedTuple):
    key: int
    reported: bool
    verdict: bool | None
    hidden: bool
    chance: float | None
    text: str
    group: str | None
    id: str


# How many of an item's fields a lesson writes down. The others are read from its post.
_WRITTEN = Item._fields.index("text")


@dataclass
class Lesson:
    learn: list[Item] = field(default_factory=list)
    correct: list[Item] = field(default_factory=list)

    def __len__(self) -> int:
        return len(self.learn) + len(self.correct)

    def teach(self, model: Moderator) -> None:
        if self.correct:
            model.correct([item.text for item in self.correct], **_records(model, self.correct))
        if self.learn:
            model.learn([item.text for item in self.learn], **_records(model, self.learn))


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
        sa.select(posts, *_KNOWN, outcomes.c.learned)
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
    plan.arrived = [_item(post, now[post.id]) for post in due if post.text is not None]
    plan.lesson.learn += plan.arrived
    return plan


def _plan_news(plan: Plan, post: _Row, standing: Standing) -> None:
    if post.text is None:
        plan.erased.append(post.key)
    elif post.learned is not None:  # otherwise it is still waiting, and will be read in full
        item = _item(post, standing, post.chance)
        if (item.reported, item.verdict, item.hidden) != (post.reported, post.verdict, post.hidden):
            plan.changed.append(item)
            # Release 19fd98a left hidden posts unlearned.
            (plan.lesson.correct if post.learned else plan.lesson.learn).append(item)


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
            "reported": item.reported,
            "verdict": item.verdict,
            "hidden": item.hidden,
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
            "learn": [item[:_WRITTEN] for item in plan.lesson.learn],
            "correct": [item[:_WRITTEN] for item in plan.lesson.correct],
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
                    "hidden": item.hidden,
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
    remaining = sa.select(posts).where(posts.c.key.in_(keys), posts.c.text.is_not(None))
    found = {post.key: post for post in connection.execute(remaining)}

    def item(
        key: int,
        reported: bool,
        verdict: bool | None,
        hidden: bool = False,
        chance: float | None = None,
    ) -> Item:
        return _item(found[key], Standing(reported, verdict, hidden), chance)

    def items(part: str) -> list[Item]:
        return [item(*written) for written in content[part] if written[0] in found]

    return Lesson(items("learn"), items("correct"))


def learned_posts() -> _Query:
    """The posts that the learner has passed and that still have their text, as they stand now."""
    return (
        sa.select(posts, *_KNOWN)
        .join(outcomes, outcomes.c.post == posts.c.key)
        .where(posts.c.text.is_not(None))
    )


def read_items(connection: sa.Connection, query: _Query) -> list[Item]:
    return [
        _item(post, Standing(post.reported, post.verdict, post.hidden), post.chance)
        for post in connection.execute(query)
    ]


def _item(post: _Row, standing: Standing, chance: float | None = None) -> Item:
    said = standing.reported, standing.verdict, standing.hidden, chance
    return Item(post.key, *said, post.text.decode(), post.group_name, post.id)


def _records(model: Moderator, items: Sequence[Item]) -> dict[str, Any]:
    return {
        "ids": [item.id for item in items],
        "reported": [item.reported for item in items],
        "hidden": [item.hidden for item in items],
        "verdicts": [item.verdict for item in items],
        "review_chances": [item.chance for item in items],
        "groups": _groups(model, items),
    }


def _groups(model: Moderator, items: Sequence[Item]) -> list[str | None] | None:
    named = dict.fromkeys(item.group for item in items if item.group)
    if not named:
        return None
    known = {name.removesuffix(" (column)") for name in parts_of(model)[1].overall.monitor.names}
    known.update([name for name in named if name not in known][: max(_MOST_GROUPS - len(known), 0)])
    return [item.group if item.group in known else None for item in items]
