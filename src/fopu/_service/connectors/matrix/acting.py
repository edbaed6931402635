"""Report and redact messages, and close the reports on them."""

import hashlib
from collections.abc import Iterator
from urllib.parse import quote

from pydantic import BaseModel

from fopu._service.connectors.matrix.mapping import Event, Reports, post_id
from fopu._service.connectors.matrix.rooms import ADMIN, CLIENT, room_path
from fopu._service.connectors.memory import Memory
from fopu._service.connectors.remote import Ignored, RefusedError, Remote
from fopu._service.deeds import Deed, Power

_PAGE = 100


class _Relations(BaseModel):
    chunk: list[Event]
    next_batch: str | None = None


def power(room: str, may_redact: bool) -> Power:
    return Power(
        prefix=post_id(room, ""),
        uphold="The message is removed from the room." if may_redact else None,
        dismiss="Its reports on the server are closed.",
    )


def report(remote: Remote, post: str, why: str) -> None:
    room, event = _parts(post)
    remote.call_once(Ignored, "POST", f"{CLIENT}{room}/report/{event}", json={"reason": why})


def redact(remote: Remote, post: str, why: str) -> None:
    room, event = _parts(post)
    transaction = hashlib.sha256(post.encode()).hexdigest()
    path = f"{CLIENT}{room}/redact/{event}/{transaction}"
    remote.call_once(Ignored, "PUT", path, json={"reason": why})


def carry_out(remote: Remote, post: str, deed: Deed, memory: Memory) -> str:
    if deed == "withdraw":
        raise RefusedError("Matrix cannot bring a message back.")
    said = []
    if deed == "uphold":
        room, event = _parts(post)
        message = remote.get(Event, f"{CLIENT}{room}/event/{event}")
        if message.unsigned.redacted_because is None:
            # Each edit is an event that holds a text. They cannot be listed once it is gone.
            for each in [*_edits(remote, post, message.sender), post]:
                redact(remote, each, "A moderator ruled that it breaks the rules.")
        said.append("It was removed from the room.")
    if reports := list(_reports_on(remote, post, memory)):
        for number in reports:
            remote.call_once(Ignored, "DELETE", f"{ADMIN}/event_reports/{number}")
        said.append("Its reports were closed.")
    return " ".join(said) or "It has no open report."


def _parts(post: str) -> tuple[str, str]:
    """The room's path and the event's id, quoted."""
    room, _, rest = post.partition("/$")
    return room_path(room), quote(f"${rest}", safe="")


def _edits(remote: Remote, post: str, author: str) -> Iterator[str]:
    (room, event), token = _parts(post), None
    while True:
        path = f"/_matrix/client/v1{room}/relations/{event}/m.replace"
        page = remote.get(_Relations, path, limit=_PAGE, **{"from": token})
        for edit in page.chunk:
            if edit.sender == author and edit.unsigned.redacted_because is None:
                yield post_id(post.partition("/$")[0], edit.event_id)
        if (token := page.next_batch) is None:
            return


def _reports_on(remote: Remote, post: str, memory: Memory) -> Iterator[int]:
    record, offset = memory.record(post), 0
    chosen = {"room_id": post.partition("/$")[0], "event_sender_user_id": record and record.author}
    while True:
        page = remote.get(Reports, f"{ADMIN}/event_reports", **chosen, **{"from": offset})
        for each in page.event_reports:
            reported = post_id(each.room_id, each.event_id)
            if post in (reported, (alias := memory.record(reported)) and alias.edit_of):
                yield each.id
        if page.next_token is None:
            return
        offset = page.next_token
