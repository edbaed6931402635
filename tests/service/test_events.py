"""What becomes of events, on both databases."""

import time
from dataclasses import replace
from datetime import UTC, datetime, timedelta

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fopu import Moderator
from fopu._service.learning.learner import Learner
from fopu._service.storage.standing import standings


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
    summary = service.summary()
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


@settings(max_examples=30)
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
    assert service.summary().rows == 0
    service.replica.refresh()
    assert service.get("/v1/status")["posts_waiting"] == 1

    service.learner = Learner(service.database, replace(service.settings, wait=0))
    summary = service.summary()
    assert (summary.rows, summary.reports) == (1, 1)


def test_a_late_report_corrects_the_model_once(in_process, trained, database_url):
    service, text = in_process(trained, database=database_url), "zorblat the quenk"
    service.send([post("a", text)])
    rows = service.summary().rows
    before = service.learner.model.score(text)

    service.send([report("a")])
    assert service.summary().rows == rows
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
    summary = service.summary()
    assert (summary.rows, summary.reports) == (6, 4)


def test_automated_reports_and_verdicts_teach_nothing(in_process):
    service = in_process()
    echoes = [report("a", automated=True), verdict("a", True, automated=True)]
    assert service.send([post("a"), *echoes]) == ["accepted", "ignored", "ignored"]
    summary = service.summary()
    assert (summary.reports, summary.verdicts) == (0, 0)


def test_a_hidden_post_is_neither_clean_nor_reported(service):
    service.send([post("a", "one", hidden=True), post("b", "two"), post("c", "three", hidden=True)])
    assert service.send([post("b", "two", hidden=True)]) == ["accepted"]
    summary = service.summary()
    assert (summary.rows, summary.hidden, summary.reports) == (3, 3, 0)
    assert service.get("/v1/reviews?queue=hidden")["open"]["hidden"] == 3

    service.send([verdict("a", True), verdict("b", False)])
    summary = service.summary()
    assert (summary.rows, summary.verdicts, summary.reports) == (3, 2, 0)


def test_news_finds_its_post_by_id(in_process):
    service = in_process()
    service.send([post("a"), post("b")])
    service.learn()
    for news in (report("a"), verdict("a", True)):
        service.send([news])
        assert service.summary().reports == 1


@pytest.mark.parametrize("batched", [False, True])
def test_of_verdicts_with_no_date_the_last_stands(service, batched):
    verdicts = [verdict("a", upheld) for upheld in (True, False, True, True)]
    batches = [verdicts] if batched else [[each] for each in verdicts]
    receipts = [receipt for batch in batches for receipt in service.send(batch)]
    assert receipts == ["accepted"] * 3 + ["duplicate"]
    with service.database.read() as connection:
        assert standings(connection, ["a"])["a"].verdict is True


def test_a_post_is_dismissed_once_each_of_its_reasons_is(shared_service):
    def verdict_after(*events):
        shared_service.send(list(events))
        with shared_service.database.read() as connection:
            return standings(connection, ["two reasons"])["two reasons"].verdict

    name = "two reasons"
    verdict_after(report(name, "ann", reason="Spam"), report(name, "bob", reason="off-topic"))
    assert verdict_after(verdict(name, False, reason="spam")) is None
    assert verdict_after(verdict(name, False, reason="Off Topic")) is False
    assert verdict_after(verdict(name, True, reason="spam")) is True
    assert verdict_after(verdict(name, False)) is False


@pytest.mark.parametrize("order", [1, -1])
def test_the_cap_goes_by_when_reports_were_made(service, order):
    def made(hours):
        return (datetime.now(UTC) - timedelta(hours=hours)).isoformat()

    daily = [report(n, at=made(24 * n)) for n in range(60)]
    assert set(service.send(daily[::order])) == {"accepted"}
    hourly = [report(f"h{n}", "bob", at=made(500 + n)) for n in range(5)]
    assert service.send(hourly[::order]) == ["accepted"] * 3 + ["capped"] * 2


def test_a_backfilled_post_does_not_wait_again(in_process):
    service = in_process(wait=3600)
    service.send([post("old", at="2020-01-01T00:00:00Z"), post("new")])
    assert service.summary().rows == 1


def test_each_reason_is_learned_and_scored_and_free_text_cannot_stop_that(in_process, stream):
    service = in_process(Moderator(by_reason=True))
    spam = [post(f"s{n}", f"cheap pills, order now: {stream.texts[n][:30]}") for n in range(100)]
    service.send([report(each["id"], f"by {each['id']}", reason="Spam") for each in spam])
    service.send([{**each, "reason": "insult"} for each in stream.reports(0, 2000)])
    service.send(
        [each for n in range(100) for each in (*stream.posts(20 * n, 20 * n + 20), spam[n])]
    )
    service.checkpoint()
    (result,) = service.score("cheap pills, order now")["results"]
    assert (result["outcome"], result["detail"]) == ("review", "spam")
    assert {name: each["flagged"] for name, each in result["reasons"].items()} == {
        "insult": False,
        "spam": True,
    }

    service.send([report(n, f"writer {n}", reason=f"because {n}") for n in range(40)])
    assert len(service.summary().reasons) == 17  # the most, and "other"


def test_one_account_cannot_get_a_phrase_flagged(in_process, trained, stream):
    service, phrase = in_process(trained), "purple monkey dishwasher"
    for n in range(5):
        text = f"{stream.texts[5000 + n].split('.')[0]}. {phrase}"
        service.send([*stream.events(100 * n, 100 * n + 100), post(f"p{n}", text), report(f"p{n}")])
    service.checkpoint()
    assert not service.score(phrase)["results"][0]["flagged"]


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
    summary = service.summary()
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
