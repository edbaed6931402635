"""Page through Synapse's reports and its rooms' timelines."""

import json
import logging
import time
import uuid
from collections.abc import Collection, Iterator, Mapping, Sequence
from urllib.parse import quote

from pydantic import BaseModel

from fopu._base.errors import FopuError
from fopu._service.connectors.facts import Fact
from fopu._service.connectors.matrix import acting, rooms
from fopu._service.connectors.matrix.mapping import (
    JOIN_RULES,
    MESSAGE,
    REDACTION,
    Accounts,
    Event,
    Reports,
    Timeline,
    post_id,
)
from fopu._service.connectors.matrix.rooms import ADMIN, CLIENT, Room
from fopu._service.connectors.memory import Action, Memory
from fopu._service.connectors.platform import Mode, Page
from fopu._service.connectors.remote import RefusedError, Remote, address, secret
from fopu._service.deeds import Deed, Power
from fopu._service.settings import MINUTE

logger = logging.getLogger("fopu")

ROOM_LIST_SECONDS = 5 * MINUTE
_PAGE = 200
_WANTED = json.dumps({"types": [MESSAGE, REDACTION, JOIN_RULES]})


class _Whoami(BaseModel):
    user_id: str


class _Sync(BaseModel):
    next_batch: str


class _Messages(BaseModel):
    chunk: list[Event]
    end: str | None = None


class _Nearest(BaseModel):
    event_id: str


class _Context(BaseModel):
    start: str
    state: list[Event]


class _Unredacted(BaseModel):
    event: Event


class _Cursor(BaseModel):
    token: str | None = None  # None is the room's beginning
    is_public: bool = False  # at that point of its history
    through: float = 0  # the time of the last event read
    caught_up: float = 0  # whatever is unread arrived after this, whichever time it claims


class Place(BaseModel):
    head: str | None = None
    reports_through: float = 0
    rooms: dict[str, _Cursor] = {}


class Matrix:
    kind, place_type = "matrix", Place

    def __init__(
        self,
        url: str,
        environment: Mapping[str, str],
        per_minute: int,
        named_rooms: Sequence[str] = (),
        bots: Collection[str] = (),
    ) -> None:
        if not (token := secret(environment, "MATRIX_ACCESS_TOKEN")):
            raise FopuError("Set MATRIX_ACCESS_TOKEN to the access token of a server admin.")
        if odd := [name for name in named_rooms if name[:1] not in ("#", "!")]:
            raise FopuError(f"--room takes '#alias:server' or '!id'; not {odd[0]!r}.")
        headers = {"Authorization": f"Bearer {token}"}
        self.remote = Remote("Synapse", address(url, "The server's URL"), headers, per_minute)
        self._named, self._accounts = named_rooms, Accounts("", bots)
        self._mode = Mode.WATCH
        self._rooms: list[Room] = []
        self._weak: list[Room] = []  # where the account cannot redact
        self._erased: set[str] = set()
        self._rooms_expire = self._erased_expire = 0.0

    def check(self, mode: Mode) -> list[str]:
        try:
            own = self.remote.get(_Whoami, f"{CLIENT}/account/whoami").user_id
            self.remote.get(Reports, f"{ADMIN}/event_reports", limit=0)
        except RefusedError as refusal:
            if refusal.status == 401:
                return ["Synapse does not know MATRIX_ACCESS_TOKEN."]
            if refusal.status in (403, 404):
                return [
                    "Reports cannot be read. MATRIX_ACCESS_TOKEN must be a server admin's, and the "
                    "URL must reach Synapse's /_synapse/admin, which proxies often leave out."
                ]
            raise
        self._accounts, self._mode = Accounts(own, self._accounts.bots), mode
        missing = self._find_rooms()
        if not (self._rooms or missing):
            missing.append("The server has no public, unencrypted room. Name one with --room.")
        if mode in (Mode.VERDICTS, Mode.REMOVE):
            missing += [
                f"{own} cannot redact in {room.label}: make it a moderator." for room in self._weak
            ]
        return missing

    def read(self, place: Place, since: float, memory: Memory) -> Iterator[Page]:
        if time.monotonic() >= self._rooms_expire:
            for problem in self._find_rooms():
                logger.warning("%s", problem)
        if time.monotonic() >= self._erased_expire:
            erased = set(rooms.erased_users(self.remote))
            yield Page([], erased_authors=sorted(erased - self._erased))
            self._erased, self._erased_expire = erased, time.monotonic() + ROOM_LIST_SECONDS
        # The end is fixed first, so that a report is read no later than what came after it.
        began = time.time()
        place.head = head = self._head(place.head)
        for room in self._rooms:
            if room.room_id not in place.rooms:
                place.rooms[room.room_id] = self._first_cursor(room, since, head)
                place.reports_through = 0
        yield from self._read_reports(place, since)

        # The room that is furthest behind goes next, so history arrives roughly in order.
        followed = {room.room_id: room for room in self._rooms}
        cursors = {name: place.rooms[name] for name in followed}
        behind = {name: cursor for name, cursor in cursors.items() if cursor.token != head}
        while behind:
            name = min(behind, key=lambda name: behind[name].through)
            facts = self._next_events(followed[name], behind[name], head, memory)
            if behind[name].token == head:
                del behind[name]
            yield Page(facts, min((cursor.through for cursor in behind.values()), default=None))
        for cursor in cursors.values():
            cursor.caught_up = began
        yield Page([])

    def act(self, action: Action) -> bool:
        if action.remove:
            try:
                acting.redact(self.remote, action.post, action.why)
            except RefusedError as refusal:
                logger.warning("%s is reported instead of removed. %s", action.post, refusal)
            else:
                return True
        acting.report(self.remote, action.post, action.why)
        return False

    def powers(self) -> list[Power]:
        return [acting.power(room.room_id, room not in self._weak) for room in self._rooms]

    def carry_out(self, post: str, deed: Deed, memory: Memory) -> str:
        return acting.carry_out(self.remote, post, deed, memory)

    def _find_rooms(self) -> list[str]:
        """Choose the rooms to follow, and say what stands in the way of any that was named."""
        own, problems = self._accounts.own, []
        found = [] if self._named else list(rooms.public_rooms(self.remote, own.partition(":")[2]))
        for name in self._named:
            room = rooms.named_room(self.remote, name)
            if room is None:
                problems.append(f"The server has no room {name}.")
            elif room.encryption:
                problems.append(f"{name} is encrypted, so it cannot be read.")
            else:
                found.append(room)
        # Only a member can report. And a private room's members must be able to see who reads it.
        needed = [room for room in found if self._mode != Mode.WATCH or room.join_rules != "public"]
        for room in rooms.join(self.remote, needed):
            found.remove(room)
            problem = f"{own} cannot join {room.label}: invite it."
            if self._named:
                problems.append(problem)
            else:
                # Only a warning: any user can make such a room, and must not be able to stop us.
                logger.warning("%s", problem)
        if self._mode != Mode.WATCH:
            self._weak = [it for it in found if not rooms.may_redact(self.remote, it.room_id, own)]
        self._rooms, self._rooms_expire = found, time.monotonic() + ROOM_LIST_SECONDS
        return problems

    def _head(self, last: str | None) -> str:
        """A token for this moment, from a sync that asks for no events."""
        # Synapse would answer a request that it has seen before from its cache, for two minutes.
        nothing = {"types": [f"fopu.{uuid.uuid4()}"]}
        wanted = json.dumps({"room": {"rooms": []}, "presence": nothing, "account_data": nothing})
        asked = {"since": last, "filter": wanted, "set_presence": "offline"}
        return self.remote.get(_Sync, f"{CLIENT}/sync", **asked).next_batch

    def _first_cursor(self, room: Room, since: float, head: str) -> _Cursor:
        if not since:
            return _Cursor()
        path = ADMIN + room.path
        first = self.remote.find(
            _Nearest, f"{path}/timestamp_to_event", ts=int(since * 1000), dir="f"
        )
        if first is None:
            return _Cursor(token=head, is_public=room.join_rules == "public")
        event = quote(first.event_id, safe="")
        context = self.remote.get(_Context, f"{path}/context/{event}", limit=0, filter=_WANTED)
        is_public = any(event.opens_room for event in context.state)
        return _Cursor(token=context.start, is_public=is_public, through=since)

    def _read_reports(self, place: Place, since: float) -> Iterator[Page]:
        """From the newest back, by time: Synapse can give a deleted report's id to a new one."""
        followed = {room.room_id for room in self._rooms}
        floor, newest, offset = max(since, place.reports_through - MINUTE), 0.0, 0
        while True:
            page = self.remote.get(
                Reports, f"{ADMIN}/event_reports", dir="b", limit=_PAGE, **{"from": offset}
            )
            fresh = [each for each in page.event_reports if each.received_ts / 1000 >= floor]
            newest = max([newest, *(each.received_ts / 1000 for each in fresh)])
            yield Page(
                [self._accounts.reported(each) for each in fresh if each.room_id in followed]
            )
            if page.next_token is None or len(fresh) < len(page.event_reports):
                break
            offset += _PAGE * 9 // 10  # pages overlap, since a deletion shifts them
        place.reports_through = max(place.reports_through, newest)

    def _next_events(
        self, followed: Room, cursor: _Cursor, head: str, memory: Memory
    ) -> list[Fact]:
        room, bounds = followed.room_id, {"from": cursor.token, "to": head}
        path = f"{ADMIN}{followed.path}/messages"
        page = self.remote.get(_Messages, path, dir="f", limit=_PAGE, filter=_WANTED, **bounds)
        # Only a page with no `end` is the last. Its token orders events by depth, and would pass
        # over one that comes late from another server, so the head takes over then.
        cursor.token = page.end if page.end not in (None, cursor.token) else head

        def may_redact(redaction: Event) -> bool:
            return rooms.may_redact(self.remote, room, redaction.sender, redaction.event_id)

        times = cursor.caught_up, time.time()
        timeline = Timeline(room, self._accounts, *times, followed.label, may_redact)
        facts: list[Fact] = []
        for event in page.chunk:
            cursor.through = timeline.time_of(event)
            if event.unsigned.soft_failed or (
                event.type == MESSAGE and event.sender in self._erased
            ):
                continue
            if event.sets_join_rule:
                cursor.is_public = event.opens_room
            elif event.type == MESSAGE and (cursor.is_public or self._named):
                facts += timeline.message(self._with_text(event))
            elif event.target and (author := _author(post_id(room, event.target), memory)):
                facts += timeline.redaction(event, post_id(room, event.target), author)
        return facts

    def _with_text(self, event: Event) -> Event:
        """Synapse keeps what was redacted for a week. What an author took back is left alone."""
        if event.redacted_by_another:
            path = f"{ADMIN}/fetch_event/{quote(event.event_id, safe='')}"
            if kept := self.remote.find(_Unredacted, path):
                return event.model_copy(update={"content": kept.event.content})
        return event


def _author(post: str, memory: Memory) -> str | None:
    record = memory.record(post)
    if record and record.edit_of:
        record = memory.record(record.edit_of)
    return record.author if record else None
