"""One server's view of the service: the served model, the log, and how both are faring."""

import logging
import threading
import time
from collections import Counter, deque
from collections.abc import Iterator, Sequence
from concurrent.futures import Future
from contextlib import contextmanager, suppress
from typing import Annotated

import sqlalchemy as sa
from fastapi import Depends, Request

from fopu._base.errors import FopuError
from fopu._models.starting import NOT_READY
from fopu._models.views import policy_of
from fopu._service.events import Event, Post
from fopu._service.settings import Settings
from fopu._service.storage import versions
from fopu._service.storage.database import Database, StorageError
from fopu._service.storage.log import EventLog, Receipt
from fopu._service.storage.orders import Carriers
from fopu._service.storage.quotes import StoredPosts
from fopu._service.storage.rules import Rulebook
from fopu._service.storage.schema import moderators, posts, progress
from fopu._service.web.attributes import Attributes
from fopu._service.web.backlog import Backlog
from fopu._service.web.metrics import Metrics
from fopu._service.web.refusal import Refusal
from fopu._service.web.scorer import Scored, Scorer

logger = logging.getLogger("fopu")

_POLL_SECONDS = 0.25
_LEARNER_SILENCE_SECONDS = 60
_UNSTORED_BEFORE_WARNING = 10
NOTHING_TO_LEARN_FROM = (
    "Comments are being scored but not stored, because of doNotStore or a key that cannot send "
    "events, and no posts arrive otherwise. The model has nothing to learn from."
)


class Replica:
    def __init__(self, settings: Settings, database: Database) -> None:
        self.settings, self.database = settings, database
        self.metrics, self.stored = Metrics(), StoredPosts(database)
        self.attributes = Attributes(settings)
        self.log = EventLog(database, settings.reporter_cap)
        self.moderators: dict[str, tuple[str, bool]] = {}  # name and admin, by the key's digest
        self._backlog = Backlog()
        self._rulebook, self._rules_serial = Rulebook(), -1
        with database.read() as connection:
            number = versions.served_number(connection)
        self.scorer = self._load(number)
        self.learning = False
        self.posts_waiting = 0
        self._read_failure: str | None = None
        self._write_failure: str | None = None
        self._unstored = 0
        self._waiting: deque[tuple[Post, Future[None]]] = deque()
        self._refreshing, self._committing = threading.Lock(), threading.Lock()
        self.refresh()

    @property
    def storage_failure(self) -> str | None:
        return self._read_failure or self._write_failure

    @property
    def starved(self) -> bool:
        return self._unstored >= _UNSTORED_BEFORE_WARNING

    def require_ready(self) -> None:
        """Another API has no way to say so, and its clients would take a low score for safe."""
        if not self.scorer.ready:
            raise Refusal(503, NOT_READY, {"Retry-After": "60"})

    async def score(self, texts: Sequence[str]) -> tuple[int, list[Scored]]:
        scorer = self.scorer
        results = await scorer.score(texts, self.stored)
        self.metrics.scored.inc(len(results))
        self.metrics.flagged.inc(sum(result.flagged for result in results))
        return scorer.version, results

    def record(self, events: Sequence[Event], *, feedback: bool = False) -> list[Receipt]:
        """Store all of the events durably, or none.

        Moderators' `feedback` has no cap, and is no sample of the stream.
        """
        with self.writing() as connection:
            receipts = self.log.append(connection, events, capped=not feedback)
        if not feedback and any(isinstance(event, Post) for event in events):
            self._unstored = 0
        return self._counted(events, receipts)

    def append(
        self,
        connection: sa.Connection,
        events: Sequence[Event],
        actor: str,
        seat: str | None = None,
    ) -> list[Receipt]:
        """A moderator's verdicts, as part of a larger change."""
        return self._counted(events, self.log.append(connection, events, actor=actor, seat=seat))

    def carriers(self, connection: sa.Connection) -> Carriers:
        return Carriers(connection, has_webhook=bool(self.settings.webhook))

    @contextmanager
    def writing(self) -> Iterator[sa.Connection]:
        try:
            with self.database.write() as connection:
                yield connection
        except StorageError as error:
            if self.storage_failure is None:
                logger.error("%s. Events are refused; scoring goes on.", error)
            self._write_failure = str(error)
            raise
        self._write_failure = None

    @contextmanager
    def changing(self) -> Iterator[sa.Connection]:
        """Write what bears on scores or keys. This replica follows before it answers."""
        with self.writing() as connection:
            yield connection
        with suppress(StorageError):  # the change is stored, and the next poll brings it
            self.refresh()

    def record_together(self, post: Post) -> None:
        """Store one post durably. Callers that wait at the same time share one commit."""
        stored: Future[None] = Future()
        self._waiting.append((post, stored))
        with self._committing:
            if not stored.done():
                batch = [self._waiting.popleft() for _ in range(len(self._waiting))]
                try:
                    self.record([each for each, _ in batch])
                except Exception as error:  # each caller raises it
                    for _, waiter in batch:
                        waiter.set_exception(error)
                else:
                    for _, waiter in batch:
                        waiter.set_result(None)
        stored.result()

    def note_unstored(self) -> None:
        self._unstored += 1
        if self._unstored == _UNSTORED_BEFORE_WARNING:
            logger.warning(NOTHING_TO_LEARN_FROM)

    def refresh(self) -> None:
        """Catch up with the database, and serve the version and the rules that it names."""
        with self._refreshing:
            with self.database.read() as connection:
                state = connection.execute(sa.select(progress)).one()
                last_post = connection.scalar(sa.select(sa.func.max(posts.c.key))) or 0
                head = versions.get(connection, versions.head_number(connection))
                number = versions.served_number(connection)
                policy = self._rulebook.catch_up(connection)
                if state.rules_serial != self._rules_serial:
                    team = connection.execute(moderators.select().filter_by(revoked=None))
                    self.moderators = {it.digest: (it.name, it.admin) for it in team}
                    self._rules_serial = state.rules_serial
            if policy is not policy_of(self.scorer.model):
                self.scorer = self.scorer.under(policy)
            self.posts_waiting = max(last_post - state.post_cursor, 0)
            self.learning = abs(time.time() - (state.learner_seen or 0)) < _LEARNER_SILENCE_SECONDS
            self.metrics.model_held.set(head.held is not None)
            if number != self.scorer.version:
                self.scorer = self._load(number).under(policy)
                logger.info("Serving version %d.", number)

    @contextmanager
    def following(self) -> Iterator[None]:
        """Keep refreshing, in the background."""
        stop = threading.Event()

        def follow() -> None:
            while not stop.wait(_POLL_SECONDS):
                self._poll()

        self._poll()
        thread = threading.Thread(target=follow, name="follow", daemon=True)
        thread.start()
        try:
            yield
        finally:
            stop.set()
            thread.join(30)

    def _poll(self) -> None:
        try:
            self.refresh()
        except FopuError as error:
            if self.storage_failure is None:
                logger.error("%s. Version %d is still served.", error, self.scorer.version)
            self._read_failure = str(error)
        else:
            if self._read_failure:
                logger.info("The database is back.")
                self._read_failure = self._write_failure = None

    def _counted(self, events: Sequence[Event], receipts: list[Receipt]) -> list[Receipt]:
        for labels, count in Counter(zip((e.type for e in events), receipts, strict=True)).items():
            self.metrics.events.labels(*labels).inc(count)
        return receipts

    def _load(self, number: int) -> Scorer:
        with self.database.read() as connection:
            content = versions.content(connection, number)
        return Scorer(number, versions.unpack(content), self._backlog)


async def _this_replica(request: Request) -> Replica:
    replica: Replica = request.scope["replica"]
    return replica


ThisReplica = Annotated[Replica, Depends(_this_replica)]
