"""Tell a platform that has no connector of the desk's verdicts, signed as Standard Webhooks asks.

https://github.com/standard-webhooks/standard-webhooks/blob/main/spec/standard-webhooks.md
"""

import base64
import hmac
import json
import time
from collections.abc import Mapping
from contextlib import suppress
from datetime import UTC, datetime

import httpx

from fopu._base.errors import FopuError
from fopu._service.background import Job
from fopu._service.connectors.remote import cause_of, client
from fopu._service.settings import HOUR
from fopu._service.storage import Database, Row, StorageError, orders

_TIMEOUT_SECONDS = 15.0
_PAUSE_SECONDS = 1.0
_SHORTEST_SECRET = 24  # bytes
# Pauses double from the first to the longest, which makes about two days in all.
_FIRST_RETRY_SECONDS, _LONGEST_RETRY_SECONDS, _MOST_ATTEMPTS = 5.0, 4 * HOUR, 24
_TYPES = {"uphold": "post.upheld", "dismiss": "post.dismissed", "withdraw": "post.withdrawn"}


class Webhook:
    def __init__(self, url: str, environment: Mapping[str, str]) -> None:
        try:
            self._url = httpx.URL(url)
        except httpx.InvalidURL:
            self._url = httpx.URL()
        if self._url.scheme not in ("http", "https") or not self._url.host:
            raise FopuError("--webhook must look like https://host/path.")
        secret = environment.get("FOPU_WEBHOOK_SECRET", "").strip()
        try:
            self._secret = base64.b64decode(secret.removeprefix("whsec_"), validate=True)
        except ValueError:
            self._secret = b""
        if len(self._secret) < _SHORTEST_SECRET:
            raise FopuError(
                f"--webhook needs a secret of at least {_SHORTEST_SECRET} bytes, in Base64. Set "
                "one: export FOPU_WEBHOOK_SECRET=whsec_$(openssl rand -base64 32)"
            )

    def deliver(self, database: Database) -> Job:
        while True:
            yield _PAUSE_SECONDS
            with suppress(StorageError):  # the order stays, and the replica warns
                while self.deliver_next(database):
                    yield 0

    def deliver_next(self, database: Database) -> bool:
        """False if nothing is due."""
        if (order := orders.take(database, orders.WEBHOOK, lease=4 * _TIMEOUT_SECONDS)) is None:
            return False
        problem = self._send(order)
        with database.write() as tx:
            if problem is None:
                orders.settle(tx, order.key, True, "Your platform was told.")
            elif order.attempts + 1 >= _MOST_ATTEMPTS:
                orders.settle(tx, order.key, False, problem)
            else:
                pause = min(_FIRST_RETRY_SECONDS * 2**order.attempts, _LONGEST_RETRY_SECONDS)
                orders.put_off(tx, order.key, pause, f"{problem} It will be tried again.")
        return True

    def _send(self, order: Row) -> str | None:
        """Gives the problem, if there is one."""
        message = {
            "type": _TYPES[order.deed],
            "timestamp": datetime.fromtimestamp(order.created, UTC).isoformat(),
            "data": {"id": order.post, "reason": order.reason, "moderator": order.actor},
        }
        # The same at each attempt, and unlike that of an order in any other database.
        name = f"msg_{order.key}_{order.created * 1000:.0f}"
        body, now = json.dumps(message), str(int(time.time()))
        signature = hmac.digest(self._secret, f"{name}.{now}.{body}".encode(), "sha256")
        headers = {
            "content-type": "application/json",
            "webhook-id": name,
            "webhook-timestamp": now,
            "webhook-signature": f"v1,{base64.b64encode(signature).decode()}",
        }
        try:
            with (
                client(headers, _TIMEOUT_SECONDS) as http,
                http.stream("POST", self._url, content=body) as answer,  # its body is not read
            ):
                return None if answer.is_success else f"The webhook answered {answer.status_code}."
        except httpx.HTTPError as error:
            return f"The webhook does not answer: {cause_of(error)}."
