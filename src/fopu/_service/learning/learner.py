"""The one model that learns, and its checkpoints."""

import logging
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from fopu._models.moderator import Moderator
from fopu._models.views import forget_posts, parts_of, with_todays_reading
from fopu._service.learning import lessons, trials
from fopu._service.learning.shelf import Shelf
from fopu._service.learning.triage import Triage
from fopu._service.settings import Settings
from fopu._service.storage import Database, Row, Transaction, erasure, expiry, incidents, versions
from fopu._service.storage.guidelines import entailment_model
from fopu._service.storage.standing import Kind
from fopu._text.folding import LATEST

logger = logging.getLogger("fopu")

_FIRST_CHECKPOINT_ROWS = 200
_STEPS_AHEAD = 5
_ERASED_AT_ONCE = 1_000


class SupersededError(Exception):
    """An admin or another learner moved the head. Start again from the new one."""


class Learner:
    """Picks up from the newest version. After any exception, discard it and make another."""

    def __init__(self, database: Database, settings: Settings) -> None:
        self._database, self._settings = database, settings
        self.shelf = Shelf(database)
        self.triage = Triage(database, self.shelf)
        self.erased = True  # texts may linger in the database's files
        self.carry_on: Callable[[], bool] = lambda: True  # asked between a long job's steps
        with database.read() as tx:
            self._head, self._lesson = versions.head(tx), int(tx.progress.lesson)
        self.model, self._unsaved_rows = versions.load(database, self._head.number), 0
        for number in range(self._head.lesson + 1, self._lesson + 1):
            with database.read() as tx:
                lesson = lessons.recall(tx, number)
            self._teach(lesson)

    def step(self) -> int:
        """Decide some new posts, and learn one lesson. Counts the posts or events dealt with."""
        decided = self.triage.step()
        with self._database.read() as tx:
            cursor = self._require_head(tx).post_cursor
            stalled = expiry.stalled_by_the_future(tx, cursor)
            plan = lessons.plan_next(tx, self._settings.wait)
        if stalled:
            with self.write() as tx:
                expiry.redate(tx, cursor)
        if plan is None:
            return decided + stalled
        with self.write() as tx:
            self._lesson = plan.commit(tx)
        self.erased |= any(event.kind == Kind.DELETE for event in plan.news)
        self._teach(plan.lesson)
        return max(len(plan.due), len(plan.news), decided)

    @property
    def unsaved(self) -> bool:
        return self._lesson > self._head.lesson

    @property
    def checkpoint_due(self) -> bool:
        """On time, or sooner for a young model, whenever it has seen twice as much."""
        on_time = abs(time.time() - self._head.created) >= self._settings.checkpoint_every
        doubled = self._unsaved_rows >= max(self._head.summary["rows"], _FIRST_CHECKPOINT_ROWS)
        return self.unsaved and (on_time or doubled)

    def checkpoint(self) -> None:
        self._publish(self.model, "learned", self._head)

    def rebuild(self) -> None:
        """Teach the first model every post that remains, each as it stands now."""
        self._learn_again("rebuilt")

    def relearn(self) -> None:
        """Unlearn what was taken back, by learning on from a version that never knew it."""
        self._learn_again("relearned")

    def expire(self) -> int:
        """Apply the retention, unless a crash now would need old texts to teach a lesson again."""
        if self.unsaved:
            return 0
        with self.write() as tx:
            dropped = expiry.expire(tx, self._settings.retention)
        self.erased |= bool(dropped)
        return dropped

    def erase(self) -> None:
        """Take what is left of the deleted posts out of every version, and then the database."""
        with self._database.read() as tx:
            (ids, texts), kept = erasure.waiting(tx), versions.kept(tx)
        if not ids:
            return
        forget_posts(self.model, ids, texts)
        for version in kept:
            if not self.carry_on():
                return
            with self._database.read() as tx:
                self._require_head(tx)
                file = versions.content(tx, version.number)
            if forget_posts(model := versions.unpack(file), ids, texts):
                file = versions.file_of(model)
                with self.write() as tx:
                    versions.rewrite(tx, version.number, file)
        for start in range(0, len(ids), _ERASED_AT_ONCE):
            with self.write() as tx:
                erasure.finish(tx, ids[start : start + _ERASED_AT_ONCE])
        self.erased = True

    @contextmanager
    def write(self) -> Iterator[Transaction]:
        """Write only as the learner of the head: one that lost its lock cannot do harm."""
        with self._database.write() as tx:
            self._require_head(tx)
            yield tx

    def _require_head(self, tx: Transaction) -> Row:
        state = tx.progress
        if (versions.head_number(tx), state.lesson) != (self._head.number, self._lesson):
            raise SupersededError
        return state

    def _teach(self, lesson: lessons.Lesson) -> None:
        lesson.teach(self.model)
        self._unsaved_rows += len(lesson.learn)

    def _learn_again(self, origin: versions.Origin) -> None:
        with self._database.read() as tx:
            asked, base = self._require_head(tx), None
            if origin == "relearned":
                base = versions.ancestor_before(tx, self._head, asked.relearn_since)
            parent = base or versions.get(tx, self._head.root)
        model, today = versions.load(self._database, parent.number), self.model
        # What a rebuild gained must outlast a return to an older version.
        wanted = LATEST if origin == "rebuilt" else parts_of(today)[0].edition
        if parts_of(model)[0].edition < wanted:
            model = with_todays_reading(model)
        if model.guidelines != today.guidelines:
            model.set_guidelines(today.guidelines, entailment_model=entailment_model(today))
        for lesson in lessons.since(self._database, base, asked.post_cursor):
            if not self.carry_on():
                return
            lesson.teach(model)
        self._publish(model, origin, parent, asked.relearn_by)

    def _publish(
        self,
        model: Moderator,
        origin: versions.Origin,
        parent: versions.Version,
        relearned_for: float | None = None,
    ) -> None:
        """Make `model` the head. `relearned_for` tells which request to relearn it answers."""
        for _ in range(_STEPS_AHEAD):  # behind a backlog, the guard can then try it on unseen posts
            self.triage.step()
        (held, figures), packed = trials.of_new(self.shelf, model), versions.Packed.of(model)
        with self.write() as tx:
            head = versions.add(tx, packed, origin, parent, held=held, trial=figures)
            if origin == "rebuilt":
                tx.set_progress(rebuild_wanted=False)
            if relearned_for and tx.progress.relearn_by == relearned_for:
                tx.set_progress(relearn_since=None, relearn_by=None)
                incidents.note_recovery(tx, head.number)
        self.model, self._head, self._unsaved_rows = model, head, 0
        if held:
            logger.warning("Version %d is held back. %s", head.number, held)
