"""What becomes of events, on both databases."""

import time
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from fopu._service.learning.learner import Learner
from fopu._service.storage.log import standings


def post(id, text="hello there", **more):
    return {"type": "post", "id": id, "text": text, **more}


def report(id, reporter="ann", **more):
    return {"type": "report", "id": id, "reporter": reporter, **more}


def verdict(id, upheld, **more):
    return {"type": "verdict", "id": id, "upheld": upheld, **more}


def delete(id):
    return {"type": "delete", "id": id}


@pytest.fixture
def service(in_process, database_url):
    return in_process(database=database_url, reporter_cap=3)


@pytest.fixture(scope="module")
def shared_service(in_process):
    return in_process(reporter_cap=10**6)


def test_an_event_sent_twice_counts_once(service):
    events = [report("a"), post("a"), verdict("a", True), post("b"), delete("b")]
    assert service.send([*events, report("a")]) == ["accepted"] * 5 + ["duplicate"]
    assert service.send(events) == ["duplicate"] * 5
    assert service.post("/v1/events", post("a", "edited")) == {"results": ["duplicate"]}
    summary = service.learn()
    assert (summary.rows, summary.reports) == (1, 1)


HISTORY = [
    post("", hidden=True),
    post(""),
    report("", "ann"),
    report("", "bob"),
    verdict("", True, at="2026-01-01T10:00:00Z"),
    verdict("", False, at="2026-01-01T13:00:00+02:00"),
    verdict("", True, at="2026-01-01T12:00:00Z"),
    delete(""),
]


@given(st.data(), st.lists(st.sampled_from(HISTORY), min_size=1, max_size=6))
def test_order_and_repeats_do_not_change_how_a_post_stands(shared_service, data, events):
    first, second = (f"{side}-{time.monotonic_ns()}" for side in "ab")
    shared_service.send([{**event, "id": first} for event in events])
    for event in data.draw(st.permutations(events + events[:2])):
        shared_service.send([{**event, "id": second}])
    with shared_service.database.read() as connection:
        found = standings(connection, [first, second])
    assert found[first] == found[second]
    texts = dict(shared_service.query("SELECT id, text FROM posts"))
    assert texts.get(first) == texts.get(second)
    assert not (delete("") in events and texts.get(first))


def test_a_post_waits_for_its_reports(in_process):
    service = in_process(wait=3600)
    service.send([post("a"), report("a")])
    assert service.learn().rows == 0
    service.replica.refresh()
    assert service.get("/v1/status")["posts_waiting"] == 1

    service.learner = Learner(service.database, replace(service.settings, wait=0))
    summary = service.learn()
    assert (summary.rows, summary.reports) == (1, 1)


def test_a_late_report_corrects_the_model_once(in_process, trained, database_url):
    service, text = in_process(trained, database=database_url), "zorblat the quenk"
    service.send([post("a", text)])
    rows = service.learn().rows
    before = service.learner.model.score(text)

    service.send([report("a")])
    assert service.learn().rows == rows
    corrected = service.learner.model.score(text)
    assert corrected > before

    service.send([report("a"), report("a", "bob")])
    service.learn()
    assert service.learner.model.score(text) == corrected


def test_one_reporter_is_capped(service):
    service.send([post(n, f"post {n}") for n in range(6)])
    receipts = service.send([report(0), report(1)]) + service.send([report(n) for n in (2, 3, 4)])
    assert receipts == ["accepted"] * 3 + ["capped"] * 2
    assert service.send([report(3), report(4, "bob")]) == ["duplicate", "accepted"]
    summary = service.learn()
    assert (summary.rows, summary.reports) == (6, 4)


def test_automated_reports_and_verdicts_teach_nothing(in_process):
    service = in_process()
    echoes = [report("a", automated=True), verdict("a", True, automated=True)]
    assert service.send([post("a"), *echoes]) == ["accepted", "ignored", "ignored"]
    summary = service.learn()
    assert (summary.reports, summary.verdicts) == (0, 0)


def test_a_hidden_post_is_learned_only_once_someone_has_judged_it(service):
    service.send([post("a", "one", hidden=True), post("b", "two"), post("c", "three", hidden=True)])
    assert service.send([post("b", "two", hidden=True)]) == ["accepted"]
    assert service.learn().rows == 0
    assert service.get("/v1/reviews?queue=hidden")["open"]["hidden"] == 3

    service.send([verdict("a", True), verdict("b", False)])
    summary = service.learn()
    assert (summary.rows, summary.reports) == (2, 1)


def test_any_text_is_stored_as_it_came(service):
    text = "nul \0 '; DROP TABLE posts; -- \U0001f600 \u202e"
    service.send([post("a", text), report("a")])
    half_emoji = b'[{"type": "post", "id": "b", "text": "cut \\ud83d", "hidden": true}]'
    headers = {"Content-Type": "application/json"}
    service.http.post("/v1/events", content=half_emoji, headers=headers).raise_for_status()
    service.learn()
    assert service.get("/v1/reviews?queue=reported")["cases"][0]["text"] == text
    assert service.get("/v1/reviews?queue=hidden")["cases"][0]["text"] == "cut \ufffd"


def test_a_flood_of_group_names_does_not_stop_the_learner(in_process):
    service = in_process()
    service.send([post(n, f"post {n}", group=f"team {n}") for n in range(400)])
    summary = service.learn()
    assert summary.rows == 400
    assert "team 0" in {group.name for group in summary.groups}


def test_neither_a_deleted_text_nor_a_reporter_is_left_in_the_files(in_process):
    service = in_process()
    secret, address = "my-private-confession " * 400, "ann@example.org"
    service.send([post("a", secret), report("a", address, ip="192.0.2.7"), post("b", "kept-text")])
    service.checkpoint()
    service.send([delete("a"), delete("late"), post("late", secret)])
    service.learn()
    assert service.database.scrub()

    on_disk = b"".join(path.read_bytes() for path in service.settings.data.iterdir())
    assert b"kept-text" in on_disk
    for private in (b"my-private-confession", address.encode(), b"192.0.2.7"):
        assert private not in on_disk


def test_retention_drops_what_is_old_and_learned(in_process, database_url):
    service = in_process(database=database_url, retention=3600)
    service.send([post("old"), report("old"), report("young"), report("never posted")])
    service.learn()
    with service.database.write() as connection:
        for table, column in (
            ("posts", "received"),
            ("events", "received"),
            ("lessons", "created"),
        ):
            connection.exec_driver_sql(f"UPDATE {table} SET {column} = {column} - 7200")
    service.send([post("young")])
    service.learn()
    assert service.learner.expire() == 0  # a crash now would need the old text again

    service.checkpoint()
    assert service.learner.expire() > 0
    assert service.query("SELECT id FROM posts") == [("young",)]
    assert service.query("SELECT post_id FROM events") == [("young",)]
    assert service.query("SELECT count(*) FROM outcomes") == [(1,)]
    assert service.query("SELECT number FROM lessons") == [(2,)]
