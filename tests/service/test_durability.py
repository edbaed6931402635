"""Kills, full disks and stops, on real processes."""

import hashlib
import random
import resource
import threading
import time

import httpx
import psutil
import pytest

from fopu import load
from fopu._models.moderator import Moderator
from fopu._service.learning import lessons
from fopu._service.settings import Settings
from fopu._service.storage import versions
from fopu._service.storage.connecting import connect

KILLS = 20
BATCH = 40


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
            time.sleep(0.03)

    def _moderate(self, server):
        post, term = str(self.sent), f"term{self.sent}x"
        server.post("/v1/reviews/verdict", {"id": post, "upheld": bool(self.sent % 3)})
        self.verdicts[post] = bool(self.sent % 3)
        server.post("/v1/terms", {"list": "review", "terms": [term]})
        self.terms.add(term)

    def finish(self, server):
        self.send(server, 1)
        server.send(self._stream.reports(self.sent - 2 * BATCH, self.sent))


def test_after_twenty_kills_the_model_equals_that_of_an_unbroken_run(
    serve, stream, tmp_path, wait_until
):
    rng, platform, database = random.Random(0), Platform(stream), connect(Settings(tmp_path))

    def progress(measure):
        with database.read() as connection:
            return connection.exec_driver_sql(f"SELECT max(number) FROM {measure}").scalar() or 0

    for kill in range(KILLS):
        # Half of the servers are always making versions, and half leave lessons unsaved.
        interval, measure = (0, "versions") if kill % 4 < 2 else ("1h", "lessons")
        if kill % 2 == 0:
            server = serve("--wait", 0, "--checkpoint-every", interval, data=tmp_path)
        server.await_log(rf"(?s)(is learning.*){{{kill % 2 + 1}}}")
        before = progress(measure)
        platform.send(server, 2)  # the first may be one that was stored but not acknowledged
        wait_until(lambda: progress(measure) > before)  # noqa: B023
        sending = threading.Thread(target=platform.send, args=(server, 8))
        sending.start()
        time.sleep(rng.uniform(0, 0.5))
        if kill % 2 == 0:
            server.learner().kill()  # its server must start another
        else:
            server.kill()
        sending.join()

    server = serve("--wait", 0, data=tmp_path)
    platform.finish(server)

    def caught_up():
        with database.read() as connection:
            return lessons.plan_next(connection, wait=0) is None

    wait_until(caught_up)
    (tmp_path / "served.fopu").write_bytes(server.http.get("/v1/models/1/file").content)
    rules = load(tmp_path / "served.fopu")
    assert (rules.precedents, set(rules.terms["review"])) == (platform.verdicts, platform.terms)
    assert server.stop() == 0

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
                int(ids[i.key]) for i in lesson.learn + lesson.correct if i.standing.reported
            ]
    database.close()
    assert learned == list(range(platform.sent))
    assert sorted(set(reported)) == [report["id"] for report in stream.reports(0, platform.sent)]
    assert hashlib.sha256(stored).hexdigest() == versions.Packed.of(unbroken).digest


def test_a_stop_saves_what_was_learned_and_a_killed_server_leaves_no_learner(
    serve, model_file, trained, stream, tmp_path, wait_until
):
    server = serve(model_file, "--wait", 0, data=tmp_path)
    server.send(stream.events(0, 100))
    wait_until(lambda: server.get("/v1/reviews")["open"]["reported"])
    learner = server.learner()
    assert server.stop() == 0
    assert is_gone(learner)
    assert "Traceback" not in server.log

    server = serve(model_file, "--wait", 0, data=tmp_path)
    assert server.get("/v1/status")["summary"]["rows"] == trained.summary().rows + 100
    assert server.post("/v1/models/rebuild")["rebuilding"]
    wait_until(lambda: not server.get("/v1/models")["rebuilding"])
    assert server.get("/v1/models")["versions"][0]["origin"] == "rebuilt"
    learner = server.learner()
    server.process.kill()
    wait_until(lambda: is_gone(learner))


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

    (tmp_path / "fopu.sqlite").unlink()
    assert_only_events_are_refused(stream.posts(300, 301))
    assert stream.texts[0] not in server.log
    assert "Traceback" not in server.log
