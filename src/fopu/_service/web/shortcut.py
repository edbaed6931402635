"""Answer a well-formed score request here, since FastAPI's route costs more than the scoring."""

from pydantic import ValidationError
from starlette.datastructures import Headers
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Receive, Scope, Send

from fopu._service.web.native import Texts, scores_of
from fopu._service.web.replica import Replica


class Shortcut:
    """Goes behind the gate. Anything else is left to the route, which words the refusals."""

    def __init__(self, app: ASGIApp, replica: Replica) -> None:
        self._app, self._replica = app, replica

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope.get("path") == "/v1/score" and (body := _texts(scope)):
            await JSONResponse(await scores_of(body, self._replica))(scope, receive, send)
        else:
            await self._app(scope, receive, send)


def _texts(scope: Scope) -> Texts | None:
    content_type = Headers(scope=scope).get("content-type", "").partition(";")[0]
    if (scope["method"], content_type) != ("POST", "application/json"):
        return None
    try:
        return Texts.model_validate_json(scope["body"])
    except ValidationError:
        return None
