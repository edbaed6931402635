"""Uvicorn's fast HTTP parser, with the limit on a request's head that it lacks."""

import json

from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

MAX_HEAD_BYTES = 64 * 2**10

_BODY = json.dumps({"detail": f"The headers may hold at most {MAX_HEAD_BYTES:,} bytes."}).encode()
_REFUSAL = (
    b"HTTP/1.1 431 Request Header Fields Too Large\r\nconnection: close\r\n"
    b"content-type: application/json\r\ncontent-length: %d\r\n\r\n%b" % (len(_BODY), _BODY)
)
_LINGER_SECONDS = 1


class Limited(HttpToolsProtocol):
    """It counts the bytes since the last sign of progress, so trailers are limited too."""

    _pending = 0

    def data_received(self, data: bytes) -> None:
        while data and self._pending < MAX_HEAD_BYTES and not self.transport.is_closing():
            room = MAX_HEAD_BYTES - self._pending
            piece, data = data[:room], data[room:]
            self._pending += len(piece)
            super().data_received(piece)
            if self._pending == MAX_HEAD_BYTES:
                self.transport.write(_REFUSAL)
                # Closing on unread data would reset the connection before the answer is read.
                self.loop.call_later(_LINGER_SECONDS, self.transport.close)

    def on_headers_complete(self) -> None:
        self._pending = 0
        super().on_headers_complete()

    def on_body(self, body: bytes) -> None:
        self._pending = 0
        super().on_body(body)
