"""The one model that learns, and its checkpoints."""

import logging
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import sqlalchemy as sa

from fopu._base import modelfile
from fopu._base.errors import DivergenceError, FopuError
from fopu._models.moderator import Moderator
from fopu._models.views import forget_posts, parts_of, state_of, with_todays_reading
from fopu._service.learning import guard, lessons, relearning
from fopu._service.learning.rescoring import Rescoring
from fopu._service.learning.shelf import Shelf
from fopu._service.learning.triage import Triage
from fopu._service.learning.trials import Trials
from fopu._service.settings import Settings
from fopu._service.storage import erasure, expiry, guidelines, incidents, versions
from fopu._service.storage.database import Database, Row, in_chunks
from fopu._service.storage.schema import progress
from fopu._text.folding import LATEST

logger = logging.getLogger("fopu")

_FIRST_CHECKPOINT_ROWS = 200


class SupersededError(Exception):
    """A rollback, an import or another learner moved the head. Start again from the new one."""


class Learner:
    """Picks up from the newest version. After any exception, discard it and make another."""

    def __init__(self, database: Database, settings: Settings) -> None:
        self._database, self._settings = database, settings
        self.shelf = Shelf(database)
        self.triage, self.trials = Triage(database, self.shelf), Trials(database, self.shelf)
        self.rescoring = Rescoring(database, self.shelf, self.triage)
        with database.read() as connection:
            self._head = versions.get(connection, versions.head_number(connection))
            content = versions.content(connection, self._head.number)
            self.lesson: int = connection.execute(sa.select(progress.c.lesson)).scalar_one()
        self.erased = True  # texts may linger in the database's files
        self.model = versions.unpack(content)
        self._unsaved_rows = 0
        for number in range(self._head.lesson + 1, self.lesson + 1):
            with database.read() as connection:
                lesson = lessons.recall(connection, number)
            self._teach(lesson)

    def step(self) -> int:
        """Decide some new posts, and learn one lesson. Counts the posts or events dealt with."""
        decided = self.triage.step()
        with self._database.read() as connection:
            cursor = self._require_head(connection).post_cursor
            stalled = expiry.stalled_by_the_future(connection, cursor)
            plan = lessons.plan_next(connection, self._settings.wait)
        if stalled:
            with self.write() as connection:
                expiry.redate(connection, cursor)
        if plan is None:
            return decided + stalled
        number = self.lesson + bool(plan.lesson)
        with self.write() as connection:
            lessons.commit(connection, plan, number)
        self.lesson = number
        self.erased |= plan.erases
        self._teach(plan.lesson)
        return max(plan.size, decided)

    @property
    def unsaved(self) -> bool:
        return self.lesson > self._head.lesson

    @property
    def checkpoint_due(self) -> bool:
        """On time, or sooner for a young model, whenever it has seen twice as much."""
        on_time = abs(time.time() - self._head.created) >= self._settings.checkpoint_every
        doubled = self._unsaved_rows >= max(self._head.summary["rows"], _FIRST_CHECKPOINT_ROWS)
        return self.unsaved and (on_time or doubled)

    def checkpoint(self) -> None:
        with self._publishing(self.model, "learned", self._head):
            pass

    def change_guidelines(self, changes: guidelines.Changes) -> None:
        """Make a version with them. The guard judges what was learned, and not the change."""
        if self.unsaved:
            self.checkpoint()
        before = parts_of(self.model)[0].guidelines
        try:
            guidelines.make(self.model, changes)
        except FopuError as error:
            logger.error("The guidelines stay as they were. %s", error)
        if parts_of(self.model)[0].guidelines != before:
            with self._publishing(self.model, "guided", self._head, guard.Trial(self._head.held)):
                pass
        with self.write() as connection:
            guidelines.settle(connection, changes)

    def rebuild(self, carry_on: Callable[[], bool] = lambda: True) -> None:
        """Teach the first model every post that remains, each as it stands now."""
        self._learn_again("rebuilt", carry_on)

    def relearn(self, carry_on: Callable[[], bool] = lambda: True) -> None:
        """Unlearn what was taken back, by learning on from a version that never knew it."""
        self._learn_again("relearned", carry_on)

    def expire(self) -> int:
        """Apply the retention, unless a crash now would need old texts to teach a lesson again."""
        if self.unsaved:
            return 0
        retention = self._settings.retention
        with self.write() as connection:
            cutoff = max(expiry.trusted_time(connection, retention) - retention, 0)
            versions.forget(connection, cutoff)
            dropped = expiry.expire(connection, cutoff)
        self.erased |= bool(dropped)
        return dropped

    def erase(self, carry_on: Callable[[], bool] = lambda: True) -> None:
        """Take what is left of the deleted posts out of every version, and then the database."""
        with self._database.read() as connection:
            deleted, numbers = erasure.waiting(connection), versions.kept_numbers(connection)
        if not deleted.ids:
            return
        forget_posts(self.model, *deleted)
        for number in numbers:
            if not carry_on():
                return
            with self._database.read() as connection:
                self._require_head(connection)
                content = versions.content(connection, number)
            if forget_posts(model := versions.unpack(content), *deleted):
                content = modelfile.dumps(state_of(model))
                with self.write() as connection:
                    versions.rewrite(connection, number, content)
        for some in in_chunks(deleted.ids):
            with self.write() as connection:
                erasure.finish(connection, some)
        self.erased = True

    @contextmanager
    def write(self) -> Iterator[sa.Connection]:
        """Write only as the learner of the head: one that lost its lock cannot do harm."""
        with self._database.write() as connection:
            self._require_head(connection)
            yield connection

    def _require_head(self, connection: sa.Connection) -> Row:
        state = connection.execute(sa.select(progress)).one()
        if (versions.head_number(connection), state.lesson) != (self._head.number, self.lesson):
            raise SupersededError
        return state

    def _teach(self, lesson: lessons.Lesson) -> None:
        _teach_safely(self.model, lesson)
        self._unsaved_rows += len(lesson.learn)

    def _learn_again(self, origin: versions.Origin, carry_on: Callable[[], bool]) -> None:
        database, base = self._database, None
        with database.read() as connection:
            asked = self._require_head(connection)
            if origin == "relearned":
                base = versions.ancestor_before(connection, self._head, asked.relearn_since)
            parent = base or versions.get(connection, self._head.root)
            model = versions.unpack(versions.content(connection, parent.number))
        edition = parts_of(model)[0].edition
        # What a rebuild gained must outlast a return to an older version.
        if edition < (LATEST if origin == "rebuilt" else parts_of(self.model)[0].edition):
            model = with_todays_reading(model)
        if model.guidelines != self.model.guidelines:
            entailment_model = guidelines.entailment_model(self.model)
            model.set_guidelines(self.model.guidelines, entailment_model=entailment_model)
        for lesson in relearning.lessons_after(database, base, asked.post_cursor):
            if not carry_on():
                return
            _teach_safely(model, lesson)
        with self._publishing(model, origin, parent) as (connection, number):
            if origin == "rebuilt":
                connection.execute(progress.update().values(rebuild_wanted=False))
            unchanged = progress.update().filter_by(relearn_by=asked.relearn_by)
            if connection.execute(unchanged.values(relearn_since=None, relearn_by=None)).rowcount:
                incidents.note_recovery(connection, number)

    @contextmanager
    def _publishing(
        self,
        model: Moderator,
        origin: versions.Origin,
        parent: versions.Version,
        trial: guard.Trial | None = None,
    ) -> Iterator[tuple[sa.Connection, int]]:
        """Make `model` the head. Gives the transaction that does so, and the version's number."""
        packed, trial = versions.Packed.of(model), trial or self.trials.of_new(model)
        with self.write() as connection:
            head = versions.add(connection, packed, origin, parent, *trial)
            yield connection, head.number
        self.model, self._head, self._unsaved_rows = model, head, 0
        if trial.objection:
            logger.warning("Version %d is held back. %s", head.number, trial.objection)


def _teach_safely(model: Moderator, lesson: lessons.Lesson) -> None:
    # The same lesson would diverge again after a restart, and learning would never get past it.
    try:
        lesson.teach(model)
    except DivergenceError as error:
        logger.error("The rest of a lesson was skipped. %s", error)
