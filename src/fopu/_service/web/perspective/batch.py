"""Google's batch protocol: whole HTTP requests as the parts of one multipart/mixed body."""

import asyncio
import re
import secrets
from email import message_from_bytes
from http import HTTPStatus
from urllib.parse import unquote

from fastapi import APIRouter, Request, Response
from starlette.types import Message

from fopu._service.settings import MAX_BATCH
from fopu._service.web.refusal import Refusal

router = APIRouter(include_in_schema=False)

_CALL = re.compile(rb"POST (?:https?://[^/\s]+)?(/v1alpha1/[^?\s]+)\??(\S*)[^\n]*\n(.*)", re.DOTALL)
_BLANK_LINE = re.compile(rb"(?:^|\n)\r?\n")


@router.post("/batch")
async def batch(request: Request) -> Response:
    content_type = request.headers.get("content-type", "").encode("latin-1")
    body = await request.body()
    boundary = message_from_bytes(b"Content-Type: " + content_type).get_boundary()
    if not boundary:
        raise Refusal(400, "A batch must be multipart/mixed, with a boundary.")
    # Split by hand: the mail parser is slow on large bodies, and anyone may call this route.
    parts = body.split(f"--{boundary}".encode(errors="replace"), MAX_BATCH + 2)[1:-1]
    if len(parts) > MAX_BATCH:
        raise Refusal(413, f"A batch may hold at most {MAX_BATCH:,} calls.")

    separator = f"batch_{secrets.token_hex(16)}"
    answers = []
    for part in parts:
        headers, call = _split_headers(part.lstrip())
        name = b" ".join(headers.get(b"content-id", b"").strip(b"<>").split())
        status, answer = await _forward(request, call)
        answers += [
            f"--{separator}\r\nContent-Type: application/http\r\n".encode(),
            b"Content-ID: <response-%b>\r\n\r\n" % name,
            f"HTTP/1.1 {status} {HTTPStatus(status).phrase}\r\n".encode(),
            b"Content-Type: application/json; charset=UTF-8\r\n\r\n%b\r\n" % answer,
        ]
        await asyncio.sleep(0)  # other callers' scores go between these
    answers.append(f"--{separator}--\r\n".encode())
    return Response(b"".join(answers), media_type=f"multipart/mixed; boundary={separator}")


def _split_headers(message: bytes) -> tuple[dict[bytes, bytes], bytes]:
    head, *body = _BLANK_LINE.split(message, maxsplit=1)
    unfolded = re.sub(rb"\r?\n[ \t]", b" ", head[:8_192])
    fields = (line.partition(b":") for line in unfolded.splitlines())
    return {name.lower(): value.strip() for name, _, value in fields}, b"".join(body)


async def _forward(request: Request, call: bytes) -> tuple[int, bytes]:
    """Run one call through the gate, so that its key and rate are checked."""
    if not (found := _CALL.match(call)):
        raise Refusal(400, "Each part of a batch must be a POST to /v1alpha1/.")
    own_headers, body = _split_headers(found[3])
    headers = dict(request.scope["headers"])
    if key := own_headers.get(b"x-goog-api-key"):
        headers[b"x-goog-api-key"] = key
    scope = {
        "type": "http",
        "method": "POST",
        "path": unquote(found[1].decode("latin-1")),
        "query_string": found[2] or request.scope["query_string"],
        "headers": list(headers.items()),
    }
    sent: list[Message] = []

    async def receive() -> Message:
        return {"type": "http.request", "body": body}

    async def send(message: Message) -> None:
        sent.append(message)

    await request.scope["gate"](scope, receive, send)
    return sent[0]["status"], b"".join(message["body"] for message in sent[1:])
