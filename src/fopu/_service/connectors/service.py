"""The service, as a connector calls it."""

import hashlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Any, TypeVar

from pydantic import BaseModel

from fopu._service.connectors.record import Event
from fopu._service.connectors.remote import (
    Ignored,
    RefusedError,
    Remote,
    RemoteError,
    address,
    secret,
)
from fopu._service.deeds import Deed
from fopu._service.events import mend
from fopu._service.settings import MAX_BATCH, MAX_BODY_BYTES, MAX_TEXT_CHARACTERS

_Item = TypeVar("_Item")

LONGEST_NAME = 256
_MOST_BYTES_A_CHARACTER = 6  # as a JSON escape
_CAUSES = {
    "verdict": "it repeats a post that a moderator ruled against",
    "review_term": "it has a term that is listed for review",
}


class _ReasonScore(BaseModel):
    score: float


class Assessed(BaseModel):
    score: float
    model_score: float
    outcome: str
    cause: str
    detail: str | None
    reasons: dict[str, _ReasonScore]

    @property
    def is_removable(self) -> bool:
        """A copy of a removed post may be harmless: moderators remove all of a spammer's posts."""
        return self.outcome == "hide" and (self.cause != "verdict" or self.model_score > 0.5)

    @property
    def why(self) -> str:
        """For the platform's moderators. It never quotes the post."""
        if self.cause in _CAUSES:
            return f"fopu: {_CAUSES[self.cause]}."
        if deciding := self.reasons.get(self.detail or ""):
            return f"fopu: it may be reported as {self.detail} (score {deciding.score:.2f})."
        return f"fopu: it may break the rules (score {self.score:.2f})."


class _Scores(BaseModel):
    results: list[Assessed]


class Order(BaseModel):
    key: int
    post: str
    deed: Deed


class _Handed(BaseModel):
    order: Order | None


class Service:
    def __init__(self, url: str, environment: Mapping[str, str]) -> None:
        self.remote = Remote("The fopu service", address(url, "--service"), {})
        self._events_key = _authorization(environment, "FOPU_EVENTS_KEY")
        self._score_key = _authorization(environment, "FOPU_SCORE_KEY")

    def check(self, acting: bool) -> list[str]:
        missing = []
        if not _allowed(lambda: self._send([])):
            missing.append("The service takes no events: set FOPU_API_KEY or FOPU_EVENTS_KEY.")
        if acting and not _allowed(lambda: self.assess(["A test."])):
            missing.append("The service gives no scores: set FOPU_API_KEY or FOPU_SCORE_KEY.")
        return missing

    def send(self, events: Sequence[Event]) -> None:
        for batch in _batches(
            list(map(_fitted, events)),
            lambda event: len(event.get("text", "")) + len(event.get("url") or ""),
        ):
            self._send(batch)

    def assess(self, texts: Sequence[str]) -> list[Assessed]:
        found = []
        for batch in _batches(list(map(_text, texts)), len):
            request = {"json": {"texts": batch}, "headers": self._score_key}
            found += self.remote.call(_Scores, "POST", "/v1/score", **request).results
        return found

    def take_order(self, connector: str) -> Order | None:
        request = {"json": {"name": connector}, "headers": self._events_key}
        return self.remote.call(_Handed, "POST", "/v1/orders/take", **request).order

    def settle(self, order: Order, done: bool, note: str) -> None:
        result = {"key": order.key, "done": done, "note": note[:LONGEST_NAME]}
        self.remote.call(
            Ignored, "POST", "/v1/orders/settle", json=result, headers=self._events_key
        )

    def report_health(self, health: Mapping[str, Any]) -> None:
        request = {"json": health, "headers": self._events_key}
        with suppress(RemoteError):  # the console then shows that the connector is silent
            self.remote.call_once(Ignored, "POST", "/v1/heartbeats", **request)

    def _send(self, batch: Sequence[Event]) -> None:
        self.remote.call(Ignored, "POST", "/v1/events", json=batch, headers=self._events_key)


def _authorization(environment: Mapping[str, str], variable: str) -> dict[str, str]:
    key = secret(environment, variable) or secret(environment, "FOPU_API_KEY")
    return {"Authorization": f"Bearer {key}"} if key else {}


def _allowed(request: Callable[[], object]) -> bool:
    try:
        request()
    except RefusedError as refusal:
        if refusal.status in (401, 403):
            return False
        raise
    return True


def _fitted(event: Event) -> Event:
    """Within the service's limits. One event that it refused would hold up all that follow."""
    names = {
        key: _name(event[key])
        for key in ("id", "reporter", "reason", "moderator", "author", "thread", "parent")
        if event.get(key)
    }
    if "url" in event and not (event["url"] or "").isprintable():
        names["url"] = ""
    return event | names | ({"text": _text(event["text"])} if "text" in event else {})


def _name(name: str) -> str:
    if len(name) <= LONGEST_NAME and name.isprintable():
        return name
    return hashlib.sha256(name.encode(errors="replace")).hexdigest()


def _text(text: str) -> str:
    return str(mend(text[:MAX_TEXT_CHARACTERS]))


def _batches(items: Sequence[_Item], length: Callable[[_Item], int]) -> Iterator[list[_Item]]:
    batch: list[_Item] = []
    size = 0
    for item in items:
        cost = _MOST_BYTES_A_CHARACTER * (length(item) + 4 * LONGEST_NAME)
        if len(batch) == MAX_BATCH or size + cost > MAX_BODY_BYTES:
            yield batch
            batch, size = [], 0
        batch.append(item)
        size += cost
    if batch:
        yield batch
