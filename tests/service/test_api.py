"""Scoring, keys, sites and limits."""

import numpy as np
import pytest
from prometheus_client.parser import text_string_to_metric_families

from fopu._service.learning import auditing
from fopu._service.settings import MAX_BATCH, MAX_BODY_BYTES, MAX_TEXT_CHARACTERS
from fopu._service.web.keys import Keys

KEYS = {f"FOPU_{name.upper()}_KEY": name for name in ("score", "events", "admin", "api")}
TEXTS = {"texts": ["hello"]}
JSON = {"Content-Type": "application/json"}


@pytest.fixture(scope="module")
def service(in_process, trained):
    return in_process(trained)


@pytest.fixture(scope="module")
def locked(in_process):
    return in_process(environment=KEYS)


@pytest.mark.parametrize("count", [3, 300])
def test_scores_are_the_models(service, trained, stream, abusive, count):
    texts = [abusive, "my muslim neighbour", "", *stream.texts][:count]
    answer = service.post("/v1/score", {"texts": texts})
    assert answer["model_version"] == 1
    assert [each["score"] for each in answer["results"]] == trained.score(texts).tolist()
    assert [each["flagged"] for each in answer["results"]] == trained.flag(texts).tolist()
    assert answer["results"][1]["groups"] == ["religion"]


def test_a_quote_is_scored_beside_the_reply(service, abusive):
    texts = [abusive, f"> {abusive}\n\nCount me in."]
    plain, reply = service.post("/v1/score", {"texts": texts})["results"]
    assert (plain["outcome"], plain["cause"], plain["quote_score"]) == ("review", "score", None)
    assert (reply["outcome"], reply["quote_score"]) == ("allow", pytest.approx(plain["score"]))


def test_half_an_emoji_is_scored_as_a_replacement_character(service):
    answer = service.http.post("/v1/score", content='{"texts": ["cut \\ud83d"]}', headers=JSON)
    assert answer.json() == service.score("cut \ufffd")


def test_an_explanation_points_into_the_text(service, abusive):
    text = f"\U0001f600 {abusive}"
    words = service.post("/v1/explain", {"text": text})["words"]
    assert all(text[word["start"] : word["end"]] == word["word"] for word in words)
    assert max(word["effect"] for word in words) > 0


@pytest.mark.parametrize(
    ("method", "path", "body", "allowed"),
    [
        ("POST", "/v1/score", TEXTS, {"score"}),
        ("POST", "/v1/explain", {"text": "a"}, {"score", "admin"}),
        ("POST", "/v1/events", [], {"events"}),
        ("GET", "/v1/reviews", None, {"admin"}),
        ("GET", "/v1/models/1/file", None, {"admin"}),
        ("POST", "/v1/models/unpin", None, {"admin"}),
        ("GET", "/metrics", None, {"score", "events", "admin"}),
    ],
)
def test_each_key_opens_its_own_routes(locked, method, path, body, allowed):
    def status(key):
        headers = {"Authorization": f"Bearer {key}"}
        return locked.http.request(method, path, json=body, headers=headers).status_code

    for key in ("score", "events", "admin"):
        assert status(key) == (200 if key in allowed else 403)
    assert (status("api"), status("wrong"), status("")) == (200, 401, 401)


def test_only_health_answers_without_a_key(locked):
    for path, methods in locked.get("/openapi.json")["paths"].items():
        for method in methods:
            answer = locked.http.request(method, path.replace("{number}", "1"))
            assert (answer.status_code == 200) == (path == "/healthz")
            assert path == "/healthz" or "key" in answer.text


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Origin": "http://localhost"}, 200),
        ({"Host": "[::1]:8080"}, 200),
        ({"Origin": "https://proxy.example", "Sec-Fetch-Site": "same-origin"}, 200),
        ({"Origin": "https://other.example"}, 403),
        ({"Origin": "http://localhost:3000"}, 403),
        ({"Origin": "null"}, 403),
        ({"Sec-Fetch-Site": "same-site"}, 403),
    ],
)
def test_other_sites_are_refused(service, headers, status):
    assert service.http.post("/v1/events", json=[], headers=headers).status_code == status
    assert service.http.get("/v1/status", headers=headers).status_code == status


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({}, 200),
        ({"Host": "rebound.example", "Origin": "http://rebound.example"}, 401),
        ({"Host": "localhost.rebound.example"}, 401),
        ({"Host": "["}, 401),
        ({"X-Forwarded-For": "192.0.2.7"}, 401),
        ({"Forwarded": "for=192.0.2.7"}, 401),
    ],
)
def test_with_no_key_set_only_this_machine_scores_and_sends_events(service, headers, status):
    keyless = headers | {"Authorization": ""}
    assert service.http.post("/v1/events", json=[], headers=keyless).status_code == status
    assert service.http.post("/v1/score", json=TEXTS, headers=keyless).status_code == status
    assert service.http.get("/v1/status", headers=headers).status_code == 200


def test_with_no_key_set_the_console_needs_the_one_that_was_made_and_kept(service):
    answered = {
        path
        for path, methods in service.get("/openapi.json")["paths"].items()
        for method in methods
        if service.http.request(method, path, headers={"Authorization": ""}).status_code != 401
    }
    assert {path for path in answered if not path.startswith("/v1alpha1")} == {
        *("/healthz", "/metrics", "/v1/score", "/v1/explain", "/v1/moderations"),
        *("/v1/events", "/v1/heartbeats", "/v1/orders/take", "/v1/orders/settle"),
    }
    assert (service.settings.data / "admin.key").stat().st_mode & 0o777 == 0o600
    assert Keys({}).make(service.settings.data) == service.key


def test_a_name_keeps_its_key_unless_it_is_to_be_replaced(service):
    def works(key):
        return service.http.get("/v1/me", headers={"Authorization": f"Bearer {key}"}).is_success

    first = service.post("/v1/moderators", {"name": "Ann"})["key"]
    assert service.http.post("/v1/moderators", json={"name": "Ann "}).status_code == 409
    assert works(first)
    second = service.post("/v1/moderators", {"name": "Ann", "replace": True})["key"]
    assert (works(first), works(second)) == (False, True)


def test_with_a_key_any_host_name_will_do(locked):
    headers = {"Host": "moderation.example", "Authorization": "Bearer score"}
    assert locked.http.post("/v1/score", json=TEXTS, headers=headers).status_code == 200


def test_limits_are_refused_with_413(service):
    def status(path, **request):
        return service.http.post(path, **request).status_code

    assert status("/v1/score", json={"texts": ["a"] * MAX_BATCH}) == 200
    assert status("/v1/score", json={"texts": ["a"] * (MAX_BATCH + 1)}) == 413
    assert status("/v1/events", json=[{"type": "delete", "id": 1}] * (MAX_BATCH + 1)) == 413
    assert status("/v1/score", json={"texts": ["a" * (MAX_TEXT_CHARACTERS + 1)]}) == 413
    oversized = b" " * (MAX_BODY_BYTES + 1)
    assert status("/v1/score", content=oversized, headers=JSON) == 413
    assert status("/v1/score", content=iter([oversized]), headers=JSON) == 413


def test_strangers_cannot_use_up_a_keys_rate(in_process):
    http = in_process(environment=KEYS, rate_limit=1).http
    answers = [http.post("/v1/score", json=TEXTS) for _ in range(20)]
    limited = next(answer for answer in answers if answer.status_code == 429)
    assert limited.headers["Retry-After"] == "1"
    assert http.post("/v1/score", json=TEXTS, headers={"Authorization": "Bearer score"}).is_success
    assert http.get("/healthz").is_success


@pytest.mark.parametrize(
    ("content", "headers", "status", "detail"),
    [
        ('{"type": "report", "id": "private"}', JSON, 422, "reporter: Field required"),
        ('{"type": "private", "id": 1}', JSON, 422, "type must be one of"),
        ('{"type": "verdict", "id": 1, "upheld": "private"}', JSON, 422, "upheld"),
        ('{"type": "delete", "id": "private\\u0000"}', JSON, 422, "id"),
        ('{"type": "delete", "id": "private\\ud800"}', JSON, 422, "id"),
        ('{"private', JSON, 422, "not valid JSON"),
        pytest.param("[" * 100_000, JSON, 400, "parsing", id="nested"),
        ('{"type": "delete", "id": "private"}', {"Content-Type": "text/plain"}, 415, "JSON"),
    ],
)
def test_bad_input_is_named_but_not_quoted(service, content, headers, status, detail):
    answer = service.http.post("/v1/events", content=content, headers=headers)
    assert answer.status_code == status
    assert detail in answer.json()["detail"]
    assert "private" not in answer.text


def test_one_bad_event_refuses_its_whole_batch(service):
    good = {"type": "post", "id": "in a bad batch", "text": "hello"}
    assert service.http.post("/v1/events", json=[good, {"type": "post"}]).status_code == 422
    assert service.send([good]) == ["accepted"]


def test_metrics_count_requests_under_few_labels(in_process):
    service = in_process()
    service.score("hello")
    service.send([{"type": "post", "id": 1, "text": "hello"}] * 2)
    for path in ("/v1/models/7/file", "/made-up"):
        service.http.get(path)
    samples = {
        (sample.name, *sample.labels.values()): sample.value
        for family in text_string_to_metric_families(service.http.get("/metrics").text)
        for sample in family.samples
    }
    assert samples["fopu_requests_total", "/v1/score", "200"] == 1
    assert samples["fopu_requests_total", "/v1/models/{number}/file", "404"] == 1
    assert samples["fopu_requests_total", "other", "404"] == 1
    assert samples["fopu_events_total", "duplicate", "post"] == 1
    assert samples[("fopu_model_version",)] == 1


def test_a_reviewed_sample_reaches_the_audit_and_the_learner(in_process, trained, stream):
    service = in_process(trained)
    service.send(stream.events(0, 2000))
    service.learn()
    assert service.post("/v1/reviews/sample")["open"]["sample"] == 100
    cases = service.get("/v1/reviews")["cases"]
    for case in cases[:30]:
        service.post("/v1/reviews/verdict", {"id": case["id"], "upheld": case["flagged"]})
    assert service.get("/v1/reviews")["cases"][0] == cases[30]

    # This one was neither drawn nor reported, so it would bias the audit.
    drawn = {int(id) for (id,) in service.query(DRAWN)}
    found = next(n for n in np.flatnonzero(~stream.reported).tolist() if n not in drawn)
    service.send([{"type": "verdict", "id": found, "upheld": True}])
    assert service.summary().verdicts >= 25  # a text that repeats is corrected once
    auditing.refresh(service.database)
    (audit,) = service.get("/v1/audit")["history"]
    assert (audit["rows"], audit["labelled"]) == (2000, 30)
    gap = audit["groups"]["religion"]["gaps"]["flag_rate"]
    assert gap["low"] < gap["estimate"] < gap["high"]

    assert 90 <= service.post("/v1/reviews/sample")["open"]["sample"] <= 100
    assert len(service.query(DRAWN)) <= 130


DRAWN = "SELECT id FROM posts JOIN outcomes ON post = key WHERE chance IS NOT NULL"
