"""Which rooms are followed, and whose word counts there. An admin's token could read them all."""

import json
import logging
from collections.abc import Collection, Iterator, Sequence
from urllib.parse import quote

from pydantic import BaseModel, ValidationError

from fopu._service.connectors.matrix.payloads import ADMIN, CLIENT, Event, in_room, listed
from fopu._service.connectors.remote import RefusedError, Remote

logger = logging.getLogger("fopu")

_CREATE, _POWER_LEVELS = "m.room.create", "m.room.power_levels"


class Room(BaseModel):
    room_id: str
    canonical_alias: str | None = None
    creator: str | None = None
    encryption: str | None = None
    join_rules: str | None = None
    room_type: str | None = None

    @property
    def label(self) -> str:
        return self.canonical_alias or self.room_id


class _Powers(BaseModel):
    users: dict[str, float] = {}
    users_default: float = 0
    redact: float = 50


class Rooms:
    def __init__(self, remote: Remote, named: Sequence[str], bots: Collection[str]) -> None:
        self.remote, self.named, self._bots = remote, named, bots
        self.account, self.acting = "", False  # the connector's own, and whether it is to act
        self.followed: dict[str, Room] = {}
        self.weak: list[Room] = []  # where the account cannot redact
        self.erased: set[str] = set()  # accounts whose messages are to be forgotten

    def person(self, user: str) -> str | None:
        return None if user == self.account or user in self._bots else user

    def find(self) -> list[str]:
        """Choose the rooms to follow, and say what stands in the way of any that was named."""
        found, problems = {} if self.named else {it.room_id: it for it in self._public()}, []
        for name in self.named:
            if (room := self._named(name)) is None:
                problems.append(f"The server has no room {name}.")
            elif room.encryption:
                problems.append(f"{name} is encrypted, so it cannot be read.")
            else:
                found[room.room_id] = room
        joined = self.remote.get(set[str], f"{CLIENT}/joined_rooms", "joined_rooms")
        for name, room in list(found.items()):
            try:
                # Only a member can report. And a private room's members must see who reads it.
                if name not in joined and (self.acting or room.join_rules != "public"):
                    self.remote.call("POST", CLIENT + in_room(name, "join"), json={})
            except RefusedError:
                del found[name]
                # Any user can make such a room, so only one that was named may stop us.
                tell = problems.append if self.named else logger.warning
                tell(f"{self.account} cannot join {room.label}: invite it.")
        if self.acting:
            self.weak = [it for it in found.values() if not self.may_redact(it, self.account)]
        self.followed = found
        return problems

    def may_redact(self, room: Room, user: str, at_event: str | None = None) -> bool:
        """Whether the user may redact others' messages: now, or when that event was sent."""
        kinds, find = [_CREATE, _POWER_LEVELS], self.remote.find
        if at_event:
            path = ADMIN + in_room(room.room_id, "context", at_event)
            found = [find(list[Event], path, "state", limit=0, filter=json.dumps({"types": kinds}))]
        else:
            path = ADMIN + in_room(room.room_id, "state")
            found = [find(list[Event], path, "state", type=kind) for kind in kinds]
        state = {it.type: it for events in found for it in events or () if it.state_key == ""}
        if (create := state.get(_CREATE)) is None:
            return False
        if _POWER_LEVELS not in state:
            return user == create.sender
        # From room version 12 on, creators are above all levels and are not listed. Before that,
        # no server checks what `additional_creators` holds.
        version = str(create.content.get("room_version", ""))
        ranks_creators = version.isdecimal() and int(version) >= 12
        others = create.content.get("additional_creators") or ()
        if ranks_creators and user in [create.sender, *others]:
            return True
        try:
            powers = _Powers.model_validate(state[_POWER_LEVELS].content)
        except ValidationError:
            return False
        return powers.users.get(user, powers.users_default) >= powers.redact

    def _public(self) -> Iterator[Room]:
        """Those made on this server. Another server's rooms are mostly reported to that server."""
        for room in listed(self.remote, list[Room], f"{ADMIN}/rooms", "rooms"):
            is_local = (room.creator or "").partition(":")[2] == self.account.partition(":")[2]
            if is_local and room.join_rules == "public" and not (room.encryption or room.room_type):
                yield room

    def _named(self, name: str) -> Room | None:
        directory = f"{CLIENT}/directory/room/{quote(name, safe='')}"
        room = self.remote.find(str, directory, "room_id") if name.startswith("#") else name
        return self.remote.find(Room, ADMIN + in_room(room)) if room else None
