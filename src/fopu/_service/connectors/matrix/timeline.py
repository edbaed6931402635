"""What a room's messages, edits and redactions say."""

import json
import time
from dataclasses import dataclass
from typing import Any, Self
from urllib.parse import quote

from pydantic import BaseModel

from fopu._service.connectors.ledger import Ledger
from fopu._service.connectors.matrix.payloads import (
    ADMIN,
    JOIN_RULES,
    PAGE,
    Event,
    in_room,
    post_id,
)
from fopu._service.connectors.matrix.rooms import Room, Rooms
from fopu._service.connectors.remote import Remote

_MESSAGE, _REDACTION = "m.room.message", "m.room.redaction"
_WANTED = json.dumps({"types": [_MESSAGE, _REDACTION, JOIN_RULES]})
_WORDS = ("m.text", "m.emote", "m.notice")


class _Messages(BaseModel):
    chunk: list[Event]
    end: str | None = None


class _Context(BaseModel):
    start: str
    state: list[Event]


class Cursor(BaseModel):
    token: str | None = None  # None is the room's beginning
    is_public: bool = False  # at that point of its history
    through: float = 0  # the time of the last event read
    caught_up: float = 0  # whatever is unread arrived after this, whichever time it claims

    @classmethod
    def first(cls, remote: Remote, room: Room, since: float, head: str) -> Self:
        if not since:
            return cls()
        path = ADMIN + in_room(room.room_id, "timestamp_to_event")
        if not (event := remote.find(str, path, "event_id", ts=int(since * 1000), dir="f")):
            return cls(token=head, is_public=room.join_rules == "public")
        path = ADMIN + in_room(room.room_id, "context", event)
        context = remote.get(_Context, path, limit=0, filter=_WANTED)
        is_public = any(event.opens_room for event in context.state)
        return cls(token=context.start, is_public=is_public, through=since)


@dataclass(frozen=True)
class Timeline:
    rooms: Rooms
    room: Room
    cursor: Cursor
    ledger: Ledger

    def read_page(self, head: str) -> None:
        path, cursor = ADMIN + in_room(self.room.room_id, "messages"), self.cursor
        bounds: dict[str, Any] = {"from": cursor.token, "to": head, "dir": "f", "limit": PAGE}
        page = self.rooms.remote.get(_Messages, path, filter=_WANTED, **bounds)
        # Only a page with no `end` is the last. Its token orders events by depth, and would pass
        # over one that comes late from another server, so the head takes over then.
        cursor.token = page.end if page.end not in (None, cursor.token) else head
        now = time.time()
        for event in page.chunk:
            cursor.through = min(max(event.origin_server_ts / 1000, cursor.caught_up), now)
            if not event.soft_failed:
                self._note(event, cursor.through)

    def _note(self, event: Event, at: float) -> None:
        rooms, target = self.rooms, _printable(event.redacts or event.content.get("redacts"))
        is_followed = rooms.person(event.sender) and event.sender not in rooms.erased
        if event.sets_join_rule:
            self.cursor.is_public = event.opens_room
        elif event.type == _MESSAGE and is_followed and (self.cursor.is_public or rooms.named):
            self._note_message(event, at)
            if event.redaction:
                self._note_redaction(event.redaction, self._id(event.event_id), event.sender)
        elif event.type == _REDACTION and target:
            post = self._id(target)
            if author := self.ledger[post].author:
                self._note_redaction(event, post, author)

    def _note_message(self, event: Event, at: float) -> None:
        ledger, post = self.ledger, self._id(event.event_id)
        if event.redaction:
            # Synapse keeps what was redacted for a week. What an author took back is left alone.
            if event.redaction.sender == event.sender:
                return
            path = f"{ADMIN}/fetch_event/{quote(event.event_id, safe='')}"
            event.content = (self.rooms.remote.find(Event, path, "event") or event).content
        match event.content:
            case {
                "m.relates_to": {"rel_type": "m.replace", "event_id": target},
                "m.new_content": dict(content),
            } if _printable(target):
                edited, text = ledger[self._id(target)], _text(content)
                is_authors = edited.is_held and edited.author == event.sender
                if text and is_authors and ledger[post] is not edited:
                    ledger.aliased(self._id(target), post)
                    ledger.edited(post, at, text)
            case content:
                ledger.posted(post, at, _text(content), **self._context(event))
                ledger[post].author = event.sender

    def _note_redaction(self, event: Event, post: str, author: str) -> None:
        if event.sender == author:
            self.ledger[post].erased = True
        elif self.rooms.may_redact(self.room, event.sender, event.event_id):
            self.ledger[post].removed = at = min(max(event.origin_server_ts / 1000, 0), time.time())
            if moderator := self.rooms.person(event.sender):
                self.ledger.judged(post, at, True, moderator)

    def _context(self, event: Event) -> dict[str, str | None]:
        thread, parent = self.room.label, None
        relation = event.content.get("m.relates_to")
        match relation:
            case {"rel_type": "m.thread", "event_id": root} if _printable(root):
                thread, parent = f"{thread} {root}", root
        match relation:
            # In a thread, clients name the last message for the sake of those that lack threads.
            case {"is_falling_back": True}:
                pass
            case {"m.in_reply_to": {"event_id": target}}:
                parent = _printable(target)
        return {
            "author": event.sender,
            "thread": thread,
            "parent": parent and self._id(parent),
            "url": f"https://matrix.to/#/{self._id(event.event_id)}",
        }

    def _id(self, event: str) -> str:
        return post_id(self.room.room_id, event)


def _text(content: dict[str, Any]) -> str | None:
    """What most clients show. A file's `body` is its name, unless it has a caption."""
    is_caption = content.get("filename", content.get("body")) != content.get("body")
    if content.get("msgtype") not in _WORDS and not is_caption:
        return None
    match content:
        case {"format": "org.matrix.custom.html", "formatted_body": str(text)} if text:
            return text
        case {"body": str(text)}:
            return text
    return None


def _printable(name: object) -> str | None:
    return name if isinstance(name, str) and name.isprintable() else None
