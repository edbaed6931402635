"""Requests to one host: paced, retried, and never sent on to another.

No message quotes a header or a body, since either could hold a credential or a post.
"""

import ssl
import time
from collections.abc import Mapping
from contextlib import suppress
from functools import cache
from importlib.metadata import version
from typing import Any, NamedTuple, TypeVar

import httpx
from pydantic import TypeAdapter, ValidationError

from fopu._base.errors import FopuError
from fopu._service.settings import MINUTE

Shape = TypeVar("Shape")

RETRY_SECONDS = (0.5, 1.0, 2.0)
_adapter: Any = cache(TypeAdapter)


class RemoteError(Exception):
    """A request came to nothing. `wait` is how long the other side asked to be left alone."""

    def __init__(self, message: str, wait: float = 0.0) -> None:
        super().__init__(message)
        self.wait = wait


class OutageError(RemoteError):
    """It is down, unreachable or over its limit, which time may mend."""


class RefusedError(RemoteError):
    """It answered, and would answer the same again."""


class DeniedError(RefusedError):
    """The credential is unknown, or does not allow this."""


class MissingError(RefusedError):
    """There is no such thing."""


_REFUSALS = {401: DeniedError, 403: DeniedError, 404: MissingError}


class Answer(NamedTuple):
    body: dict[str, Any]
    said: str  # who answered, and to what

    def read(self, shape: type[Shape], key: str | None = None) -> Shape:
        """The whole answer, or its value under `key`."""
        try:
            value: Shape = _adapter(shape).validate_python(self.body.get(key) if key else self.body)
        except ValidationError as error:
            place = ".".join(map(str, [key or "", *error.errors()[0]["loc"]])).lstrip(".")
            raise RefusedError(f"{self.said} It has an unknown shape, at {place}.") from None
        return value


def address(text: str, what: str) -> httpx.URL:
    try:
        url = httpx.URL(text)
    except httpx.InvalidURL:
        url = httpx.URL()
    if url.scheme not in ("http", "https") or not url.host or url.userinfo or url.query:
        raise FopuError(f"{what} must look like https://host, with no password or query in it.")
    return url


def site_of(url: httpx.URL) -> str:
    """The address without its scheme, such as `forum.example` or `example.org/forum`."""
    return url.netloc.decode() + url.path.rstrip("/")


def secret(environment: Mapping[str, str], variable: str) -> str:
    """A variable's value, fit for a header. It is empty if the variable is not set."""
    value = environment.get(variable, "").strip()
    if not (value.isascii() and value.isprintable()):
        raise FopuError(f"{variable} holds a character that no key has. Paste it again.")
    return value


def client(headers: Mapping[str, str], timeout: float) -> httpx.Client:
    return httpx.Client(
        headers={"User-Agent": f"fopu/{version('fopu')}", **headers},
        timeout=timeout,
        verify=_certificates(),
        # A proxy from the environment, or a redirect's target, would be sent the credentials.
        trust_env=False,
        follow_redirects=False,
    )


class Remote:
    def __init__(
        self, name: str, url: httpx.URL, headers: Mapping[str, str], per_minute: int | None = None
    ) -> None:
        self.name, self.url = name, url
        self._gap = MINUTE / per_minute if per_minute else 0.0
        self._next_turn = 0.0
        self._http = client(headers, MINUTE)
        self._http.base_url = url
        self.waiting_since: float | None = None  # for the answer to a request

    def close(self) -> None:
        self._http.close()

    def get(self, shape: type[Shape], path: str, key: str | None = None, **query: Any) -> Shape:
        given = {name: value for name, value in query.items() if value is not None}
        return self.call("GET", path, params=given).read(shape, key)

    def find(
        self, shape: type[Shape], path: str, key: str | None = None, **query: Any
    ) -> Shape | None:
        """Like `get`, but None for what does not exist."""
        with suppress(MissingError):
            return self.get(shape, path, key, **query)
        return None

    def call(self, method: str, path: str, **request: Any) -> Answer:
        """For a request that does no harm if it arrives twice."""
        for pause in RETRY_SECONDS:
            try:
                return self.call_once(method, path, **request)
            except OutageError as outage:
                if outage.wait > MINUTE:
                    raise
                time.sleep(outage.wait or pause)
        return self.call_once(method, path, **request)

    def call_once(self, method: str, path: str, **request: Any) -> Answer:
        time.sleep(max(self._next_turn - time.monotonic(), 0))
        self.waiting_since = now = time.monotonic()
        self._next_turn = now + self._gap
        try:
            response = self._http.request(method, path, **request)
        except httpx.HTTPError as error:
            raise OutageError(f"{self.name} does not answer: {cause_of(error)}.") from None
        finally:
            self.waiting_since = None
        status = response.status_code
        said = f"{self.name} answered {status} to {method} {path}."
        if status in (408, 429) or response.is_server_error:
            wait = response.headers.get("Retry-After", "")
            raise OutageError(said, float(wait) if wait.isdecimal() else 0.0)
        if response.is_redirect:
            raise RefusedError(f"{said} Redirects are not followed: give its final URL.")
        if not response.is_success:
            raise _REFUSALS.get(status, RefusedError)(said)
        try:
            return Answer(dict(response.json() if response.content else {}), said)
        except (ValueError, TypeError):
            raise RefusedError(f"{said} The answer is not JSON. Is the URL right?") from None


@cache
def _certificates() -> ssl.SSLContext:
    return ssl.create_default_context()


def cause_of(error: httpx.HTTPError) -> str:
    """A failure to connect comes before anything is sent, so its words are safe to show."""
    return str(error) if isinstance(error, httpx.ConnectError) else type(error).__name__
