"""Wrong clocks, failed writes, a frozen database and oversized requests."""

import socket
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import httpx
import psutil
import pytest

from fopu._service.settings import DAY, Settings
from fopu._service.storage import StorageError, connect


@pytest.fixture
def set_clock(monkeypatch):
    true_time = time.time
    return lambda days: monkeypatch.setattr(time, "time", lambda: true_time() + days * DAY)


def kinds(service):
    return {warning["kind"] for warning in service.get("/v1/status")["warnings"]}


def test_a_post_from_the_future_holds_nothing_up(in_process, stream, set_clock):
    service = in_process()
    set_clock(1)
    service.send([*stream.posts(0, 1), {"type": "verdict", "id": 0, "upheld": True}])
    set_clock(0)
    service.send([*stream.posts(1, 10), {"type": "verdict", "id": 0, "upheld": False}])
    assert service.summary().rows == 10
    assert service.query("SELECT verdict FROM outcomes WHERE post = 1") == [(0,)]
    assert "clock" in kinds(service)


def test_a_leap_of_the_clock_erases_nothing_for_a_day(in_process, stream, set_clock):
    service = in_process()
    service.send(stream.posts(0, 10))
    service.post("/v1/reviews/verdict", {"id": 0, "upheld": True})
    service.checkpoint()
    for days, warned in ((0, False), (100, True), (0, False), (100, True), (100.9, True)):
        set_clock(days)
        assert service.learner.expire() == 0
        assert ("clock" in kinds(service)) == warned
    set_clock(101.1)
    assert service.learner.expire() > 0
    assert service.query("SELECT count(*) FROM posts") == [(0,)]
    assert service.get("/v1/precedents")["precedents"] == []


def test_a_comment_is_stored_before_analyze_answers_or_is_refused(in_process, trained):
    service = in_process(trained)

    def analyze(n, **more):
        body = {"comment": {"text": f"hello {n}"}, "requestedAttributes": {"TOXICITY": {}}, **more}
        return service.http.post("/v1alpha1/comments:analyze", json=body).status_code

    with ThreadPoolExecutor(8) as pool:
        assert set(pool.map(analyze, range(24))) == {200}
        assert service.query("SELECT count(*) FROM posts") == [(24,)]
        (service.settings.data / "fopu.sqlite").unlink()
        assert set(pool.map(analyze, range(24, 32))) == {503}
    assert analyze(32, doNotStore=True) == 200


def test_a_post_that_was_deleted_first_never_reaches_the_disk(in_process):
    service, secret = in_process(), {"type": "post", "text": "my-private-confession " * 400}
    service.send([{"type": "delete", "id": "a"}])
    service.send([{**secret, "id": "a"}, {**secret, "id": "b"}, {"type": "delete", "id": "b"}])
    assert all(b"my-private" not in path.read_bytes() for path in service.settings.data.iterdir())


def test_commits_wait_for_the_disk_whatever_postgresql_is_set_to(postgresql_url, tmp_path):
    lax = f"{postgresql_url}?options=-c%20synchronous_commit%3Doff"
    database = connect(Settings(tmp_path, lax))
    with database.write() as connection:
        assert connection.exec_driver_sql("SHOW synchronous_commit").scalar() == "on"
    with database.leadership() as leader:
        assert leader
    database.close()


def test_a_frozen_postgresql_is_given_up_on(postgresql_url, tmp_path):
    database = connect(Settings(tmp_path, postgresql_url), patience=0.3)
    refused = pytest.raises(StorageError, match="does not answer")
    with ExitStack() as stack, refused, database.write() as connection:
        backend = psutil.Process(connection.exec_driver_sql("SELECT pg_backend_pid()").scalar())
        stack.callback(backend.resume)
        backend.suspend()
        connection.exec_driver_sql("SELECT 1")
    with database.write() as connection:
        assert connection.exec_driver_sql("SELECT 1").scalar() == 1
    database.close()


def test_a_huge_header_is_refused_before_it_is_read(in_process):
    url = httpx.URL(in_process().listen())
    with socket.create_connection((url.host, url.port)) as client:
        client.sendall(b"GET /healthz HTTP/1.1\r\nHost: localhost\r\nX-Filler: " + b"a" * 2**20)
        assert client.recv(100).startswith(b"HTTP/1.1 431")
    with httpx.Client(base_url=url, trust_env=False, timeout=60) as http:
        assert http.get("/healthz", headers={"X-Filler": "a" * 60_000}).is_success
        for _ in range(3):  # a body is no header, and each request has its own allowance
            assert http.post("/v1/score", json={"texts": ["a " * 45_000]}).is_success
