"""Read a body as Google did: whatever its Content-Type, and with keys that need no quotes."""

import json
from collections.abc import Callable, Coroutine
from typing import Any

import pyjson5
from fastapi import Request, Response
from fastapi.routing import APIRoute


class _Request(Request):
    async def json(self) -> Any:
        body = await self.body()
        try:
            return json.loads(body)  # JSON5's parser refuses half an emoji
        except json.JSONDecodeError as error:
            try:
                return pyjson5.decode(body.decode())
            except pyjson5.Json5DecoderException:
                raise error from None


class LenientRoute(APIRoute):
    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handle = super().get_route_handler()

        async def as_json(request: Request) -> Response:
            headers = dict(request.scope["headers"]) | {b"content-type": b"application/json"}
            scope = {**request.scope, "headers": list(headers.items())}
            return await handle(_Request(scope, request.receive))

        return as_json
