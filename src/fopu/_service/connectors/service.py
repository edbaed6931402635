"""The service, as a connector calls it."""

import hashlib
import json
from collections.abc import Iterator, Mapping
from contextlib import suppress
from datetime import UTC, datetime
from typing import Any

from pydantic import BaseModel

from fopu._service.connectors.record import Event
from fopu._service.connectors.remote import DeniedError, Remote, RemoteError, address, secret
from fopu._service.deeds import Deed
from fopu._service.events import mend
from fopu._service.settings import MAX_BATCH, MAX_BODY_BYTES, MAX_TEXT_CHARACTERS

LONGEST_NAME = 256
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


class Order(BaseModel):
    key: int
    post: str
    deed: Deed


class Service:
    def __init__(self, url: str, environment: Mapping[str, str]) -> None:
        def caller(variable: str) -> Remote:
            key = secret(environment, variable) or secret(environment, "FOPU_API_KEY")
            headers = {"Authorization": f"Bearer {key}"} if key else {}
            return Remote("The fopu service", self.url, headers)

        self.url = address(url, "--service")
        self._events, self._scores = caller("FOPU_EVENTS_KEY"), caller("FOPU_SCORE_KEY")

    def close(self) -> None:
        self._events.close()
        self._scores.close()

    def check(self, acting: bool) -> Iterator[str]:
        try:
            self._events.call("POST", "/v1/events", json=[])
        except DeniedError:
            yield "The service takes no events: set FOPU_API_KEY or FOPU_EVENTS_KEY."
        try:
            self.assess(["A test."] if acting else [])
        except DeniedError:
            yield "The service gives no scores: set FOPU_API_KEY or FOPU_SCORE_KEY."

    def send(self, events: list[Event]) -> None:
        for batch in _batches(list(map(fitted, events))):
            self._events.call("POST", "/v1/events", json=batch)

    def assess(self, texts: list[str]) -> list[Assessed]:
        found = []
        for batch in _batches([_fitted("text", text) for text in texts]):
            answer = self._scores.call("POST", "/v1/score", json={"texts": batch})
            found += answer.read(list[Assessed], "results")
        return found

    def take_order(self, connector: str) -> Order | None:
        answer = self._events.call("POST", "/v1/orders/take", json={"name": connector})
        return answer.read(Order, "order") if answer.body.get("order") else None

    def settle(self, order: Order, done: bool, note: str) -> None:
        result = {"key": order.key, "done": done, "note": note[:LONGEST_NAME]}
        self._events.call("POST", "/v1/orders/settle", json=result)

    def report_health(self, **health: Any) -> None:
        with suppress(RemoteError):  # the console then shows that the connector is silent
            self._events.call_once("POST", "/v1/heartbeats", json=health)


def fitted(event: Event) -> Event:
    """Within the service's limits. One event that it refused would hold up all that follow."""
    return {name: _fitted(name, value) for name, value in event.items()}


def _fitted(field: str, value: Any) -> Any:
    if field == "at":
        return datetime.fromtimestamp(value, UTC).isoformat()
    if field in ("text", "url"):
        return mend(value[:MAX_TEXT_CHARACTERS])
    if isinstance(value, str) and not (len(value) <= LONGEST_NAME and value.isprintable()):
        return hashlib.sha256(value.encode(errors="replace")).hexdigest()
    return value


def _batches(items: list[Any]) -> Iterator[list[Any]]:
    """Halved until each fits in a request."""
    if len(items) > MAX_BATCH or len(json.dumps({"texts": items})) > MAX_BODY_BYTES:
        yield from _batches(items[: len(items) // 2])
        yield from _batches(items[len(items) // 2 :])
    elif items:
        yield items
