"""Put the routes together behind the gate."""

from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any

from fastapi import FastAPI
from fastapi.responses import FileResponse
from fastapi.staticfiles import StaticFiles
from starlette.types import ASGIApp

from fopu._service.settings import MAX_BATCH, MAX_BODY_BYTES, MAX_TEXT_CHARACTERS
from fopu._service.web import connectors, moderations, native, orders, oversight
from fopu._service.web.gate import Gate
from fopu._service.web.keys import Keys
from fopu._service.web.managing import guidelines, models, rules, team, thresholds
from fopu._service.web.moderating import incidents, posts, reporters, reviews
from fopu._service.web.perspective import batch, comments, discovery
from fopu._service.web.perspective.origins import Origins
from fopu._service.web.refusal import HANDLERS, REFUSED, STORAGE_DOWN
from fopu._service.web.replica import Replica

_CONSOLE = Path(__file__).with_name("console")
_DESCRIPTION = f"""\
Score posts, and send what happens to them so that the model keeps learning.

Send a key as `Authorization: Bearer KEY`. A body may hold \
{MAX_BODY_BYTES // 2**20} MiB, a batch {MAX_BATCH:,} texts or events, and a text \
{MAX_TEXT_CHARACTERS:,} characters."""


class _App(FastAPI):
    def openapi(self) -> dict[str, Any]:
        """Add the key, which the gate checks and so no route declares."""
        description = super().openapi()
        description["components"]["securitySchemes"] = {"key": {"type": "http", "scheme": "bearer"}}
        description["security"] = [{"key": []}]
        return description


def create_app(replica: Replica, keys: Keys) -> ASGIApp:
    return Origins(Gate(_routes(), keys, replica), replica.settings.origins)


@cache
def _routes() -> FastAPI:
    app = _App(
        title="fopu",
        version=version("fopu"),
        description=_DESCRIPTION,
        docs_url=None,  # FastAPI's own pages load their scripts from a CDN
        redoc_url=None,
        redirect_slashes=False,
        generate_unique_id_function=lambda route: route.name,
        exception_handlers=HANDLERS,
    )
    app.include_router(native.router, responses=REFUSED)
    for other_api in (comments, moderations, discovery, batch):
        app.include_router(other_api.router)
    desk = reviews, posts, incidents, reporters, thresholds, rules, guidelines, team, models
    for part in (*desk, connectors, orders):
        app.include_router(part.router, responses=REFUSED | STORAGE_DOWN)
    app.include_router(oversight.router, responses=REFUSED)
    app.add_route("/", lambda _: FileResponse(_CONSOLE / "index.html"))
    app.add_route("/docs", lambda _: FileResponse(_CONSOLE / "docs.html"))
    app.mount("/console", StaticFiles(directory=_CONSOLE))
    app.mount("/docs", StaticFiles(packages=[("fastapi_offline", "static")]))  # Swagger UI
    return app
