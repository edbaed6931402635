"""Page through Synapse's reports and its rooms' timelines."""

import json
import logging
import time
import uuid
from collections.abc import Collection, Iterator, Mapping, Sequence
from itertools import takewhile

from pydantic import BaseModel

from fopu._base.errors import FopuError
from fopu._service.connectors.ledger import Ledger
from fopu._service.connectors.matrix.acting import Moderation
from fopu._service.connectors.matrix.payloads import ADMIN, CLIENT, PAGE, list_reports, listed
from fopu._service.connectors.matrix.rooms import Rooms
from fopu._service.connectors.matrix.timeline import Cursor, Timeline
from fopu._service.connectors.platform import Actor, Mode
from fopu._service.connectors.remote import DeniedError, MissingError, Remote, address, secret
from fopu._service.settings import MINUTE

logger = logging.getLogger("fopu")

LISTS_SECONDS = 5 * MINUTE  # between looks at the lists of rooms and of erased accounts


class _Account(BaseModel):
    name: str
    deactivated: bool
    erased: bool = False


class Place(BaseModel):
    head: str | None = None
    reports_through: float = 0
    rooms: dict[str, Cursor] = {}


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
        self._rooms = Rooms(self.remote, named_rooms, bots)
        self.actor: Actor = Moderation(self.remote, self._rooms)
        self._lists_expire = 0.0

    def check(self, mode: Mode) -> list[str]:
        rooms = self._rooms
        try:
            rooms.account = self.remote.get(str, f"{CLIENT}/account/whoami", "user_id")
        except DeniedError:
            return ["Synapse does not know MATRIX_ACCESS_TOKEN."]
        try:
            self.remote.get(int, f"{ADMIN}/event_reports", "total", limit=0)
        except (DeniedError, MissingError):
            return [
                "Reports cannot be read. MATRIX_ACCESS_TOKEN must be a server admin's, and the "
                "URL must reach Synapse's /_synapse/admin, which proxies often leave out."
            ]
        rooms.acting = mode != Mode.WATCH
        missing = rooms.find()
        if not (rooms.followed or missing):
            missing.append("The server has no public, unencrypted room. Name one with --room.")
        for room in rooms.weak if mode in (Mode.VERDICTS, Mode.REMOVE) else ():
            missing.append(f"{rooms.account} cannot redact in {room.label}: make it a moderator.")
        return missing

    def read(self, place: Place, since: float, ledger: Ledger) -> Iterator[float | None]:
        if time.monotonic() >= self._lists_expire:
            for problem in self._rooms.find() if self._lists_expire else ():
                logger.warning("%s", problem)
            erased = self._erased_accounts()
            ledger.erased_authors = erased - self._rooms.erased
            yield None
            self._rooms.erased, self._lists_expire = erased, time.monotonic() + LISTS_SECONDS
        # The end is fixed first, so that a report is read no later than what came after it.
        began = time.time()
        place.head = head = self._head(place.head)
        timelines = []
        for name, room in self._rooms.followed.items():
            if name not in place.rooms:
                place.rooms[name] = Cursor.first(self.remote, room, since, head)
                place.reports_through = 0
            timelines.append(Timeline(self._rooms, room, place.rooms[name], ledger))
        yield from self._read_reports(place, since, ledger)

        # The room that is furthest behind goes next, so history arrives roughly in order.
        while behind := [each for each in timelines if each.cursor.token != head]:
            timeline = min(behind, key=lambda each: each.cursor.through)
            timeline.read_page(head)
            yield min(each.cursor.through for each in behind)
        for timeline in timelines:
            timeline.cursor.caught_up = began
        yield None

    def _erased_accounts(self) -> set[str]:
        """Those who asked that their messages be forgotten. An admin is still shown them."""
        order = {"deactivated": "true", "order_by": "deactivated", "dir": "b"}
        users = listed(self.remote, list[_Account], "/_synapse/admin/v2/users", "users", **order)
        return {it.name for it in takewhile(lambda user: user.deactivated, users) if it.erased}

    def _head(self, last: str | None) -> str:
        """A token for this moment, from a sync that asks for no events."""
        # Synapse would answer a request that it has seen before from its cache, for two minutes.
        nothing = {"types": [f"fopu.{uuid.uuid4()}"]}
        wanted = json.dumps({"room": {"rooms": []}, "presence": nothing, "account_data": nothing})
        asked = {"since": last, "filter": wanted, "set_presence": "offline"}
        return self.remote.get(str, f"{CLIENT}/sync", "next_batch", **asked)

    def _read_reports(self, place: Place, since: float, ledger: Ledger) -> Iterator[None]:
        """From the newest back, by time: Synapse can give a deleted report's id to a new one."""
        floor, newest = max(since, place.reports_through - MINUTE), place.reports_through
        for report in list_reports(self.remote, dir="b"):
            if (at := report.received_ts / 1000) < floor:
                break
            newest = max(newest, at)
            if report.room_id not in self._rooms.followed:
                continue
            if report.user_id == self._rooms.account:
                ledger[report.post].flag_seen = True
            else:
                ledger.reported(report.post, at, self._rooms.person(report.user_id), report.kind)
            if len(ledger.records) >= PAGE:
                yield None
        place.reports_through = newest
        yield None
