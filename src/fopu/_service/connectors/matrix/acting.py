"""Report and redact messages, and close the reports on them."""

import hashlib
import logging
from dataclasses import dataclass

from fopu._service.connectors.ledger import Ledger
from fopu._service.connectors.matrix.payloads import (
    ADMIN,
    CLIENT,
    Event,
    in_room,
    list_reports,
    listed,
)
from fopu._service.connectors.matrix.rooms import Rooms
from fopu._service.connectors.memory import Action
from fopu._service.connectors.remote import RefusedError, Remote
from fopu._service.deeds import Deed, Power

logger = logging.getLogger("fopu")


@dataclass(frozen=True)
class Moderation:
    remote: Remote
    rooms: Rooms

    def powers(self) -> list[Power]:
        return [
            Power(
                prefix=f"{name}/",
                uphold=None if room in self.rooms.weak else "The message is removed from the room.",
                dismiss="Its reports on the server are closed.",
            )
            for name, room in self.rooms.followed.items()
        ]

    def act(self, action: Action) -> bool:
        room, event = _parts(action.post)
        if action.remove:
            try:
                self._redact(room, event, action.why)
                return True
            except RefusedError as refusal:
                logger.warning("%s is reported instead of removed. %s", action.post, refusal)
        path = CLIENT + in_room(room, "report", event)
        self.remote.call_once("POST", path, json={"reason": action.why})
        return False

    def carry_out(self, post: str, deed: Deed, ledger: Ledger) -> str:
        if deed == "withdraw":
            raise RefusedError("Matrix cannot bring a message back.")
        (room, event), record, said = _parts(post), ledger[post], []
        if deed == "uphold":
            self._redact_with_edits(room, event)
            said.append("It was removed from the room.")
        on_author = list_reports(self.remote, room_id=room, event_sender_user_id=record.author)
        if reports := {report.id for report in on_author if ledger[report.post] is record}:
            for number in reports:
                self.remote.call_once("DELETE", f"{ADMIN}/event_reports/{number}")
            said.append("Its reports were closed.")
        return " ".join(said) or "It has no open report."

    def _redact_with_edits(self, room: str, event: str) -> None:
        """Each edit is an event that holds a text. They cannot be listed once the post is gone."""
        message = self.remote.get(Event, CLIENT + in_room(room, "event", event))
        path = "/_matrix/client/v1" + in_room(room, "relations", event, "m.replace")
        edits = [] if message.redaction else list(listed(self.remote, list[Event], path, "chunk"))
        for each in [*edits, message]:
            if each.sender == message.sender and not each.redaction:
                self._redact(room, each.event_id, "A moderator ruled that it breaks the rules.")

    def _redact(self, room: str, event: str, why: str) -> None:
        transaction = hashlib.sha256(f"{room}/{event}".encode()).hexdigest()
        path = CLIENT + in_room(room, "redact", event, transaction)
        self.remote.call_once("PUT", path, json={"reason": why})


def _parts(post: str) -> tuple[str, str]:
    room, _, rest = post.partition("/$")
    return room, f"${rest}"
