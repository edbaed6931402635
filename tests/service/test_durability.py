"""Crashes, kills, full disks and stops."""

import hashlib
import json
import random
import resource
import threading
import time
from contextlib import closing, suppress

import httpx
import psutil
import pytest
import sqlalchemy as sa

from fopu import load
from fopu._models.moderator import Moderator
from fopu._service.learning import lessons
from fopu._service.settings import Settings
from fopu._service.storage import connect, versions

from .connectors.servers import Loopback

BATCH = 40
SECRET = {"FOPU_WEBHOOK_SECRET": "whsec_" + "c2VjcmV0" * 5}


def is_gone(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


class Platform:
    """Sends each batch until it is acknowledged, and never again. Reports lag their posts."""

    def __init__(self, stream):
        self._stream = stream
        self.sent = 0
        self.verdicts, self.terms = {}, set()

    def send(self, server, batches):
        for _ in range(batches):
            late = self._stream.reports(max(self.sent - 2 * BATCH, 0), max(self.sent - BATCH, 0))
            try:
                server.send(self._stream.posts(self.sent, self.sent + BATCH) + late)
                self._moderate(server)
            except httpx.TransportError:
                return
            self.sent += BATCH

    def _moderate(self, server):
        post, term = str(self.sent), f"term{self.sent}x"
        self.verdicts[post] = upheld = bool(self.sent % 3)
        server.post("/v1/reviews/verdict", {"id": post, "upheld": upheld, "seat": "a", "act": True})
        server.post("/v1/terms", {"list": "review", "terms": [term]})
        self.terms.add(term)

    def finish(self, server):
        self.send(server, 1)
        server.send(self._stream.reports(self.sent - 2 * BATCH, self.sent))


def test_after_crashes_at_any_statement_the_model_equals_that_of_an_unbroken_run(
    in_process, stream
):
    service, platform, rng = in_process(), Platform(stream), random.Random(0)
    statements_left, crashes = -1, 0

    @sa.event.listens_for(service.database._engine, "after_cursor_execute")
    def crash_in_time(*_):
        nonlocal statements_left, crashes
        if (statements_left := statements_left - 1) == 0:
            crashes, service.learner = crashes + 1, None
            raise InterruptedError

    while crashes < 20:
        platform.send(service, 1)
        statements_left = rng.randrange(1, 100)
        with suppress(InterruptedError):
            service.checkpoint() if rng.random() < 0.5 else service.learn()
        statements_left = -1
    platform.finish(service)
    service.checkpoint()
    assert_learned_once(service.database, platform, stream)


def test_kills_lose_no_event_and_repeat_no_verdict_and_a_stop_saves_all(
    serve, stream, tmp_path, wait_until
):
    platform = Platform(stream)

    def start():
        return serve("--wait", 0, "--webhook", hook.url, data=tmp_path, **SECRET)

    def has_caught_up():
        with database.read() as connection:
            learned = connection.exec_driver_sql("SELECT post_cursor FROM progress").scalar()
            return learned >= platform.sent and lessons.plan_next(connection, wait=0) is None

    with closing(Loopback()) as hook, closing(connect(Settings(tmp_path))) as database:
        server = start()
        for turn, victim in enumerate([server.learner(), server], 1):
            server.await_log(rf"(?s)(is learning.*){{{turn}}}")  # it starts another learner
            platform.send(server, 3)
            wait_until(has_caught_up)
            sending = threading.Thread(target=platform.send, args=(server, 8))
            sending.start()
            time.sleep(0.3)
            victim.kill()
            sending.join()

        server = start()
        platform.finish(server)
        wait_until(has_caught_up)
        wait_until(lambda: {it["state"] for it in server.get("/v1/orders")["orders"]} == {"done"})
        told = {it.headers["webhook-id"]: json.loads(it.body)["data"]["id"] for it in hook.requests}
        assert sorted(told.values()) == sorted(platform.verdicts)
        (tmp_path / "served.fopu").write_bytes(server.http.get("/v1/models/1/file").content)
        rules = load(tmp_path / "served.fopu")
        assert (rules.precedents, set(rules.terms["review"])) == (platform.verdicts, platform.terms)
        learner = server.learner()
        assert (server.stop(), is_gone(learner), "Traceback" in server.log) == (0, True, False)
        assert_learned_once(database, platform, stream)


def assert_learned_once(database, platform, stream):
    unbroken, learned, reported = Moderator(), [], []
    with database.read() as connection:
        head = versions.get(connection, versions.head_number(connection))
        stored = versions.content(connection, head.number)
        ids = dict(connection.exec_driver_sql("SELECT key, id FROM posts").all())
        for number in range(1, head.lesson + 1):
            lesson = lessons.recall(connection, number)
            lesson.teach(unbroken)
            learned += [int(ids[item.key]) for item in lesson.learn]
            reported += [
                int(ids[i.key]) for i in (*lesson.learn, *lesson.correct) if i.standing.reported
            ]
    assert learned == list(range(platform.sent))
    assert sorted(set(reported)) == [report["id"] for report in stream.reports(0, platform.sent)]
    assert hashlib.sha256(stored).hexdigest() == versions.Packed.of(unbroken).digest


@pytest.mark.skipif(not hasattr(resource, "prlimit"), reason="needs Linux's prlimit")
def test_scoring_outlasts_a_full_disk_and_a_lost_file(serve, stream, tmp_path, wait_until):
    server = serve("--wait", 0, "--checkpoint-every", 0, data=tmp_path)
    server.await_log("is learning")

    def limit_files(size):
        for pid in (server.process.pid, server.learner().pid):
            resource.prlimit(pid, resource.RLIMIT_FSIZE, (size, resource.RLIM_INFINITY))

    def assert_only_events_are_refused(events):
        answer = server.http.post("/v1/events", json=events)
        assert (answer.status_code, answer.headers["Retry-After"]) == (503, "5")
        assert "The database cannot be used" in answer.json()["detail"]
        assert len(server.score("hello")["results"]) == 1
        assert server.get("/healthz")["status"] == "degraded"
        assert server.get("/v1/status")["warnings"][0]["kind"] == "database"

    limit_files(8_192)  # room for the log, and none for a batch
    assert_only_events_are_refused(stream.posts(0, 300))

    limit_files(resource.RLIM_INFINITY)
    assert set(server.send(stream.posts(0, 300))) == {"accepted"}
    assert server.get("/healthz")["status"] == "ok"
    server.await_rows(300)
    assert server.post("/v1/models/rebuild")["rebuilding"]
    wait_until(lambda: server.get("/v1/models")["versions"][0]["origin"] == "rebuilt")

    (tmp_path / "fopu.sqlite").unlink()
    assert_only_events_are_refused(stream.posts(300, 301))
    server.http.post(f"/v1alpha1/comments:analyze?key={server.key}", json={})
    assert (server.log.count(server.key), stream.texts[0] in server.log) == (1, False)  # the link
    assert "Traceback" not in server.log

    learner = server.learner()
    server.process.kill()
    wait_until(lambda: is_gone(learner))  # no learner is left behind
