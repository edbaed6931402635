"""Matrix's events and Synapse's reports, and the facts that they state.

Senders write an event's `content` and its time, so neither is taken on trust.
"""

import re
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass
from typing import Any

from pydantic import BaseModel, Field

from fopu._service.connectors.facts import (
    Context,
    Edited,
    Erased,
    Fact,
    Flagged,
    Judged,
    Posted,
    Removed,
    Reported,
)

MESSAGE, REDACTION, JOIN_RULES = "m.room.message", "m.room.redaction", "m.room.join_rules"
_WORDS = ("m.text", "m.emote", "m.notice")
# A reason is free text, which may say anything about anyone. Only its kind leaves the server.
_REASONS = {
    "threat": r"threat|violen",
    "hate": r"hate|racis|sexis|homophob|transphob|slur",
    "harassment": r"harass|bully|insult|abus|toxic",
    "illegal": r"illegal",
    "spam": r"spam|scam|phish",
    "off_topic": r"off.?topic",
}


class _Unsigned(BaseModel):
    redacted_because: "Event | None" = None
    # Refused by the room's current state, so that no client was shown it.
    soft_failed: bool = Field(default=False, alias="io.element.synapse.soft_failed")


class Event(BaseModel):
    type: str
    event_id: str = ""
    sender: str
    origin_server_ts: int
    content: dict[str, Any] = {}
    state_key: Any = None
    redacts: Any = None
    unsigned: _Unsigned = _Unsigned.model_construct()

    @property
    def sets_join_rule(self) -> bool:
        return self.type == JOIN_RULES and self.state_key == ""

    @property
    def opens_room(self) -> bool:
        return self.sets_join_rule and self.content.get("join_rule") == "public"

    @property
    def redacted_by_another(self) -> bool:
        redaction = self.unsigned.redacted_because
        return redaction is not None and redaction.sender != self.sender

    @property
    def target(self) -> str | None:
        """What a redaction removes."""
        target = self.redacts or self.content.get("redacts")
        return _printable(target) if self.type == REDACTION else None


class Report(BaseModel):
    id: int
    received_ts: int
    room_id: str
    event_id: str
    user_id: str
    reason: str | None = None


class Reports(BaseModel):
    event_reports: list[Report]
    next_token: int | None = None


def post_id(room: str, event: str) -> str:
    """After `https://matrix.to/#/`, it is a link to the message."""
    return f"{room}/{event}"


@dataclass(frozen=True)
class Accounts:
    own: str
    bots: Collection[str] = ()

    def person(self, user: str) -> str | None:
        return None if user == self.own or user in self.bots else user

    def reported(self, report: Report) -> Fact:
        post = post_id(report.room_id, report.event_id)
        if report.user_id == self.own:
            return Flagged(post)
        said = (report.reason or "").lower()
        reason = next((name for name, words in _REASONS.items() if re.search(words, said)), None)
        return Reported(post, report.received_ts / 1000, self.person(report.user_id), reason)


@dataclass(frozen=True)
class Timeline:
    """A part of one room's timeline, which arrived between two times."""

    room: str
    accounts: Accounts
    earliest: float
    latest: float
    label: str = ""
    may_redact: Callable[[Event], bool] = lambda redaction: True  # its sender, when it was sent

    def message(self, event: Event) -> Iterator[Fact]:
        if not self.accounts.person(event.sender):
            return
        post, at = post_id(self.room, event.event_id), self.time_of(event)
        redaction = event.unsigned.redacted_because
        if redaction is None or event.redacted_by_another:
            match event.content:
                case {
                    "m.relates_to": {"rel_type": "m.replace", "event_id": target},
                    "m.new_content": dict(content),
                } if _printable(target):
                    if text := _text(content):
                        yield Edited(post_id(self.room, target), at, text, event.sender, post)
                case content:
                    yield Posted(post, at, _text(content), event.sender, self._context(event))
        if redaction:
            yield from self.redaction(redaction, post, event.sender)

    def redaction(self, event: Event, post: str, author: str) -> Iterator[Fact]:
        if event.sender == author:
            yield Erased(post)
            return
        if not self.may_redact(event):
            return
        at = min(max(event.origin_server_ts / 1000, 0), self.latest)
        yield Removed(post, at)
        if moderator := self.accounts.person(event.sender):
            yield Judged(post, at, True, moderator)

    def time_of(self, event: Event) -> float:
        return min(max(event.origin_server_ts / 1000, self.earliest), self.latest)

    def _context(self, event: Event) -> Context:
        thread, parent = self.label or self.room, None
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
        return Context(
            author=event.sender,
            thread=thread,
            parent=parent and post_id(self.room, parent),
            url=f"https://matrix.to/#/{post_id(self.room, event.event_id)}",
        )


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
