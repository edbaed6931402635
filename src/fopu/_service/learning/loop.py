"""Wait for the right to learn, and then keep the learner's duties in turn."""

import logging
import time
from collections.abc import Callable
from threading import Event

import sqlalchemy as sa

from fopu._service.learning import auditing
from fopu._service.learning.learner import Learner, SupersededError
from fopu._service.learning.lessons import POSTS_PER_LESSON
from fopu._service.settings import MINUTE, Settings
from fopu._service.storage.database import Database, StorageError
from fopu._service.storage.schema import progress

logger = logging.getLogger("fopu")

_PAUSE_SECONDS = 0.25
_RETRY_SECONDS = 1.0
_HEARTBEAT_SECONDS = 10.0
_AUDIT_SECONDS = 2.0
_AUDIT_SHARE_OF_TIME = 0.1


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


class _Duties:
    def __init__(
        self, stop: Event, database: Database, settings: Settings, confirm: Callable[[], object]
    ) -> None:
        self._stop, self._database, self._confirm = stop, database, confirm
        self._learner = Learner(database, settings)
        self._expiry_interval = min(MINUTE, settings.retention)
        self._next_heartbeat = self._next_expiry = 0.0
        self._next_audit = time.monotonic() + _AUDIT_SECONDS
        self._unaudited = True

    def keep(self) -> None:
        learner = self._learner
        self._carry_on()
        logger.info("This replica is learning.")
        while self._carry_on():
            handled = learner.step()
            self._unaudited |= handled > 0
            if self._rebuild_wanted():
                learner.rebuild(self._carry_on)
            elif learner.checkpoint_due:
                learner.checkpoint()
            self._tidy()
            self._audit()
            if handled < POSTS_PER_LESSON:
                self._stop.wait(_PAUSE_SECONDS)  # a trickle is learned better in fewer lessons
        if learner.unsaved:
            learner.checkpoint()

    def _carry_on(self) -> bool:
        self._confirm()
        if time.monotonic() >= self._next_heartbeat:
            with self._learner.write() as connection:
                connection.execute(progress.update().values(learner_seen=time.time()))
            self._next_heartbeat = time.monotonic() + _HEARTBEAT_SECONDS
        return not self._stop.is_set()

    def _rebuild_wanted(self) -> bool:
        with self._database.read() as connection:
            return bool(connection.scalar(sa.select(progress.c.rebuild_wanted)))

    def _tidy(self) -> None:
        learner = self._learner
        if time.monotonic() >= self._next_expiry and not learner.unsaved:
            while learner.expire() and self._carry_on():
                self._stop.wait(_PAUSE_SECONDS)  # let events in between
            self._next_expiry = time.monotonic() + self._expiry_interval
        if learner.erased:
            learner.erased = not self._database.scrub()

    def _audit(self) -> None:
        if not self._unaudited or time.monotonic() < self._next_audit:
            return
        began = time.process_time()
        auditing.refresh(self._database)
        pause = (time.process_time() - began) / _AUDIT_SHARE_OF_TIME
        self._next_audit, self._unaudited = time.monotonic() + max(pause, _AUDIT_SECONDS), False
