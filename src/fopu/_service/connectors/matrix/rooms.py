"""Which rooms are followed. An admin's token could read them all, private ones too."""

from collections.abc import Iterator, Sequence
from urllib.parse import quote

from pydantic import BaseModel

from fopu._service.connectors.remote import Ignored, RefusedError, Remote

CLIENT, ADMIN = "/_matrix/client/v3", "/_synapse/admin/v1"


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
    users: dict[str, int] = {}
    users_default: int = 0
    redact: int = 50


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


def may_redact(remote: Remote, room: Room, user: str) -> bool:
    powers = remote.find(_Powers, f"{CLIENT}{room.path}/state/m.room.power_levels") or _Powers()
    # From room version 12 on, the creator is above all levels and is not listed.
    default = powers.redact if user == room.creator else powers.users_default
    return powers.users.get(user, default) >= powers.redact
