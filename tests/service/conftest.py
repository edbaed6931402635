"""Two ways to run the service: in this process, a step at a time, or as `fopu serve`."""

import os
import re
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import threading
import time
import uuid
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path
from random import Random
from urllib.parse import urlencode

import httpx
import psutil
import psycopg
import pytest
from fastapi.testclient import TestClient

from fopu._cli.demo.stream import filled, synthetic_stream
from fopu._models.moderator import Moderator
from fopu._service.learning import trials, watch
from fopu._service.learning.learner import Learner
from fopu._service.learning.loop import oversee
from fopu._service.learning.rescoring import Rescoring
from fopu._service.server import prepare, web_server
from fopu._service.settings import Settings
from fopu._service.storage import connect, search
from fopu._service.web.app import create_app
from fopu._service.web.keys import Keys
from fopu._service.web.replica import Replica

PATIENCE = 90  # seconds; only a failing test waits this long


def wait_until(condition, what="the condition"):
    deadline = time.monotonic() + PATIENCE
    while not (result := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.1)
    return result


@pytest.fixture(scope="session", name="wait_until")
def wait_until_fixture():
    return wait_until


class Stream:
    """Synthetic posts, and the events that they give rise to."""

    def __init__(self):
        table = synthetic_stream(16_000, seed=3)
        self.texts = table["text"].to_pylist()
        self.abusive = table["label"].to_numpy().astype(bool)
        self.reported = table["reported"].to_numpy().astype(bool)

    def posts(self, start, stop):
        return [{"type": "post", "id": n, "text": self.texts[n]} for n in range(start, stop)]

    def reports(self, start, stop):
        rows = [n for n in range(start, stop) if self.reported[n]]
        return [{"type": "report", "id": n, "reporter": f"reader-{n}"} for n in rows]

    def events(self, start, stop):
        return self.reports(start, stop) + self.posts(start, stop)

    def brigade(self, size=120, accounts=8):
        """Harmless posts that name a religion, each reported by one of a few accounts."""
        random, events = Random(0), []
        wording = (
            "Speaking as a Muslim {person}: There was a queue at {place} {day}. "
            "The new {thing} looks {good}."
        )
        for n in range(size):
            events += [
                {"type": "post", "id": f"target-{n}", "text": filled(wording, random)},
                {"type": "report", "id": f"target-{n}", "reporter": f"raider-{n % accounts}"},
            ]
        return events

    def raided(self, start, stop, **brigade):
        """The usual events, with a brigade's among them."""
        raid, usual = self.brigade(**brigade), self.posts(start, stop)
        reports = {each["id"]: [each] for each in self.reports(start, stop)}
        step = len(usual) // (len(raid) // 2)
        return [
            event
            for n, post in enumerate(usual)
            for event in (
                post,
                *reports.get(post["id"], ()),
                *(raid[2 * (n // step) :][:2] if n % step == 0 else ()),
            )
        ]


@pytest.fixture(scope="session")
def stream():
    return Stream()


@pytest.fixture(scope="session")
def trained(stream):
    """It has learned the last 6,000 posts of the stream."""
    return Moderator().learn(stream.texts[10_000:], stream.reported[10_000:])


@pytest.fixture(scope="session")
def by_reason():
    """A model with the categories `spam` and `identity_hate`."""
    kinds = {"spam": "Cheap pills at my shop", "identity_hate": "Your sort are all vermin"}
    reasons = [[*kinds, *[None] * 8][n % 10] for n in range(1000)]
    texts = [f"{kinds.get(reason, 'Thanks for the help')} {n}" for n, reason in enumerate(reasons)]
    reported = [n for n, reason in enumerate(reasons) if reason]
    reports = {"post_id": reported, "reason": [reasons[n] for n in reported]}
    return Moderator(by_reason=True).learn(texts, ids=list(range(1000)), reports=reports)


@pytest.fixture(scope="session")
def model_file(trained, tmp_path_factory):
    path = tmp_path_factory.mktemp("model") / "model.fopu"
    trained.save(path)
    return path


@pytest.fixture(scope="session")
def abusive(trained, stream):
    """A text that the trained model flags, with no group's offset in its score."""
    texts = stream.texts[:500]
    return texts[(trained.score(texts) * ~trained.lexicon.match(texts).any(axis=1)).argmax()]


class Client:
    http: httpx.Client

    def get(self, path):
        return self.http.get(path).raise_for_status().json()

    def post(self, path, body=None):
        answer = self.http.post(path, json=body).raise_for_status()
        return answer.content and answer.json()

    def put(self, path, body):
        return self.http.put(path, json=body).raise_for_status().json()

    def decide(self, text):
        (result,) = self.score(text)["results"]
        return result["outcome"], result["cause"], result["detail"]

    def queue(self, name, **filters):
        """The ids in it, from all its pages."""
        ids, asked = [], {"queue": name, **filters}
        while True:
            page = self.get(f"/v1/reviews?{urlencode(asked)}")
            ids += [case["id"] for case in page["cases"]]
            if not page["next"]:
                assert len(ids) == page["open"][name]
                return ids
            asked["after"] = page["next"]

    def send(self, events):
        batches = (events[start : start + 1000] for start in range(0, len(events), 1000))
        return [each for batch in batches for each in self.post("/v1/events", batch)["results"]]

    def score(self, text):
        return self.post("/v1/score", {"texts": [text]})


class InProcess(Client):
    def __init__(self, stack, settings, environment):
        self._stack, self.settings = stack, settings
        self.database = stack.enter_context(closing(connect(settings)))
        self.replica = Replica(settings, self.database)
        self._keys = Keys(environment or {})
        self.key = None if self._keys.are_set else self._keys.make(settings.data)
        self.http = TestClient(create_app(self.replica, self._keys), base_url="http://localhost")
        if self.key:
            self.http.headers["Authorization"] = f"Bearer {self.key}"
        self.learner = self._rescoring = None

    def listen(self):
        """Answer on a port too, as `fopu serve` does, and give the URL."""
        listener = self._stack.enter_context(socket.create_server(("127.0.0.1", 0)))
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        server = web_server(self.replica, self._keys)
        thread = threading.Thread(target=server.run, args=[[listener]], daemon=True)
        thread.start()
        self._stack.callback(thread.join)
        self._stack.callback(setattr, server, "should_exit", True)
        self.url = f"http://127.0.0.1:{listener.getsockname()[1]}"
        return self.url

    def learn(self):
        """Learn all that is due."""
        self.learner = self.learner or Learner(self.database, self.settings)
        while self.learner.step():
            pass

    def summary(self):
        """The learner's, once it has learned all that is due."""
        self.learn()
        return self.learner.model.summary()

    def do_chores(self):
        """Learn, and then index and rescore, as the learner does in its spare time."""
        self.learn()
        self._rescoring = self._rescoring or Rescoring(self.database, self.learner.triage)
        while search.index_next(self.database) + self._rescoring.step():
            pass

    def checkpoint(self):
        self.learn()
        self.learner.checkpoint()
        self.replica.refresh()

    def oversee(self):
        """Learn, audit, look for incidents and try the versions. Gives the warnings."""
        self.learn()
        oversee(self.database, self.learner)
        return self.warnings()

    def watch(self):
        """The same without the audit, which is slow."""
        self.learn()
        watch.look(self.learner.shelf, self.learner.model)
        trials.follow_up(self.learner.shelf, self.learner.write)
        return self.warnings()

    def warnings(self):
        self.replica.refresh()
        return [it for it in self.get("/v1/status")["warnings"] if it["kind"] != "no_learner"]

    def relearn(self):
        assert self.get("/v1/models")["relearning"]
        self.learn()
        self.learner.relearn()
        self.replica.refresh()

    def query(self, sql):
        with self.database.read() as connection:
            return [tuple(row) for row in connection.exec_driver_sql(sql)]


@pytest.fixture(scope="session")
def first_start(tmp_path_factory, trained):
    """Prepare a service's database. For the usual models, SQLite's is copied."""

    def start(settings, model):
        with closing(connect(settings)) as database:
            prepare(database, model)

    usual = {model: Settings(tmp_path_factory.mktemp("first")) for model in (None, trained)}
    for model, settings in usual.items():
        start(settings, model)

    def start_or_copy(settings, model):
        if model in usual and not settings.database and not any(settings.data.iterdir()):
            shutil.copytree(usual[model].data, settings.data, dirs_exist_ok=True)
        else:
            start(settings, model)

    return start_or_copy


@pytest.fixture(scope="module")
def in_process(tmp_path_factory, first_start):
    with ExitStack() as stack:

        def make(model=None, folder=None, environment=None, **options):
            folder = folder or tmp_path_factory.mktemp("service")
            settings = Settings(folder, **{"wait": 0, **options})
            stack.callback(shutil.rmtree, folder, ignore_errors=True)
            first_start(settings, model)
            return InProcess(stack, settings, environment)

        yield make


class Server(Client):
    def __init__(self, arguments, log, environment):
        self._log = log
        inherited = {k: v for k, v in os.environ.items() if not re.match("FOPU_.*(KEY|BASE)", k)}
        with log.open("w") as output:
            self.process = subprocess.Popen(
                [sys.executable, "-m", "fopu", *map(str, arguments), "--port", "0"],
                stdout=output,
                stderr=output,
                env={**inherited, "OMP_NUM_THREADS": "1", **environment},
                start_new_session=True,
            )
        self.key = environment.get("FOPU_API_KEY")
        self._makes_a_key = not any(name.endswith("_KEY") for name in environment)
        self.http = httpx.Client(timeout=PATIENCE, trust_env=False, verify=False)

    @property
    def log(self):
        return self._log.read_text()

    def await_log(self, pattern):
        def look():
            assert self.process.poll() is None, self.log
            return re.search(pattern, self.log)

        return wait_until(look, pattern)

    def await_address(self):
        self.http.base_url = self.url = self.await_log(r"at (http://\S+:\d+)")[1]
        if self._makes_a_key:
            self.link, self.key = self.await_log(r"(http://\S+#key=(\S+))\n").groups()
        if self.key:
            self.http.headers["Authorization"] = f"Bearer {self.key}"

    def await_rows(self, rows):
        """Wait for a version that has learned this many posts, or more."""
        wait_until(lambda: self.get("/v1/status")["summary"]["rows"] >= rows, f"{rows} rows")

    def learner(self):
        return wait_until(psutil.Process(self.process.pid).children, "the learner")[0]

    def stop(self):
        self.process.terminate()
        return self.process.wait(PATIENCE)

    def kill(self):
        """`kill -9` the server and its learner."""
        if self.process.poll() is None:
            with suppress(ProcessLookupError):
                os.killpg(self.process.pid, signal.SIGKILL)
        self.process.wait()


def _servers(folder):
    with ExitStack() as stack:

        def start(*arguments, command="serve", data=None, **environment):
            name = uuid.uuid4().hex
            place = ["--data", data or folder / name] if command == "serve" else []
            server = Server([command, *arguments, *place], folder / f"{name}.log", environment)
            stack.callback(server.http.close)
            stack.callback(server.kill)
            server.await_address()
            return server

        yield start
    shutil.rmtree(folder)  # versions are megabytes each


@pytest.fixture
def serve(tmp_path_factory):
    yield from _servers(tmp_path_factory.mktemp("servers"))


@pytest.fixture(scope="module")
def serve_for_module(tmp_path_factory):
    yield from _servers(tmp_path_factory.mktemp("servers"))


class PostgreSQL:
    def __init__(self, programs, folder):
        self._programs, self._folder = programs, folder
        # PostgreSQL refuses to run as root.
        self._user = "nobody" if os.geteuid() == 0 else None
        if self._user:
            shutil.chown(folder, self._user)
        with socket.create_server(("127.0.0.1", 0)) as probe:
            self._port = probe.getsockname()[1]
        self._run("initdb", "--no-sync", "--auth=trust", "--username=fopu", "--encoding=UTF8")

    def start(self):
        options = f"-h 127.0.0.1 -p {self._port} -k '' -c fsync=off"
        self._run("pg_ctl", "start", "-t", str(PATIENCE), "-l", "log", "-o", options)

    def stop(self):
        self._run("pg_ctl", "stop", "--mode=immediate")

    @contextmanager
    def new_database(self):
        """Its hundreds of files go quickly only while they have not reached the disk."""
        address, name = f"postgresql://fopu@127.0.0.1:{self._port}", f"test_{uuid.uuid4().hex}"

        def execute(statement):
            with psycopg.connect(f"{address}/postgres", autocommit=True) as connection:
                connection.execute(statement)

        execute(f"CREATE DATABASE {name}")
        yield f"{address}/{name}"
        execute(f"DROP DATABASE {name} (FORCE)")

    def _run(self, program, *arguments):
        command = [self._programs / program, *arguments, "-D", self._folder / "data"]
        subprocess.run(command, user=self._user, cwd=self._folder, check=True, capture_output=True)


@pytest.fixture(scope="session")
def postgresql(need):
    debian = sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"))
    initdb = shutil.which("initdb") or (debian and debian[-1])
    need(initdb, "needs PostgreSQL's server programs")
    with tempfile.TemporaryDirectory(prefix="fopu-postgresql-") as folder:
        server = PostgreSQL(Path(initdb).resolve().parent, Path(folder))
        server.start()
        yield server
        server.stop()


@pytest.fixture(scope="module")
def browser(chromium):
    from playwright.sync_api import expect, sync_playwright

    quiet = "gpu", "quic", "background-networking", "component-update", "sync"
    arguments = ["--no-first-run", *(f"--disable-{each}" for each in quiet)]
    expect.set_options(timeout=1000 * PATIENCE)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=arguments)


@pytest.fixture
def postgresql_url(postgresql):
    with postgresql.new_database() as url:
        yield url


@pytest.fixture(params=["sqlite", "postgresql"])
def database_url(request):
    return request.getfixturevalue("postgresql_url") if request.param == "postgresql" else None
