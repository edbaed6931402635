"""One server's view of the service: the served model, the log, and how both are faring."""

import logging
import math
import threading
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import Annotated

from fastapi import Depends, Request

from fopu._base.errors import FopuError
from fopu._models.starting import NOT_READY
from fopu._service.background import Job
from fopu._service.events import Event, Post
from fopu._service.settings import Settings
from fopu._service.storage import Database, StorageError, Transaction, log, versions
from fopu._service.storage.quotes import StoredPosts
from fopu._service.storage.rules import Rulebook
from fopu._service.storage.schema import moderators, posts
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
    scorer: Scorer

    def __init__(self, settings: Settings, database: Database) -> None:
        self.settings, self.database, self.attributes = settings, database, Attributes(settings)
        self.metrics, self.backlog, self.stored = Metrics(), Backlog(), StoredPosts(database)
        self._rulebook, self._served, self._unstored = Rulebook(), 0, 0
        self._read_failure: str | None = None
        self._write_failure: str | None = None
        self._refreshing, self._joining = threading.Lock(), threading.Lock()
        self._committer, self._waiting = ThreadPoolExecutor(1), list[Post]()
        self.refresh()

    @property
    def storage_failure(self) -> str | None:
        return self._read_failure or self._write_failure

    @property
    def starved(self) -> bool:
        return self._unstored >= _UNSTORED_BEFORE_WARNING

    def note_unstored(self) -> None:
        self._unstored += 1
        if self._unstored == _UNSTORED_BEFORE_WARNING:
            logger.warning(NOTHING_TO_LEARN_FROM)

    def require_ready(self) -> None:
        """Another API has no way to say so, and its clients would take a low score for safe."""
        if not self.scorer.ready:
            raise Refusal(503, NOT_READY, {"Retry-After": "60"})

    async def score(self, texts: Sequence[str]) -> tuple[int, list[Scored]]:
        scorer = self.scorer
        results = await scorer.score(texts, self.backlog, self.stored)
        self.metrics.scored.inc(len(results))
        self.metrics.flagged.inc(sum(result.flagged for result in results))
        return scorer.version, results

    def record(self, events: Sequence[Event], *, feedback: bool = False) -> list[log.Receipt]:
        """Store all durably, or none. Moderators' `feedback` has no cap, and is not the stream."""
        with self.write() as tx:
            receipts = log.append(tx, events, math.inf if feedback else self.settings.reporter_cap)
        if not feedback and any(isinstance(event, Post) for event in events):
            self._unstored = 0
        self.metrics.count(events, receipts)
        return receipts

    def record_together(self, post: Post) -> None:
        """Store one post durably. Callers that wait at the same time share one commit."""

        def record_waiting() -> None:
            with self._joining:
                batch, self._waiting = self._waiting, []
            self.record(batch)

        with self._joining:
            if not self._waiting:
                self._next_commit = self._committer.submit(record_waiting)
            self._waiting.append(post)
            commit = self._next_commit
        commit.result()

    @contextmanager
    def write(self, actor: str | None = None) -> Iterator[Transaction]:
        try:
            with self.database.write(actor) as tx:
                yield tx
        except StorageError as error:
            if self.storage_failure is None:
                logger.error("%s. Events are refused; scoring goes on.", error)
            self._write_failure = str(error)
            raise
        self._write_failure = None

    def refresh(self) -> None:
        """Catch up with the database, and serve the version and the rules that it names."""
        with self._refreshing:
            with self.database.read() as tx:
                state, policy = tx.progress, self._rulebook.catch_up(tx)
                number, self.is_held = versions.served_number(tx), versions.head_is_held(tx)
                self.posts_waiting = max(tx.last(posts.c.key) - state.post_cursor, 0)
                team = tx.rows(moderators.select().filter_by(revoked=None))
            self.moderators = {each.digest: (each.name, each.admin) for each in team}
            self.learning = abs(time.time() - (state.learner_seen or 0)) < _LEARNER_SILENCE_SECONDS
            if self._served:
                self.scorer.follow(policy)
            if number != self._served:
                self.scorer = Scorer(number, versions.load(self.database, number), policy)
                if self._served:
                    logger.info("Serving version %d.", number)
                self._served = number

    def follow(self) -> Job:
        while True:
            yield _POLL_SECONDS
            try:
                self.refresh()
            except FopuError as error:
                if self.storage_failure is None:
                    logger.error("%s. Version %d is still served.", error, self._served)
                self._read_failure = str(error)
            else:
                if self._read_failure:
                    logger.info("The database is back.")
                    self._read_failure = self._write_failure = None


async def _this_replica(request: Request) -> Replica:
    replica: Replica = request.scope["replica"]
    return replica


ThisReplica = Annotated[Replica, Depends(_this_replica)]
