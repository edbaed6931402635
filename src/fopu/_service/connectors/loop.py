"""The polling loop that every platform shares.

A page's events are sent before its place is saved, and the service ignores repeats. So after a
crash or an outage the page is simply read again.
"""

import logging
import time
from collections import Counter
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from typing import Generic, NoReturn

from pydantic import BaseModel

from fopu._base.errors import FopuError
from fopu._service.connectors import ledger
from fopu._service.connectors.memory import Action, Memory
from fopu._service.connectors.platform import Mode, Page, Place, Platform
from fopu._service.connectors.record import Change, platform_id
from fopu._service.connectors.remote import OutageError, RefusedError, RemoteError
from fopu._service.connectors.service import LONGEST_NAME, Service
from fopu._service.settings import MINUTE

logger = logging.getLogger("fopu")

_LONGEST_BACKOFF_SECONDS = MINUTE
_HEARTBEAT_SECONDS = 5.0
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
        self._progress = _Progress.model_validate_json(memory.note("progress"))
        self._problem: str | None = None
        self._next_heartbeat = self._next_orders = 0.0
        platform.remote.on_silence = self._complain

    def run(self) -> NoReturn:
        self._until_done(self.start)
        while True:
            began = time.monotonic()
            self._until_done(self.poll)
            while (left := began + self._options.interval - time.monotonic()) > 0:
                time.sleep(min(left, _ORDERS_SECONDS))
                self._until_done(self.carry_out_orders)
                self._heartbeat()

    def start(self) -> None:
        mode, progress, now = self._options.mode, self._progress, time.time()
        acting = mode.flags
        try:
            missing = self._platform.check(mode) + self._service.check(acting)
        except RefusedError as refusal:
            missing = [str(refusal)]
        if missing:
            raise FopuError(" ".join(missing))
        if progress.since is None:
            progress.since = max(now - self._options.history, 0)
        progress.acting_since = (progress.acting_since or now) if acting else None
        with self._memory.step():
            self._save(progress)
        doing = "Following" if progress.last_round else "Reading the history of"
        logger.info("%s %s. Mode: %s.", doing, self._options.name, mode)
        self._heartbeat(now=True)

    def poll(self) -> None:
        """Read all that is new, and then act on it."""
        began = time.time()
        place = self._platform.place_type.model_validate_json(self._memory.note("place"))
        for page in self._platform.read(place, self._progress.since or 0, self._memory):
            self._take(page, place)
            if time.monotonic() >= self._next_orders:
                self.carry_out_orders()
            self._heartbeat()
        if not self._progress.last_round:
            logger.info("The history is read: %s posts.", f"{self._progress.counts['post']:,}")
        with self._memory.step():
            self._save(self._progress.model_copy(update={"last_round": began, "through": began}))
        while action := self._memory.next_action():
            self._act(action)
            self._heartbeat()
        self.carry_out_orders()
        if self._problem:
            logger.info("It works again.")
            self._problem = None
        self._heartbeat(now=True)

    def carry_out_orders(self) -> None:
        """Do what moderators decided in the console. The service repeats what is not settled."""
        options, service = self._options, self._service
        while options.mode != Mode.WATCH and (order := service.take_order(options.name)):
            post = platform_id(order.post)
            try:
                if self._memory.record(post) is None:
                    raise RefusedError("The connector does not know this post.")
                note = self._platform.carry_out(post, order.deed, self._memory)
            except RefusedError as refusal:
                logger.warning("A verdict on %s was not carried out. %s", post, refusal)
                service.settle(order, False, str(refusal))
            else:
                service.settle(order, True, note)
            self._heartbeat()
        self._next_orders = time.monotonic() + _ORDERS_SECONDS

    def _take(self, page: Page, place: Place) -> None:
        memory, progress = self._memory, self._progress.model_copy(deep=True)
        changes = ledger.changes(page.facts, memory, self._options.skipped_reasons)
        events = [event for change in changes for event in change.events()]
        departures = [{"type": "delete_author", "author": each} for each in page.erased_authors]
        self._service.send([*events, *departures])
        cutoff = (progress.last_round or 0) - _LATEST_SIGHT_SECONDS
        for record in (change.record for change in changes if change.is_first_sight):
            record.backfilled = (record.created or 0) < cutoff
        actions = self._decide([change for change in changes if self._may_act_on(change)])
        progress.counts.update(event["type"] for event in events if event.get("text") != "")
        progress.through = page.through or progress.through
        with memory.step():
            for change in changes:
                memory.save_record(change.post, change.record)
            for action in actions:
                memory.queue(action)
            memory.save_note("place", place.model_dump_json())
            self._save(progress)

    def _may_act_on(self, change: Change) -> bool:
        record, since = change.record, self._progress.acting_since
        is_new = since is not None and (record.created or 0) >= since and not record.backfilled
        return is_new and bool(change.new_text) and record.undecided and not record.acted_on

    def _decide(self, changes: Sequence[Change]) -> list[Action]:
        actions = []
        found = self._service.assess([change.new_text or "" for change in changes])
        for change, assessed in zip(changes, found, strict=True):
            record = change.record
            remove = assessed.is_removable and self._options.mode == Mode.REMOVE
            # A post that people have reported is before the moderators already.
            if remove or (assessed.outcome != "allow" and not record.revisions[-1].reported):
                record.acted_on = record.revisions[-1].flagged = True
                actions.append(Action(change.post, remove, assessed.why))
        return actions

    def _act(self, action: Action) -> None:
        """After a crash or a lost answer, the round before this showed whether it was done."""
        memory, mode = self._memory, self._options.mode
        record = memory.record(action.post)
        if record and record.undecided and mode.flags:
            try:
                allowed = action._replace(remove=action.remove and mode == Mode.REMOVE)
                done = "removal" if self._platform.act(allowed) else "flag"
            except OutageError:
                with memory.step():
                    # Move it to the back, so that an action which always fails blocks no other.
                    memory.queue(action)
                raise
            except RefusedError as refusal:
                logger.warning("%s was not acted on. %s", action.post, refusal)
                done = "refusal"
            self._progress.counts[done] += 1
        with memory.step():
            memory.unqueue(action)
            self._save(self._progress)

    def _save(self, progress: _Progress) -> None:
        self._memory.save_note("progress", progress.model_dump_json())
        self._progress = progress

    def _until_done(self, work: Callable[[], None]) -> None:
        backoff = min(1.0, self._options.interval)
        while True:
            try:
                return work()
            except RemoteError as error:
                self._complain(str(error))
                self._rest(max(backoff, error.wait))
                backoff = min(2 * backoff, _LONGEST_BACKOFF_SECONDS)

    def _complain(self, problem: str) -> None:
        if problem != self._problem:
            logger.warning("%s Trying again until it works.", problem)
        self._problem = problem
        self._heartbeat(now=True)

    def _rest(self, seconds: float) -> None:
        end = time.monotonic() + seconds
        while (left := end - time.monotonic()) > MINUTE:
            time.sleep(MINUTE)
            self._heartbeat()
        time.sleep(max(left, 0))

    def _heartbeat(self, *, now: bool = False) -> None:
        if not now and time.monotonic() < self._next_heartbeat:
            return
        self._next_heartbeat = time.monotonic() + _HEARTBEAT_SECONDS
        progress = self._progress
        powers = [] if self._options.mode == Mode.WATCH else self._platform.powers()
        self._service.report_health(
            {
                "name": self._options.name,
                "platform": self._platform.kind,
                "mode": self._options.mode,
                "backfilling": not progress.last_round,
                "problem": self._problem and self._problem[:LONGEST_NAME],
                "lag_seconds": progress.through and max(time.time() - progress.through, 0),
                "counts": progress.counts,
                "powers": [each.model_dump() for each in powers],
            }
        )
