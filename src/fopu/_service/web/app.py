"""Put the routes together behind the gate."""

from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any

from fastapi import APIRouter, FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import FileResponse
from fastapi.staticfiles import StaticFiles
from starlette.exceptions import HTTPException
from starlette.types import ASGIApp

from fopu._service.settings import MAX_BATCH, MAX_BODY_BYTES, MAX_TEXT_CHARACTERS
from fopu._service.storage.database import StorageError
from fopu._service.storage.versions import NoSuchVersionError
from fopu._service.web import (
    connectors,
    guidelines,
    incidents,
    models,
    moderations,
    native,
    orders,
    oversight,
    posts,
    probes,
    reporters,
    reviews,
    rules,
    team,
    thresholds,
)
from fopu._service.web.gate import Gate
from fopu._service.web.keys import Keys
from fopu._service.web.perspective import batch, comments, discovery
from fopu._service.web.perspective.origins import Origins
from fopu._service.web.refusal import Problem, Refusal, Responses, describe
from fopu._service.web.replica import Replica

_CONSOLE = Path(__file__).with_name("console")
_DESCRIPTION = f"""\
Score posts, and send what happens to them so that the model keeps learning.

Send a key as `Authorization: Bearer KEY`. A body may hold \
{MAX_BODY_BYTES // 2**20} MiB, a batch {MAX_BATCH:,} texts or events, and a text \
{MAX_TEXT_CHARACTERS:,} characters."""
_REFUSED: Responses = {
    "4XX": {
        "model": Problem,
        "description": "Refused: 401 no valid key, 403 not allowed, 404 not found, "
        "409 someone else was first, 413 too large, 415 not JSON, 422 malformed, "
        "429 too many requests.",
    }
}

pages = APIRouter(include_in_schema=False)


@pages.get("/")
async def console() -> FileResponse:
    return FileResponse(_CONSOLE / "index.html")


@pages.get("/docs")
async def reference() -> FileResponse:
    return FileResponse(_CONSOLE / "docs.html")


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
    )
    app.include_router(native.router, responses=_REFUSED)
    app.include_router(comments.router)
    app.include_router(moderations.router)
    desk = reviews, posts, incidents, reporters, thresholds, rules, guidelines, team
    for part in (*desk, models, oversight, connectors, orders, probes):
        app.include_router(part.router, responses=_REFUSED)
    for router in (discovery.router, batch.router, pages):
        app.include_router(router)
    app.mount("/console", StaticFiles(directory=_CONSOLE))
    app.mount("/docs", StaticFiles(packages=[("fastapi_offline", "static")]))  # Swagger UI
    for kind in (Refusal, RequestValidationError, HTTPException, StorageError, NoSuchVersionError):
        app.add_exception_handler(kind, _refuse)
    return app


async def _refuse(request: Request, error: Exception) -> Response:
    return _as_refusal(error).response(request.scope["path"])


def _as_refusal(error: Exception) -> Refusal:
    match error:
        case StorageError():
            return Refusal(503, f"{error}. Send the request again later.", {"Retry-After": "5"})
        case NoSuchVersionError():
            return Refusal(404, str(error))
        case HTTPException():
            return Refusal(error.status_code, error.detail, error.headers)
        case RequestValidationError(body=bytes()):
            return Refusal(415, "Send JSON, with 'Content-Type: application/json'.")
        case RequestValidationError():
            first = error.errors()[0]
            too_large = first.get("ctx", {}).get("max_length") in (MAX_BATCH, MAX_TEXT_CHARACTERS)
            return Refusal(413 if too_large else 422, describe(first))
        case Refusal():
            return error
    raise error
