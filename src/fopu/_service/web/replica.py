"""One server's view of the service: the served model, the log, and how both are faring."""

import logging
import threading
import time
from collections import Counter, deque
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Annotated

import sqlalchemy as sa
from fastapi import Depends, Request

from fopu._base.errors import FopuError
from fopu._service.events import Event, Post
from fopu._service.settings import MAX_BATCH, Settings
from fopu._service.storage import versions
from fopu._service.storage.database import Database, StorageError
from fopu._service.storage.log import EventLog, Receipt
from fopu._service.storage.schema import posts, progress
from fopu._service.web.attributes import Attributes
from fopu._service.web.metrics import Metrics
from fopu._service.web.scorer import Scored, Scorer

logger = logging.getLogger("fopu")

_POLL_SECONDS = 0.5
_LEARNER_SILENCE_SECONDS = 60
_UNSTORED_BEFORE_WARNING = 10
NOTHING_TO_LEARN_FROM = (
    "Comments are being scored but not stored, because of doNotStore or a key that cannot send "
    "events, and no posts arrive otherwise. The model has nothing to learn from."
)


class Replica:
    def __init__(self, settings: Settings, database: Database) -> None:
        self.settings, self.database = settings, database
        self.metrics = Metrics()
        self.attributes = Attributes(settings)
        self.log = EventLog(database, settings.reporter_cap)
        with database.read() as connection:
            number = versions.served_number(connection)
        self.scorer = self._load(number)
        self.learning = False
        self.posts_waiting = 0
        self._read_failure: str | None = None
        self._write_failure: str | None = None
        self._unstored = 0
        self._outbox: deque[Post] = deque(maxlen=10 * MAX_BATCH)
        self._refreshing = threading.Lock()

    @property
    def storage_failure(self) -> str | None:
        return self._read_failure or self._write_failure

    @property
    def starved(self) -> bool:
        return self._unstored >= _UNSTORED_BEFORE_WARNING

    async def score(self, texts: Sequence[str]) -> tuple[int, list[Scored]]:
        scorer = self.scorer
        results = await scorer.score(texts)
        self.metrics.scored.inc(len(results))
        self.metrics.flagged.inc(sum(result.flagged for result in results))
        return scorer.version, results

    def record(self, events: Sequence[Event], *, feedback: bool = False) -> list[Receipt]:
        """Append events. Moderators' `feedback` has no cap, and is no sample of the stream."""
        try:
            receipts = self.log.append(events, capped=not feedback)
        except StorageError as error:
            if self.storage_failure is None:
                logger.error("%s. Events are refused; scoring goes on.", error)
            self._write_failure = str(error)
            raise
        self._write_failure = None
        if not feedback and any(isinstance(event, Post) for event in events):
            self._unstored = 0
        for labels, count in Counter(zip((e.type for e in events), receipts, strict=True)).items():
            self.metrics.events.labels(*labels).inc(count)
        return receipts

    def record_soon(self, post: Post) -> None:
        """Store a post that was only sent to be scored, without making its score wait."""
        self._outbox.append(post)

    def note_unstored(self) -> None:
        self._unstored += 1
        if self._unstored == _UNSTORED_BEFORE_WARNING:
            logger.warning(NOTHING_TO_LEARN_FROM)

    def refresh(self) -> None:
        """Catch up with the database, and serve the version that it names."""
        with self._refreshing:
            with self.database.read() as connection:
                state = connection.execute(sa.select(progress)).one()
                last_post = connection.scalar(sa.select(sa.func.max(posts.c.key))) or 0
                head = versions.get(connection, versions.head_number(connection))
                number = versions.served_number(connection)
            self.posts_waiting = max(last_post - state.post_cursor, 0)
            self.learning = time.time() - (state.learner_seen or 0) < _LEARNER_SILENCE_SECONDS
            self.metrics.model_held.set(head.held is not None)
            if number != self.scorer.version:
                self.scorer = self._load(number)
                logger.info("Serving version %d.", number)

    @contextmanager
    def following(self) -> Iterator[None]:
        """Keep refreshing, in the background."""
        stop = threading.Event()

        def follow() -> None:
            while not stop.wait(_POLL_SECONDS):
                self._poll()
            self._flush()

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
            self._flush()

    def _flush(self) -> None:
        with suppress(StorageError):
            while count := min(len(self._outbox), MAX_BATCH):
                self.record([self._outbox.popleft() for _ in range(count)])

    def _load(self, number: int) -> Scorer:
        with self.database.read() as connection:
            content = versions.content(connection, number)
        return Scorer(number, versions.unpack(content))


async def _this_replica(request: Request) -> Replica:
    replica: Replica = request.app.state.replica
    return replica


ThisReplica = Annotated[Replica, Depends(_this_replica)]
