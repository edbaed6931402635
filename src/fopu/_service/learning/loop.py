"""Wait for the right to learn, and then keep the learner's duties in turn."""

import logging
import time
from collections.abc import Callable
from threading import Event

from fopu._service.learning import auditing, picking, triage, trials, watch
from fopu._service.learning.learner import Learner, SupersededError
from fopu._service.learning.lessons import POSTS_PER_LESSON
from fopu._service.learning.rescoring import Rescoring
from fopu._service.settings import MINUTE, Settings
from fopu._service.storage import Database, Row, StorageError, search
from fopu._service.storage.schema import posts

logger = logging.getLogger("fopu")

_PAUSE_SECONDS = 0.25
_RETRY_SECONDS = 1.0
_AUDIT_DELAY_WHEN_BEHIND = MINUTE  # the posts that wait would outdate it within seconds


def learn_until(stop: Event, database: Database, settings: Settings) -> None:
    complaint = ""
    while not stop.is_set():
        try:
            with database.leadership() as confirm:
                while confirm and not stop.is_set():
                    try:
                        _Duties(stop, database, settings, confirm).keep()
                    except SupersededError:
                        logger.info("The newest version changed; learning goes on from it.")
        except StorageError as error:
            if str(error) != complaint:
                logger.error("%s. Learning waits for it.", error)
            complaint = str(error)
        stop.wait(_RETRY_SECONDS)


def oversee(database: Database, learner: Learner) -> None:
    lexicon = learner.model.lexicon
    auditing.refresh(database, lexicon.names if lexicon else ())
    watch.look(learner.shelf, learner.model)
    trials.follow_up(learner.shelf, learner.write)
    triage.note_pace(database)


class _Chore:
    """Work that is done at most `every` so many seconds, and in a `share` of all time.

    Of that share it may have `saved` up so many seconds.
    """

    def __init__(
        self, work: Callable[[], int | None], every: float = 0, share: float = 1, saved: float = 0
    ) -> None:
        self._work, self._every, self._share, self._saved = work, every, share, saved
        self.due = 0.0

    def __call__(self, delay: float = 0) -> int:
        """Do it if it has been due for `delay` seconds, and count what was done."""
        if time.monotonic() < self.due + delay:
            return 0
        began, done = time.process_time(), self._work()
        rest = max((time.process_time() - began) / self._share, self._every)
        self.due = max(self.due, time.monotonic() - self._saved / self._share) + rest
        return done or 0


class _Duties:
    def __init__(
        self, stop: Event, database: Database, settings: Settings, confirm: Callable[[], object]
    ) -> None:
        self._stop, self._database, self._confirm = stop, database, confirm
        self._learner = learner = Learner(database, settings)
        learner.carry_on = self._between_lessons
        self._unaudited, self._uncompacted = True, False
        self._heartbeat = _Chore(self._beat, every=10)
        self._expiry = _Chore(self._expire, every=min(MINUTE, settings.retention))
        self._erasure = _Chore(learner.erase, every=30 * MINUTE)  # it may rewrite every version
        self._oversight = _Chore(self._oversee, every=2, share=0.1)
        self._oversight.due = time.monotonic() + 2
        # A neural model could rescore all day, and a large index takes seconds to compact.
        self._rescoring = _Chore(Rescoring(database, learner.triage).step, share=0.2, saved=30)
        self._compaction = _Chore(self._compact, share=0.01, saved=1)

    def keep(self) -> None:
        self._carry_on()
        logger.info("This replica is learning.")
        while self._carry_on():
            handled = self._learner.step()
            with self._database.read() as tx:
                state, newest = tx.progress, tx.last(posts.c.key)
            self._unaudited |= self._make_version(state) or handled > 0
            if state.picks_wanted:
                self._learner.step()  # the verdict that came just before the wish
                picking.pick_anew(self._database, self._learner.model)
            self._tidy()
            is_behind = max(handled, newest - state.scored_cursor) >= POSTS_PER_LESSON
            if self._unaudited:
                self._oversight(delay=is_behind * _AUDIT_DELAY_WHEN_BEHIND)
            if is_behind:  # the rest can wait until all that is due is learned
                continue
            if max(search.index_next(self._database), self._rescoring()) < POSTS_PER_LESSON:
                self._stop.wait(_PAUSE_SECONDS)  # a trickle is learned better in fewer lessons
        if self._learner.unsaved:
            self._learner.checkpoint()

    def _carry_on(self) -> bool:
        self._confirm()
        self._heartbeat()
        if self._database.progress().sample_wanted:
            auditing.fill_sample(self._database)
        return not self._stop.is_set()

    def _between_lessons(self) -> bool:
        """Learning everything again takes minutes, and new posts must still reach the queues."""
        self._learner.triage.step()
        return self._carry_on()

    def _make_version(self, state: Row) -> bool:
        learner = self._learner
        if state.rebuild_wanted:
            learner.rebuild()
        elif state.relearn_by and (learner.checkpoint_due or state.relearn_by <= time.time()):
            learner.relearn()
            self._oversight.due = 0  # someone is watching for the warnings to go
        elif learner.checkpoint_due:
            learner.checkpoint()
        else:
            return False
        return True

    def _tidy(self) -> None:
        learner = self._learner
        if not learner.unsaved:
            self._expiry()
        self._erasure()
        self._uncompacted |= learner.erased
        if self._uncompacted:
            self._compaction()
        learner.erased = learner.erased and not self._database.scrub()

    def _beat(self) -> None:
        with self._learner.write() as tx:
            tx.set_progress(learner_seen=time.time())

    def _expire(self) -> None:
        while self._learner.expire() and self._carry_on():
            self._stop.wait(_PAUSE_SECONDS)  # let events in between

    def _compact(self) -> None:
        while search.compact(self._database) and self._between_lessons():
            pass
        self._uncompacted, self._learner.erased = False, True

    def _oversee(self) -> None:
        oversee(self._database, self._learner)
        self._unaudited = False
