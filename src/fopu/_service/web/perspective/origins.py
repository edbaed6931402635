"""Let the browser origins that the admin lists call the Perspective routes, and no others."""

from collections.abc import Collection

from starlette.datastructures import Headers
from starlette.middleware.cors import CORSMiddleware
from starlette.types import ASGIApp, Receive, Scope, Send

from fopu._service.web.refusal import speaks_google


class Origins:
    """It stands outside the gate, which refuses whatever comes from another site."""

    def __init__(self, app: ASGIApp, listed: Collection[str]) -> None:
        self._app, self._listed = app, listed
        self._shared = CORSMiddleware(
            self._as_own_site,
            allow_origins=list(listed),
            allow_methods=["GET", "POST"],
            allow_headers=["*"],
            expose_headers=["Fopu-Model-Version"],
        )

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        is_shared = scope["type"] == "http" and speaks_google(scope["path"])
        if is_shared and Headers(scope=scope).get("origin") in self._listed:
            await self._shared(scope, receive, send)
        else:
            await self._app(scope, receive, send)

    async def _as_own_site(self, scope: Scope, receive: Receive, send: Send) -> None:
        kept = [each for each in scope["headers"] if each[0] not in (b"origin", b"sec-fetch-site")]
        await self._app({**scope, "headers": kept}, receive, send)
