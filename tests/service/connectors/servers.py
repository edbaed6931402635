"""A small HTTP server on loopback that can be told to fail."""

import json
import threading
from collections import deque
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple
from urllib.parse import parse_qsl, urlsplit

DROP = "drop"  # do what was asked, and close the connection without an answer


class Request(NamedTuple):
    method: str
    path: str
    query: dict
    headers: object
    body: bytes


class Answer(NamedTuple):
    status: int
    body: object = None  # bytes are sent as they are, and anything else as JSON
    headers: tuple = ()


class Loopback:
    """`fault(request)` may give an `Answer` in place of the real one, or `DROP`."""

    def __init__(self):
        self.requests = deque(maxlen=10_000)
        self.fault = lambda request: None
        self.lock = threading.RLock()
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._server.owner = self
        self._server.handle_error = lambda *_: None  # a client was killed
        self.site = f"127.0.0.1:{self._server.server_port}"
        self.url = f"http://{self.site}"
        threading.Thread(target=self._server.serve_forever, args=[0.01], daemon=True).start()

    def answer(self, request):
        return Answer(200, {})

    def close(self):
        self._server.shutdown()
        self._server.server_close()


def forward(request, service):
    """The answer of a service in this process."""
    sent = {"content": request.body, "params": request.query, "headers": dict(request.headers)}
    answer = service.http.request(request.method, request.path, **sent)
    headers = [each for each in answer.headers.items() if each[0] != "content-length"]
    return Answer(answer.status_code, answer.content, headers)


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_GET(self):
        owner, url = self.server.owner, urlsplit(self.path)
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        request = Request(self.command, url.path, dict(parse_qsl(url.query)), self.headers, body)
        with owner.lock:
            owner.requests.append(request)
            fault = owner.fault(request)
            status, body, headers = fault if isinstance(fault, Answer) else owner.answer(request)
        if fault is DROP:
            self.close_connection = True
            return
        content = body if isinstance(body, bytes) else json.dumps(body).encode()
        self.send_response(status)
        for name, value in [*headers, ("Content-Length", len(content))]:
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(content)

    do_POST = do_PUT = do_OPTIONS = do_GET

    def log_message(self, *_):
        pass
