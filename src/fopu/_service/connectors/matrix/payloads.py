"""Matrix's events, and Synapse's reports and lists.

Senders write an event's `content` and its time, so neither is taken on trust.
"""

import math
import re
from collections.abc import Iterator
from typing import Any
from urllib.parse import quote

from pydantic import AliasPath, BaseModel, Field

from fopu._service.connectors.remote import Remote, Shape

CLIENT, ADMIN = "/_matrix/client/v3", "/_synapse/admin/v1"
JOIN_RULES = "m.room.join_rules"
PAGE = 200
_SOFT_FAILED = AliasPath("unsigned", "io.element.synapse.soft_failed")
# A reason is free text, which may say anything about anyone. Only its kind leaves the server.
_REASONS = {
    "threat": r"threat|violen",
    "hate": r"hate|racis|sexis|homophob|transphob|slur",
    "harassment": r"harass|bully|insult|abus|toxic",
    "illegal": r"illegal",
    "spam": r"spam|scam|phish",
    "off_topic": r"off.?topic",
}


class Event(BaseModel):
    type: str
    event_id: str = ""
    sender: str
    origin_server_ts: int
    content: dict[str, Any] = {}
    state_key: Any = None
    redacts: Any = None
    redaction: "Event | None" = Field(
        None, validation_alias=AliasPath("unsigned", "redacted_because")
    )
    # Refused by the room's current state, so that no client was shown it.
    soft_failed: bool = Field(False, validation_alias=_SOFT_FAILED)

    @property
    def sets_join_rule(self) -> bool:
        return self.type == JOIN_RULES and self.state_key == ""

    @property
    def opens_room(self) -> bool:
        return self.sets_join_rule and self.content.get("join_rule") == "public"


class Report(BaseModel):
    id: int
    received_ts: int
    room_id: str
    event_id: str
    user_id: str
    reason: str | None = None

    @property
    def kind(self) -> str | None:
        said = (self.reason or "").lower()
        return next((name for name, words in _REASONS.items() if re.search(words, said)), None)

    @property
    def post(self) -> str:
        return post_id(self.room_id, self.event_id)


def post_id(room: str, event: str) -> str:
    """After `https://matrix.to/#/`, it is a link to the message."""
    return f"{room}/{event}"


def in_room(room: str, *steps: str) -> str:
    """A path below either API's root."""
    return "/".join(["/rooms", *(quote(step, safe="") for step in (room, *steps))])


def listed(
    remote: Remote, shape: type[list[Shape]], path: str, key: str, **query: Any
) -> Iterator[Shape]:
    """A list's items, read a page at a time. Some come twice."""
    while True:
        page = remote.call("GET", path, params={"limit": PAGE, **query})
        yield from page.read(shape, key)
        if (start := page.body.get("next_batch") or page.body.get("next_token")) is None:
            return
        # Pages by offset overlap, since a deletion shifts them.
        query["from"] = start - math.ceil(PAGE / 10) if isinstance(start, int) else start


def list_reports(remote: Remote, **query: Any) -> Iterator[Report]:
    return listed(remote, list[Report], f"{ADMIN}/event_reports", "event_reports", **query)
