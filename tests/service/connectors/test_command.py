"""`fopu connect` as a process: its checks, its credentials, and kills and outages."""

import random
import time
from contextlib import closing

import pytest

from fopu._service.connectors.memory import Memory
from fopu._service.connectors.remote import Remote, address

from .fake_discourse import AGREED, KEY, READ_ONLY_KEY, FakeDiscourse
from .servers import DROP, Answer, Loopback

SERVICE_KEY = "a-key-for-everything"


@pytest.fixture
def refusal(run_cli, discourse, discourse_keys, front, tmp_path, monkeypatch):
    """The error with which the command stops."""
    monkeypatch.setattr("fopu._service.logs.start_logging", lambda: None)  # it would outlive capsys

    def run(*arguments, url=discourse.url, **environment):
        for name, value in (discourse_keys | environment).items():
            monkeypatch.setenv(name, value)
        shared = "--service", front.url, "--data", tmp_path, "--rate-limit", 60_000
        said = run_cli("connect", "discourse", url, *shared, *arguments, expect=2).err
        assert not any(key in said for key in (KEY, READ_ONLY_KEY, SERVICE_KEY, "hunter2"))
        return said

    return run


@pytest.mark.parametrize(
    ("arguments", "environment", "message"),
    [
        ([], {"DISCOURSE_API_KEY": ""}, "Set DISCOURSE_API_KEY"),
        ([], {"DISCOURSE_API_KEY": "hunter2"}, "Discourse refuses DISCOURSE_API_KEY"),
        ([], {"DISCOURSE_API_KEY": "\u201chunter2\u201d"}, "a character that no key has"),
        ([], {"DISCOURSE_API_KEY": "hunter2\nX: y"}, "a character that no key has"),
        ([], {"DISCOURSE_API_USERNAME": "member"}, "make it a moderator"),
        (["--act", "flag"], {"DISCOURSE_API_KEY": READ_ONLY_KEY}, "key of Global scope"),
        ([], {"url": "https://me:hunter2@127.0.0.1"}, "no password"),
        ([], {"url": "127.0.0.1"}, "must look like https://host"),
        (["--interval", "0"], {}, "--interval must be above zero"),
    ],
)
def test_it_names_what_is_wrong(refusal, arguments, environment, message):
    assert message in refusal(*arguments, **environment)


def test_it_names_all_that_is_missing_at_once(refusal, front, in_process):
    front.service = in_process(environment={"FOPU_ADMIN_KEY": SERVICE_KEY})
    said = refusal("--act", "flag", DISCOURSE_API_USERNAME="member", FOPU_API_KEY=SERVICE_KEY)
    assert all(part in said for part in ("moderator", "FOPU_EVENTS_KEY", "FOPU_SCORE_KEY"))


def test_credentials_follow_neither_a_redirect_nor_a_proxy(refusal, discourse):
    with closing(Loopback()) as other:
        discourse.fault = lambda request: Answer(302, b"", [("Location", other.url)])
        said = refusal(http_proxy=other.url, HTTP_PROXY=other.url, no_proxy="", NO_PROXY="")
        assert "Redirects are not followed" in said
        assert not other.requests


def test_a_page_that_is_no_forum_is_named(refusal, discourse):
    discourse.fault = lambda request: Answer(200, b"<html>hunter2")
    assert "not JSON" in refusal()
    discourse.fault = lambda request: Answer(200, {"current_user": "hunter2"})
    assert "unknown shape, at current_user" in refusal()


def test_its_file_is_private_and_has_one_user(refusal, discourse, tmp_path):
    file = tmp_path / f"discourse-{discourse.site.replace(':', '_')}.sqlite"
    with closing(Memory(file)):
        assert "Another connector is using" in refusal()
    assert file.stat().st_mode & 0o077 == 0
    file.write_text("not a database" * 100)
    assert "Cannot keep the place" in refusal()


def test_it_keeps_to_its_rate_and_waits_as_long_as_it_is_told(monkeypatch):
    slept = []
    monkeypatch.setattr(time, "sleep", slept.append)
    monkeypatch.setattr(time, "monotonic", lambda: sum(slept))
    headers = {"Api-Key": KEY, "Api-Username": "fopu"}
    with closing(FakeDiscourse()) as forum:
        forum.limit = 60
        for per_minute, refusals in [(60, 0), (6000, 1)]:
            with closing(Remote("It", address(forum.url, ""), headers, per_minute)) as remote:
                for _ in range(70):
                    remote.call("GET", "/posts.json")
            assert forum.limited == refusals
            slept.append(60)


def test_nothing_is_lost_or_doubled_through_kills_and_outages(
    discourse, discourse_keys, front, in_process, trained, abusive, spawn, wait_until, tmp_path
):
    front.service = service = in_process(trained, environment={"FOPU_API_KEY": SERVICE_KEY})
    service.http.headers["Authorization"] = f"Bearer {SERVICE_KEY}"
    chance, expected, rude = random.Random(0), [], []

    def grow(text, is_reported, at=None):
        post = discourse.post(text, at)
        expected.append(("post", str(post.id), text))
        if is_reported:
            discourse.flag(post, 100 + post.id, at=at)
            discourse.decide(post, AGREED, at=at)
            expected.append(("report", str(post.id), str(100 + post.id), "inappropriate"))
            expected.append(("upheld", str(post.id)))
        return post.id

    def start():
        arguments = discourse.url, "--service", front.url, "--act", "flag", "--history", "forever"
        return spawn("discourse", *arguments, FOPU_API_KEY=SERVICE_KEY, **discourse_keys)

    def kill_at(server, path):
        """The request takes effect, and the connector never learns that it did."""

        def fault(request):
            if request.path == path and len(request.body) > 2:
                process.kill()

        with server.lock:
            server.fault, process = fault, start()
        wait_until(lambda: process.poll() is not None)
        server.fault = lambda request: None

    for n in range(600):
        grow(f"Thanks, number {n}.", n % 20 == 0, 1e9 + n)
    kill_at(front, "/v1/events")
    rude += [grow(f"{abusive} {n}", False) for n in range(3)]
    kill_at(discourse, "/post_actions.json")
    discourse.decide(discourse.posts[rude[0]], AGREED)
    expected.append(("upheld", str(rude[0])))

    def flaky(request):
        return chance.choice([DROP, Answer(502, KEY)] + [None] * 12)

    discourse.fault = lambda request: Answer(503, KEY)
    process = start()
    wait_until(lambda: front.health()["state"] == "failing")
    assert "503" in front.health()["problem"]
    discourse.fault = front.fault = flaky
    for n in range(20):
        with discourse.lock:
            grow(f"Thanks again, number {n}.", n % 5 == 0)
    rude.append(grow(abusive, False))
    wait_until(lambda: len(front.accepted) >= len(expected) and len(discourse.own_flags()) >= 4)
    wait_until(lambda: front.health()["state"] == "following")
    process.terminate()
    assert process.wait() == 143

    assert sorted(front.news()) == sorted(expected)
    assert sorted(number for number, _ in discourse.own_flags()) == rude
    kept = b"".join(path.read_bytes() for path in tmp_path.iterdir())
    for private in (KEY, SERVICE_KEY, "Traceback", "Thanks", "users/101"):
        assert private.encode() not in kept
    assert not any(SERVICE_KEY in str(request.headers) for request in discourse.requests)
    assert not any(KEY in str(request.headers) for request in front.requests)
