"""A request that is turned down, worded once and shaped for whichever API was called."""

from collections.abc import Mapping
from typing import Any

from fastapi.exceptions import RequestValidationError
from pydantic import BaseModel, Field
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import JSONResponse

from fopu._base.errors import FopuError
from fopu._service.settings import MAX_BATCH, MAX_TEXT_CHARACTERS
from fopu._service.storage import StorageError
from fopu._service.storage.versions import NoSuchVersionError

_PERSPECTIVE_ERROR = "type.googleapis.com/google.commentanalyzer.v1alpha1.Error"
_ERROR_INFO = "type.googleapis.com/google.rpc.ErrorInfo"
_GOOGLE_STATUS = {
    403: "PERMISSION_DENIED",
    404: "NOT_FOUND",
    429: "RESOURCE_EXHAUSTED",
    503: "UNAVAILABLE",
}


class Problem(BaseModel):
    """Why a request was refused. It never quotes a text or a key."""

    detail: str = Field(examples=["events.0.report.reporter: Field required"])


Responses = dict[int | str, dict[str, Any]]
STORAGE_DOWN: Responses = {
    503: {"model": Problem, "description": "The database is full or unreachable. Try again."}
}
_REFUSALS = (
    "Refused: 401 no valid key, 403 not allowed, 404 not found, 409 someone else was first, "
    "413 too large, 415 not JSON, 422 malformed, 429 too many requests."
)
REFUSED: Responses = {"4XX": {"model": Problem, "description": _REFUSALS}}


class Refusal(HTTPException):
    def __init__(
        self,
        status: int,
        message: str,
        headers: Mapping[str, str] | None = None,
        error_type: str = "INVALID_REQUEST",
    ) -> None:
        super().__init__(status, message, headers)
        self.error_type = error_type

    def response(self, path: str) -> JSONResponse:
        status, body = self.status_code, dict[str, Any](detail=self.detail)
        if speaks_google(path):
            body = {"error": self._for_google()}
            status = body["error"]["code"]
        elif path == "/v1/moderations":
            code = {401: "invalid_api_key", 429: "rate_limit_exceeded"}.get(status)
            kind = "server_error" if status >= 500 else "invalid_request_error"
            body = {"error": {"message": self.detail, "type": kind, "param": None, "code": code}}
            status = 400 if status in (415, 422) else status
        return JSONResponse(body, status, self.headers)

    def _for_google(self) -> dict[str, Any]:
        code, message, detail = self.status_code, self.detail, None
        if code in (400, 415, 422):
            code, detail = 400, {"@type": _PERSPECTIVE_ERROR, "errorType": self.error_type}
        elif code == 401:
            code, message = 400, "API key not valid. Please pass a valid API key."
            detail = {"@type": _ERROR_INFO, "reason": "API_KEY_INVALID"}
        elif code == 429:
            message = f"Quota exceeded for quota metric 'Requests'. {message}"
            detail = {"@type": _ERROR_INFO, "reason": "RATE_LIMIT_EXCEEDED"}
        error = {"code": code, "message": message}
        error["status"] = _GOOGLE_STATUS.get(code, "INVALID_ARGUMENT")
        return error | ({"details": [detail]} if detail else {})


def speaks_google(path: str) -> bool:
    return path.startswith(("/v1alpha1/", "/$discovery/", "/batch"))


def _as_refusal(error: Exception) -> Refusal:
    match error:
        case Refusal():
            return error
        case HTTPException():
            return Refusal(error.status_code, error.detail, error.headers)
        case StorageError():
            return Refusal(503, f"{error}. Send the request again later.", {"Retry-After": "5"})
        case FopuError():
            return Refusal(404 if isinstance(error, NoSuchVersionError) else 422, str(error))
        case RequestValidationError(body=bytes()):
            return Refusal(415, "Send JSON, with 'Content-Type: application/json'.")
        case RequestValidationError():
            first = error.errors()[0]
            too_large = first.get("ctx", {}).get("max_length") in (MAX_BATCH, MAX_TEXT_CHARACTERS)
            return Refusal(413 if too_large else 422, _describe(first))
    return Refusal(400, "The request was cut short.")


def _describe(error: Mapping[str, Any]) -> str:
    """One of Pydantic's errors, without the input that it carries."""
    if error["type"] == "json_invalid":
        return "The body is not valid JSON."
    if error["type"] == "union_tag_invalid":
        message = f"type must be one of {error['ctx']['expected_tags']}"
    elif error["type"] == "string_pattern_mismatch":
        message = "It is empty, or holds a character that is not allowed there"
    else:
        message = error["msg"].removeprefix("Value error, ")
    place = ".".join(str(step) for step in error["loc"] if step != "body") or "body"
    return f"{place}: {message}".encode(errors="replace").decode()


async def _refuse(request: Request, error: Exception) -> JSONResponse:
    return _as_refusal(error).response(request.scope["path"])


HANDLERS: dict[Any, Any] = dict.fromkeys(
    (HTTPException, FopuError, RequestValidationError, ClientDisconnect), _refuse
)
