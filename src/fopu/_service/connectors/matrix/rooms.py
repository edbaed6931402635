"""Which rooms are followed, and whose word counts there. An admin's token could read them all."""

import json
from collections.abc import Iterator, Sequence
from urllib.parse import quote

from pydantic import BaseModel, ValidationError

from fopu._service.connectors.matrix.mapping import Event
from fopu._service.connectors.remote import Ignored, RefusedError, Remote

CLIENT, ADMIN = "/_matrix/client/v3", "/_synapse/admin/v1"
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

    @property
    def path(self) -> str:
        return room_path(self.room_id)


class _Listing(BaseModel):
    rooms: list[Room]
    next_batch: int | None = None


class _Alias(BaseModel):
    room_id: str


class _Joined(BaseModel):
    joined_rooms: list[str]


class _Powers(BaseModel):
    users: dict[str, float] = {}
    users_default: float = 0
    redact: float = 50


class _State(BaseModel):
    state: list[Event]


class _Account(BaseModel):
    name: str
    deactivated: bool
    erased: bool = False


class _Accounts(BaseModel):
    users: list[_Account]
    next_token: str | None = None


def room_path(room: str) -> str:
    return f"/rooms/{quote(room, safe='')}"


def public_rooms(remote: Remote, server: str) -> Iterator[Room]:
    """Those made on this server. Another server's rooms are mostly reported to that server."""
    offset: int | None = 0
    while offset is not None:
        listing = remote.get(_Listing, f"{ADMIN}/rooms", limit=500, **{"from": offset})
        offset = listing.next_batch
        for room in listing.rooms:
            is_local = (room.creator or "").partition(":")[2] == server
            if is_local and room.join_rules == "public" and not (room.encryption or room.room_type):
                yield room


def named_room(remote: Remote, name: str) -> Room | None:
    if name.startswith("#"):
        alias = remote.find(_Alias, f"{CLIENT}/directory/room/{quote(name, safe='')}")
        if alias is None:
            return None
        name = alias.room_id
    return remote.find(Room, ADMIN + room_path(name))


def join(remote: Remote, rooms: Sequence[Room]) -> list[Room]:
    """Gives those that will not have us."""
    joined, closed = set(remote.get(_Joined, f"{CLIENT}/joined_rooms").joined_rooms), []
    for room in rooms:
        if room.room_id not in joined:
            try:
                remote.call(Ignored, "POST", f"{CLIENT}{room.path}/join", json={})
            except RefusedError:
                closed.append(room)
    return closed


def erased_users(remote: Remote) -> Iterator[str]:
    """Those who asked that their messages be forgotten. An admin is still shown them."""
    asked = {"deactivated": "true", "order_by": "deactivated", "dir": "b", "limit": 500}
    offset: str | None = "0"
    while offset is not None:
        page = remote.get(_Accounts, "/_synapse/admin/v2/users", **asked, **{"from": offset})
        yield from (user.name for user in page.users if user.erased)
        offset = page.next_token if all(user.deactivated for user in page.users) else None


def may_redact(remote: Remote, room: str, user: str, at_event: str | None = None) -> bool:
    """Whether the user may redact others' messages: now, or when that event was sent."""
    path, kinds = ADMIN + room_path(room), [_CREATE, _POWER_LEVELS]
    if at_event:
        asked = {"limit": 0, "filter": json.dumps({"types": kinds})}
        found = remote.find(_State, f"{path}/context/{quote(at_event, safe='')}", **asked)
        state = found.state if found else []
    else:
        state = [
            it for kind in kinds for it in remote.get(_State, f"{path}/state", type=kind).state
        ]
    events = {event.type: event for event in state if event.state_key == ""}
    if (create := events.get(_CREATE)) is None:
        return False
    if _POWER_LEVELS not in events:
        return user == create.sender
    # From room version 12 on, creators are above all levels and are not listed.
    version = str(create.content.get("room_version", ""))
    creators = [create.sender, *(create.content.get("additional_creators") or ())]
    if version.isdecimal() and int(version) >= 12 and user in creators:
        return True
    try:
        powers = _Powers.model_validate(events[_POWER_LEVELS].content)
    except ValidationError:
        return False
    return powers.users.get(user, powers.users_default) >= powers.redact
