"""What every request passes before a route sees it: site, key, rate and size.

This is plain ASGI because it is on the path of every score.
"""

import time
from urllib.parse import parse_qs, urlsplit

from starlette.types import ASGIApp, Message, Receive, Scope, Send

from fopu._service.settings import MAX_BODY_BYTES
from fopu._service.web import access
from fopu._service.web.keys import Caller, Keys, is_loopback
from fopu._service.web.refusal import Refusal, speaks_google
from fopu._service.web.replica import Replica

_Headers = dict[bytes, bytes]

_PROXIES_HEADERS = (b"forwarded", b"via", b"x-forwarded-for", b"x-forwarded-proto", b"x-real-ip")
_SAFETY_HEADERS = [
    (
        b"content-security-policy",
        b"default-src 'self'; img-src 'self' data:; "
        b"base-uri 'none'; form-action 'none'; frame-ancestors 'none'",
    ),
    (b"cross-origin-resource-policy", b"same-origin"),
    (b"x-content-type-options", b"nosniff"),
    (b"cache-control", b"no-store"),
]


class Gate:
    def __init__(self, app: ASGIApp, keys: Keys, replica: Replica) -> None:
        self._app, self._keys, self._replica = app, keys, replica
        self._metrics, self._rate_limit = replica.metrics, replica.settings.rate_limit
        # Each caller has an allowance, so that strangers cannot use up a client's.
        self._allowance_full_at: dict[Caller, float] = {}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        began, status = time.perf_counter(), 500

        async def send_safely(message: Message) -> None:
            nonlocal status
            if message["type"] == "http.response.start":
                status = message["status"]
                message["headers"] = [*message["headers"], *_SAFETY_HEADERS]
            await send(message)

        try:
            headers = dict(scope["headers"])
            self._check_site(scope, headers)
            scope.update(gate=self, replica=self._replica, caller=self._admit(scope, headers))
            _check_size(int(headers.get(b"content-length", 0)))
        except Refusal as refusal:
            await refusal.response(scope["path"])(scope, receive, send_safely)
        else:
            await self._app(scope, _limited(receive), send_safely)
        finally:
            route = getattr(scope.get("route"), "path", None)
            known = route or (scope["path"] if scope["path"] in access.NEEDS else "other")
            self._metrics.observe(known, status, time.perf_counter() - began)

    def _check_site(self, scope: Scope, headers: _Headers) -> None:
        host = headers.get(b"host", b"").decode("latin-1")
        if site := headers.get(b"sec-fetch-site"):
            foreign = site not in (b"same-origin", b"none")
        else:
            origin = headers.get(b"origin")
            foreign = origin is not None and origin.decode("latin-1").partition("://")[2] != host
        following_a_link = scope["method"] == "GET" and scope["path"] in ("/", "/docs")
        if foreign and not following_a_link:
            raise Refusal(403, "Requests from another site's pages are refused.")

    def _admit(self, scope: Scope, headers: _Headers) -> Caller:
        path = scope["path"]
        is_local = not self._keys.are_set and _is_local(headers)
        offered = _offered_key(scope, headers)
        caller = self._keys.caller(offered, self._replica.moderators, is_local=is_local)
        if path != "/healthz" and not self._within_rate(caller):
            limit = f"The limit is {self._rate_limit} requests a second."
            raise Refusal(429, limit, {"Retry-After": "1"})
        if access.is_public(path) or caller.rights & access.needed(scope["method"], path):
            return caller
        if not caller.has_key:
            message = "Send a valid key, as 'Authorization: Bearer KEY'."
            raise Refusal(401, message, {"WWW-Authenticate": "Bearer"})
        raise Refusal(403, "This key does not allow that.")

    def _within_rate(self, caller: Caller) -> bool:
        """A second's worth of requests may come at once."""
        now = time.monotonic()
        owed = max(self._allowance_full_at.get(caller, 0) - now, 0) + 1 / self._rate_limit
        if owed <= 1:
            self._allowance_full_at[caller] = now + owed
        return owed <= 1


def _is_local(headers: _Headers) -> bool:
    """It came through no proxy, nor by a hostile name that resolves here (DNS rebinding)."""
    try:
        name = urlsplit("//" + headers.get(b"host", b"").decode("latin-1")).hostname
    except ValueError:
        return False
    return is_loopback(name or "") and headers.keys().isdisjoint(_PROXIES_HEADERS)


def _offered_key(scope: Scope, headers: _Headers) -> bytes:
    if speaks_google(scope["path"]):
        if in_query := parse_qs(scope["query_string"].decode("latin-1")).get("key"):
            return str(in_query[0]).encode()
        if in_header := headers.get(b"x-goog-api-key"):
            return in_header
    scheme, _, key = headers.get(b"authorization", b"").partition(b" ")
    return key.strip() if scheme.lower() == b"bearer" else b""


def _check_size(size: int) -> None:
    if size > MAX_BODY_BYTES:
        raise Refusal(413, f"A body may hold at most {MAX_BODY_BYTES:,} bytes.")


def _limited(receive: Receive) -> Receive:
    """A body without a stated length is cut off at the limit too."""
    size = 0

    async def receive_more() -> Message:
        nonlocal size
        message = await receive()
        _check_size(size := size + len(message.get("body", b"")))
        return message

    return receive_more
