"""Wait for the right to learn, and then keep the learner's duties in turn."""

import logging
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from threading import Event

import sqlalchemy as sa

from fopu._service.learning import auditing, picking, sampling, triage, watch
from fopu._service.learning.learner import Learner, SupersededError
from fopu._service.learning.lessons import POSTS_PER_LESSON
from fopu._service.settings import MINUTE, Settings
from fopu._service.storage import search
from fopu._service.storage.database import Database, Row, StorageError
from fopu._service.storage.schema import progress

logger = logging.getLogger("fopu")

_PAUSE_SECONDS = 0.25
_RETRY_SECONDS = 1.0
_HEARTBEAT_SECONDS = 10.0
_ERASURE_SECONDS = 30 * MINUTE  # each erasure reads every version, and may write each again
_AUDIT_SECONDS = 2.0
_AUDIT_SHARE_OF_TIME = 0.1
_AUDIT_DELAY_WHEN_BEHIND = MINUTE  # the posts that wait would outdate it within seconds


def learn_until(stop: Event, database: Database, settings: Settings) -> None:
    complaint = ""
    while not stop.is_set():
        try:
            with database.leadership() as confirm:
                if confirm:
                    _lead(stop, database, settings, confirm)
        except StorageError as error:
            if str(error) != complaint:
                logger.error("%s. Learning waits for it.", error)
            complaint = str(error)
        stop.wait(_RETRY_SECONDS)


def _lead(
    stop: Event, database: Database, settings: Settings, confirm: Callable[[], object]
) -> None:
    while not stop.is_set():
        try:
            _Duties(stop, database, settings, confirm).keep()
        except SupersededError:
            logger.info("The newest version changed; learning goes on from it.")


class _Allowance:
    """A `share` of all time for one chore, of which it may save up `most` seconds."""

    def __init__(self, share: float, most: float) -> None:
        self._share, self._most = share, most
        self._full_at = time.monotonic()

    @property
    def is_left(self) -> bool:
        return (self._full_at - time.monotonic()) * self._share < self._most

    @contextmanager
    def spent(self) -> Iterator[None]:
        began = time.process_time()
        yield
        cost = (time.process_time() - began) / self._share
        self._full_at = max(self._full_at, time.monotonic()) + cost


class _Duties:
    def __init__(
        self, stop: Event, database: Database, settings: Settings, confirm: Callable[[], object]
    ) -> None:
        self._stop, self._database, self._confirm = stop, database, confirm
        self._learner = Learner(database, settings)
        self._expiry_interval = min(MINUTE, settings.retention)
        self._next_heartbeat = self._next_expiry = self._next_erasure = 0.0
        self._next_audit = time.monotonic() + _AUDIT_SECONDS
        self._unaudited, self._uncompacted = True, False
        # A neural model could rescore all day, and a large index takes seconds to compact.
        self._rescoring, self._compacting = _Allowance(0.2, 30), _Allowance(0.01, 1)

    def keep(self) -> None:
        learner = self._learner
        self._carry_on()
        logger.info("This replica is learning.")
        while self._carry_on():
            handled = learner.step()
            self._unaudited |= handled > 0
            self._make_version()
            if self._state().picks_wanted:
                learner.step()  # the verdict that came just before the wish
                picking.pick_anew(self._database, learner.model)
            self._tidy()
            is_behind = handled >= POSTS_PER_LESSON
            if time.monotonic() >= self._next_audit + is_behind * _AUDIT_DELAY_WHEN_BEHIND:
                self._oversee()
            if not is_behind and not self._do_chores():
                self._stop.wait(_PAUSE_SECONDS)  # a trickle is learned better in fewer lessons
        if learner.unsaved:
            learner.checkpoint()

    def _do_chores(self) -> bool:
        """What can wait until all that is due is learned. True if there is much more of it."""
        indexed, rescored = search.index_next(self._database), 0
        if self._rescoring.is_left:
            with self._rescoring.spent():
                rescored = self._learner.rescoring.step()
        return max(indexed, rescored) >= POSTS_PER_LESSON

    def _carry_on(self) -> bool:
        self._confirm()
        if time.monotonic() >= self._next_heartbeat:
            with self._learner.write() as connection:
                connection.execute(progress.update().values(learner_seen=time.time()))
            self._next_heartbeat = time.monotonic() + _HEARTBEAT_SECONDS
        if self._state().sample_wanted:
            sampling.top_up(self._database)
        return not self._stop.is_set()

    def _between_lessons(self) -> bool:
        """Learning everything again takes minutes, and new posts must still reach the queues."""
        self._learner.triage.step()
        return self._carry_on()

    def _state(self) -> Row:
        with self._database.read() as connection:
            return connection.execute(sa.select(progress)).one()

    def _make_version(self) -> None:
        learner, state = self._learner, self._state()
        taken_back = state.relearn_by is not None
        if state.guidelines_wanted:
            learner.change_guidelines(state.guidelines_wanted)
        elif state.rebuild_wanted:
            learner.rebuild(self._between_lessons)
        elif taken_back and (learner.checkpoint_due or state.relearn_by <= time.time()):
            learner.relearn(self._between_lessons)
            self._next_audit = 0  # someone is watching for the warnings to go
        elif learner.checkpoint_due:
            learner.checkpoint()
        else:
            return
        self._unaudited = True

    def _tidy(self) -> None:
        learner = self._learner
        if time.monotonic() >= self._next_expiry and not learner.unsaved:
            while learner.expire() and self._carry_on():
                self._stop.wait(_PAUSE_SECONDS)  # let events in between
            self._next_expiry = time.monotonic() + self._expiry_interval
        if time.monotonic() >= self._next_erasure:
            learner.erase(self._between_lessons)
            self._next_erasure = time.monotonic() + _ERASURE_SECONDS
        self._uncompacted |= learner.erased
        if self._uncompacted and self._compacting.is_left:
            with self._compacting.spent():
                while search.compact(self._database) and self._between_lessons():
                    pass
            self._uncompacted, learner.erased = False, True
        if learner.erased:
            learner.erased = not self._database.scrub()

    def _oversee(self) -> None:
        if not self._unaudited:
            return
        began = time.process_time()
        oversee(self._database, self._learner)
        pause = (time.process_time() - began) / _AUDIT_SHARE_OF_TIME
        self._next_audit, self._unaudited = time.monotonic() + max(pause, _AUDIT_SECONDS), False


def oversee(database: Database, learner: Learner) -> None:
    lexicon = learner.model.lexicon
    auditing.refresh(database, lexicon.names if lexicon else ())
    watch.look(database, learner.shelf, learner.model)
    learner.trials.follow_up(learner.write)
    triage.note_pace(database)
