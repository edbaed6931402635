"""A lesson is the next thing to teach the model, written down before it is taught.

Writing a lesson and moving the cursors past its events is one transaction, and a version
records the last lesson in it. After a crash the learner takes the newest version and teaches
it the later lessons again, so each event is learned exactly once.
"""

import logging
import time
import warnings
from collections.abc import Iterable, Iterator, Sequence
from itertools import takewhile
from typing import Any, NamedTuple

import sqlalchemy as sa

from fopu._base.errors import DivergenceError, FopuWarning
from fopu._models.moderator import Moderator
from fopu._service.learning.items import Item, arguments, note_picked, read_items
from fopu._service.storage import Database, Row, Transaction, among, queues
from fopu._service.storage.schema import events, lessons, posts
from fopu._service.storage.standing import Standing
from fopu._service.storage.versions import Version

logger = logging.getLogger("fopu")

POSTS_PER_LESSON = 1_000


class Lesson(NamedTuple):
    learn: Sequence[Item] = ()
    correct: Sequence[Item] = ()

    def teach(self, model: Moderator) -> None:
        # The model's alarms are in its summary too, from where the console shows them.
        with warnings.catch_warnings(action="ignore", category=FopuWarning):
            try:
                if self.correct:
                    note_picked(model, self.correct)
                    model.correct(**arguments(model, self.correct))
                if self.learn:
                    model.learn(**arguments(model, self.learn))
                    note_picked(model, self.learn)
            except DivergenceError as error:  # it would do so again after each restart
                logger.error("The rest of a lesson was skipped. %s", error)


class Plan(NamedTuple):
    due: list[int]  # the keys of the posts whose wait is over
    news: Sequence[Row]  # the next events
    lesson: Lesson

    def commit(self, tx: Transaction) -> int:
        """Write it down, and give the number of the last lesson. An empty one gets none."""
        number = int(tx.progress.lesson) + any(self.lesson)
        if any(self.lesson):
            content = {part: list(map(_written, it)) for part, it in self.lesson._asdict().items()}
            tx.insert(lessons, {"number": number, "created": time.time(), "content": content})
        cursors = {"post_cursor": self.due[-1]} if self.due else {}
        if self.news:
            cursors["event_cursor"] = self.news[-1].key
            queues.update(tx, among(posts.c.id, {event.post_id for event in self.news}))
        tx.set_progress(lesson=number, **cursors)
        return number


def plan_next(tx: Transaction, wait: float) -> Plan | None:
    state, since = tx.progress, sa.func.coalesce(posts.c.published, posts.c.received)
    scored = posts.c.key.between(state.post_cursor + 1, state.scored_cursor)
    waiting = sa.select(posts.c.key, since).where(scored).order_by(posts.c.key)
    unread = sa.select(*events.c["key", "post_id", "kind"]).where(events.c.key > state.event_cursor)
    deadline = time.time() - wait
    with tx.execute(waiting.limit(POSTS_PER_LESSON)) as rows:
        due = [key for key, _ in takewhile(lambda post: post[1] <= deadline, rows)]
    news = tx.rows(unread.order_by(events.c.key).limit(POSTS_PER_LESSON))
    if not due and not news:
        return None
    # News of a post that is still waiting needs no lesson: it is read along with the post.
    touched = among(posts.c.id, {event.post_id for event in news})
    passed = tx.find(posts.c.key, touched, posts.c.key <= state.post_cursor)
    return Plan(due, news, Lesson(_to_learn(tx, due), read_items(tx, passed)))


def recall(tx: Transaction, number: int) -> Lesson:
    """A lesson as it was written down, less any post that has been erased since."""
    (content,) = tx.find(lessons.c.content, lessons.c.number == number)

    def as_they_stood(written: list[Any]) -> list[Item]:
        facts = {key: rest for key, *rest in written}
        return [_as_it_stood(item, *facts[item.key]) for item in read_items(tx, facts)]

    return Lesson(as_they_stood(content["learn"]), as_they_stood(content["correct"]))


def since(database: Database, base: Version | None, cursor: int) -> Iterator[Lesson]:
    """The news of posts that `base` knows, and then the posts that it does not: all, for None.

    Each is as it stands now.
    """
    known, corrected = base.post_cursor if base else 0, set[int]()
    with database.read() as tx:
        first = tx.scalar(sa.select(sa.func.min(posts.c.key)).where(posts.c.key > known))
        if base:
            later = sa.select(lessons.c.content).where(lessons.c.number > base.lesson)
            for content in tx.scalars(later.execution_options(yield_per=100)):
                corrected.update(key for key, *_ in content["correct"] if key <= known)
    for keys in _in_lessons(sorted(corrected)):
        with database.read() as tx:
            items = read_items(tx, keys)
        yield Lesson(correct=items)
    for keys in _in_lessons(range(first or cursor + 1, cursor + 1)):
        with database.read() as tx:
            items = _to_learn(tx, keys)
        yield Lesson(learn=items)


def _in_lessons(keys: Sequence[int]) -> Iterator[Sequence[int]]:
    return (keys[at : at + POSTS_PER_LESSON] for at in range(0, len(keys), POSTS_PER_LESSON))


def _to_learn(tx: Transaction, keys: Iterable[int]) -> list[Item]:
    return [item for item in read_items(tx, keys) if not item.standing.is_draft]


def _written(item: Item) -> list[Any]:
    said = item.standing
    return [item.key, [*said.reports.items()], [*said.verdicts.items()], said.hidden, item.chance]


def _as_it_stood(item: Item, reports: Any, verdicts: Any, hidden: bool, chance: Any) -> Item:
    return item._replace(standing=Standing(dict(reports), dict(verdicts), hidden), chance=chance)
