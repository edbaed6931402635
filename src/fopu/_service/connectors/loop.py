"""The polling loop that every platform shares.

A page's events are sent before its place is saved, and the service ignores repeats. So after a
crash or an outage the page is simply read again.
"""

import logging
import threading
import time
from collections import Counter
from collections.abc import Callable, Collection
from dataclasses import dataclass
from typing import Generic, NoReturn

from pydantic import BaseModel

from fopu._base.errors import FopuError
from fopu._service.connectors.ledger import Ledger
from fopu._service.connectors.memory import Action, Memory
from fopu._service.connectors.platform import Mode, Place, Platform
from fopu._service.connectors.record import Record, platform_id
from fopu._service.connectors.remote import OutageError, RefusedError, RemoteError
from fopu._service.connectors.service import LONGEST_NAME, Service
from fopu._service.settings import MINUTE

logger = logging.getLogger("fopu")

_LONGEST_BACKOFF_SECONDS = MINUTE
_HEARTBEAT_SECONDS = 5.0
SILENCE_SECONDS = 10.0  # after which a request is a worry, though it may yet be answered
_ORDERS_SECONDS = 2.0  # between looks for verdicts to carry out
# A post that turns up later than this is history, such as that of a room that was just added.
_LATEST_SIGHT_SECONDS = 15 * MINUTE


@dataclass(frozen=True)
class Options:
    """Durations are in seconds."""

    name: str
    mode: Mode
    history: float
    interval: float
    skipped_reasons: Collection[str] = ()


class _Progress(BaseModel):
    since: float | None = None  # where the history starts
    acting_since: float | None = None
    through: float | None = None
    last_round: float | None = None  # when the last whole one began
    counts: Counter[str] = Counter()


class Connector(Generic[Place]):
    def __init__(
        self, platform: Platform[Place], service: Service, memory: Memory, options: Options
    ) -> None:
        self._platform, self._service, self._memory = platform, service, memory
        self._options = options
        self._progress = memory.note("progress", _Progress)
        self._problem: str | None = None
        self._next_orders = 0.0

    def run(self) -> NoReturn:
        stopped = threading.Event()
        threading.Thread(target=self._keep_beating, args=[stopped], daemon=True).start()
        try:
            self._until_done(self.start)
            while True:
                began = time.monotonic()
                self._until_done(self.poll)
                while (left := began + self._options.interval - time.monotonic()) > 0:
                    time.sleep(min(left, _ORDERS_SECONDS))
                    self._until_done(self.carry_out_orders)
        finally:
            stopped.set()

    def start(self) -> None:
        mode, progress, now = self._options.mode, self._progress, time.time()
        try:
            missing = [*self._platform.check(mode), *self._service.check(mode.flags)]
        except RefusedError as refusal:
            missing = [str(refusal)]
        if missing:
            raise FopuError(" ".join(missing))
        if progress.since is None:
            progress.since = max(now - self._options.history, 0)
        progress.acting_since = (progress.acting_since or now) if mode.flags else None
        self._memory.save(progress=progress)
        doing = "Following" if progress.last_round else "Reading the history of"
        logger.info("%s %s. Mode: %s.", doing, self._options.name, mode)
        self._beat()

    def poll(self) -> None:
        """Read all that is new, and then act on it."""
        memory, progress, began = self._memory, self._progress, time.time()
        place = memory.note("place", self._platform.place_type)
        ledger = Ledger(memory, self._options.skipped_reasons)
        for through in self._platform.read(place, progress.since or 0, ledger):
            self._send(ledger, place, through)
            if time.monotonic() >= self._next_orders:
                self.carry_out_orders()
        if not progress.last_round:
            logger.info("The history is read: %s posts.", f"{progress.counts['post']:,}")
        progress.last_round = progress.through = began
        memory.save(progress=progress)
        while action := memory.next_action():
            self._act(action)
        self.carry_out_orders()
        if self._problem:
            logger.info("It works again.")
            self._problem = None
        self._beat()

    def carry_out_orders(self) -> None:
        """Do what moderators decided in the console. The service repeats what is not settled."""
        options, service = self._options, self._service
        while options.mode != Mode.WATCH and (order := service.take_order(options.name)):
            post, ledger = platform_id(order.post), Ledger(self._memory)
            try:
                if ledger[post].is_blank:
                    raise RefusedError("The connector does not know this post.")
                note = self._platform.actor.carry_out(post, order.deed, ledger)
            except RefusedError as refusal:
                logger.warning("A verdict on %s was not carried out. %s", post, refusal)
                service.settle(order, False, str(refusal))
            else:
                service.settle(order, True, note)
        self._next_orders = time.monotonic() + _ORDERS_SECONDS

    def _send(self, ledger: Ledger, place: Place, through: float | None) -> None:
        """Empty the ledger: send its events, and then save its records with the place."""
        progress, records, authors = self._progress, ledger.records, ledger.erased_authors
        ledger.records, ledger.erased_authors = {}, set()
        events = [event for post, record in records.items() for event in record.take_events(post)]
        self._service.send(events + [{"type": "delete_author", "author": it} for it in authors])
        cutoff = (progress.last_round or 0) - _LATEST_SIGHT_SECONDS
        for first_seen in (record for record in records.values() if record.context):
            first_seen.backfilled = (first_seen.created or 0) < cutoff
        actions = self._decide({post: it for post, it in records.items() if self._may_act_on(it)})
        progress.counts.update(event["type"] for event in events if event.get("text") != "")
        progress.through = through or progress.through
        self._memory.save(records, queued=actions, place=place, progress=progress)

    def _may_act_on(self, record: Record) -> bool:
        since, has_text = self._progress.acting_since, record.is_held and record.revisions[-1].text
        is_new = since is not None and (record.created or 0) >= since and not record.backfilled
        return is_new and bool(has_text) and record.undecided and not record.acted_on

    def _decide(self, records: dict[str, Record]) -> list[Action]:
        actions = []
        found = self._service.assess([it.revisions[-1].text or "" for it in records.values()])
        for (post, record), assessed in zip(records.items(), found, strict=True):
            remove = assessed.is_removable and self._options.mode == Mode.REMOVE
            # A post that people have reported is before the moderators already.
            if remove or (assessed.outcome != "allow" and not record.revisions[-1].reported):
                record.acted_on = record.revisions[-1].flagged = True
                actions.append(Action(post, remove, assessed.why))
        return actions

    def _act(self, action: Action) -> None:
        """After a crash or a lost answer, the round before this showed whether it was done."""
        memory, mode = self._memory, self._options.mode
        if mode.flags and memory.record(action.post).undecided:
            try:
                allowed = action._replace(remove=action.remove and mode == Mode.REMOVE)
                done = "removal" if self._platform.actor.act(allowed) else "flag"
            except OutageError:
                memory.save(queued=[action])  # last, so that one which always fails blocks no other
                raise
            except RefusedError as refusal:
                logger.warning("%s was not acted on. %s", action.post, refusal)
                done = "refusal"
            self._progress.counts[done] += 1
        memory.save(done=action, progress=self._progress)

    def _until_done(self, work: Callable[[], None]) -> None:
        backoff = min(1.0, self._options.interval)
        while True:
            try:
                return work()
            except RemoteError as error:
                self._complain(str(error))
                self._beat()
                time.sleep(max(backoff, error.wait))
                backoff = min(2 * backoff, _LONGEST_BACKOFF_SECONDS)

    def _complain(self, problem: str) -> None:
        if problem != self._problem:
            logger.warning("%s Trying again until it works.", problem)
        self._problem = problem

    def _keep_beating(self, stopped: threading.Event) -> None:
        """In a thread, so that the console hears of the connector however long it has to wait."""
        remote = self._platform.remote
        while not stopped.wait(_HEARTBEAT_SECONDS):
            if (asked := remote.waiting_since) and time.monotonic() - asked > SILENCE_SECONDS:
                self._complain(f"{remote.name} has not answered for {SILENCE_SECONDS:.0f} seconds.")
            if self._problem or self._progress.since is not None:  # else it may never start
                self._beat()

    def _beat(self) -> None:
        progress, options = self._progress, self._options
        powers = [] if options.mode == Mode.WATCH else self._platform.actor.powers()
        self._service.report_health(
            name=options.name,
            platform=self._platform.kind,
            mode=options.mode,
            backfilling=not progress.last_round,
            problem=self._problem and self._problem[:LONGEST_NAME],
            lag_seconds=progress.through and max(time.time() - progress.through, 0),
            counts=dict(progress.counts),
            powers=[each.model_dump() for each in powers],
        )
