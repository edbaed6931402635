"""A request that is turned down, worded once and shaped for whichever API was called."""

from collections.abc import Mapping
from typing import Any

from pydantic import BaseModel, Field
from starlette.responses import JSONResponse

_GOOGLE_PATHS = ("/v1alpha1/", "/$discovery/", "/batch")
_PERSPECTIVE_ERROR = "type.googleapis.com/google.commentanalyzer.v1alpha1.Error"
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


class Refusal(Exception):
    def __init__(
        self,
        status: int,
        message: str,
        headers: Mapping[str, str] | None = None,
        error_type: str = "INVALID_REQUEST",
    ) -> None:
        super().__init__(message)
        self.status, self.message = status, message
        self.headers, self.error_type = headers, error_type

    def response(self, path: str) -> JSONResponse:
        if speaks_google(path):
            body = self._as_google_error()
            return JSONResponse(body, body["error"]["code"], self.headers)
        if path == "/v1/moderations":
            status = 400 if self.status in (415, 422) else self.status
            return JSONResponse(self._as_openai_error(), status, self.headers)
        return JSONResponse({"detail": self.message}, self.status, self.headers)

    def _as_openai_error(self) -> dict[str, Any]:
        code = {401: "invalid_api_key", 429: "rate_limit_exceeded"}.get(self.status)
        kind = "server_error" if self.status >= 500 else "invalid_request_error"
        return {"error": {"message": self.message, "type": kind, "param": None, "code": code}}

    def _as_google_error(self) -> dict[str, Any]:
        code, message, detail = self.status, self.message, None
        if code in (400, 415, 422):
            code, detail = 400, {"@type": _PERSPECTIVE_ERROR, "errorType": self.error_type}
        elif code == 401:
            code, message = 400, "API key not valid. Please pass a valid API key."
            detail = _error_info("API_KEY_INVALID")
        elif code == 429:
            message = f"Quota exceeded for quota metric 'Requests'. {message}"
            detail = _error_info("RATE_LIMIT_EXCEEDED")
        error = {
            "code": code,
            "message": message,
            "status": _GOOGLE_STATUS.get(code, "INVALID_ARGUMENT"),
        }
        return {"error": error | ({"details": [detail]} if detail else {})}


def speaks_google(path: str) -> bool:
    return path.startswith(_GOOGLE_PATHS)


def describe(error: Mapping[str, Any]) -> str:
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


def _error_info(reason: str) -> dict[str, str]:
    return {"@type": "type.googleapis.com/google.rpc.ErrorInfo", "reason": reason}
