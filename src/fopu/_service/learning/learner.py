"""The one model that learns, and its checkpoints."""

import logging
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import sqlalchemy as sa

from fopu._base.errors import DivergenceError
from fopu._models.moderator import Moderator
from fopu._service.learning import guard, lessons
from fopu._service.learning.items import read_items
from fopu._service.settings import Settings
from fopu._service.storage import expiry, versions
from fopu._service.storage.database import Database
from fopu._service.storage.schema import posts, progress

logger = logging.getLogger("fopu")

_FIRST_CHECKPOINT_ROWS = 200


class SupersededError(Exception):
    """A rollback, an import or another learner moved the head. Start again from the new one."""


class Learner:
    """Picks up from the newest version. After any exception, discard it and make another."""

    def __init__(self, database: Database, settings: Settings) -> None:
        self._database, self._settings = database, settings
        self._served: tuple[int, Moderator] | None = None
        self.erased = True  # texts may linger in the database's files
        with database.read() as connection:
            self._head = versions.get(connection, versions.head_number(connection))
            content = versions.content(connection, self._head.number)
            self.lesson: int = connection.execute(sa.select(progress.c.lesson)).scalar_one()
        self.model = versions.unpack(content)
        self._unsaved_rows = 0
        for number in range(self._head.lesson + 1, self.lesson + 1):
            with database.read() as connection:
                lesson = lessons.recall(connection, number)
            self._teach(lesson)

    def step(self) -> int:
        """Learn one lesson. Gives the number of posts or events that it dealt with."""
        with self._database.read() as connection:
            self._require_head(connection)
            plan = lessons.plan_next(connection, self._settings.wait)
        if plan is None:
            return 0
        judged = lessons.judge(plan, self._served_model())
        number = self.lesson + bool(plan.lesson)
        with self.write() as connection:
            lessons.commit(connection, plan, judged, number)
        self.lesson = number
        self.erased |= bool(plan.erased)
        self._teach(plan.lesson)
        return plan.size

    @property
    def unsaved(self) -> bool:
        return self.lesson > self._head.lesson

    @property
    def checkpoint_due(self) -> bool:
        """On time, or sooner for a young model, whenever it has seen twice as much."""
        on_time = time.time() - self._head.created >= self._settings.checkpoint_every
        doubled = self._unsaved_rows >= max(self._head.summary["rows"], _FIRST_CHECKPOINT_ROWS)
        return self.unsaved and (on_time or doubled)

    def checkpoint(self) -> None:
        self._publish(self.model, "learned", self._head)

    def rebuild(self, carry_on: Callable[[], bool] = lambda: True) -> None:
        """Teach the first model every post that remains, each as it stands now."""
        with self._database.read() as connection:
            root = versions.get(connection, self._head.root)
            model = versions.unpack(versions.content(connection, root.number))
            cursor = connection.execute(sa.select(progress.c.post_cursor)).scalar_one()
        last = 0
        while carry_on():
            remaining = sa.select(posts.c.key).where(
                posts.c.key.between(last + 1, cursor), posts.c.text.is_not(None)
            )
            next_ = remaining.order_by(posts.c.key).limit(lessons.POSTS_PER_LESSON).correlate(None)
            with self._database.read() as connection:
                items = read_items(connection, posts.c.key.in_(next_))
            if not items:
                self._publish(model, "rebuilt", root)
                return
            _teach_safely(model, lessons.Lesson(learn=items))
            last = items[-1].key

    def expire(self) -> int:
        """Apply the retention, unless a crash now would need old texts to teach a lesson again."""
        if self.unsaved:
            return 0
        cutoff = max(time.time() - self._settings.retention, 0)
        with self.write() as connection:
            versions.forget(connection, cutoff)
            dropped = expiry.expire(connection, cutoff)
        self.erased |= bool(dropped)
        return dropped

    @contextmanager
    def write(self) -> Iterator[sa.Connection]:
        """Write only as the learner of the head: one that lost its lock cannot do harm."""
        with self._database.write() as connection:
            self._require_head(connection)
            yield connection

    def _require_head(self, connection: sa.Connection) -> None:
        lesson = connection.scalar(sa.select(progress.c.lesson))
        if (versions.head_number(connection), lesson) != (self._head.number, self.lesson):
            raise SupersededError

    def _teach(self, lesson: lessons.Lesson) -> None:
        _teach_safely(self.model, lesson)
        self._unsaved_rows += len(lesson.learn)

    def _publish(self, model: Moderator, origin: versions.Origin, parent: versions.Version) -> None:
        packed, objection = versions.Packed.of(model), self._objection_to(model)
        with self.write() as connection:
            head = versions.add(connection, packed, origin, parent, objection)
            if origin == "rebuilt":
                connection.execute(progress.update().values(rebuild_wanted=False))
        self.model, self._head, self._unsaved_rows = model, head, 0
        if objection:
            logger.warning("Version %d is held back. %s", head.number, objection)

    def _objection_to(self, model: Moderator) -> str | None:
        with self._database.read() as connection:
            cursor = connection.execute(sa.select(progress.c.post_cursor)).scalar_one()
            recent = posts.c.key.between(cursor - guard.POSTS_COMPARED + 1, cursor)
            items = read_items(connection, recent)[::-1]
        return guard.examine(model, self._served_model(), items)

    def _served_model(self) -> Moderator:
        with self._database.read() as connection:
            number = versions.served_number(connection)
            if self._served is None or self._served[0] != number:
                self._served = number, versions.unpack(versions.content(connection, number))
        return self._served[1]


def _teach_safely(model: Moderator, lesson: lessons.Lesson) -> None:
    # The same lesson would diverge again after a restart, and learning would never get past it.
    try:
        lesson.teach(model)
    except DivergenceError as error:
        logger.error("The rest of a lesson was skipped. %s", error)
