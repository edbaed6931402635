"""Two servers on one PostgreSQL."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from fopu._service.learning.learner import Learner, SupersededError


def test_all_take_events_one_learns_and_another_takes_over(
    serve, postgresql, postgresql_url, stream, wait_until
):
    arguments = ("--database", postgresql_url, "--wait", 0, "--checkpoint-every", 1)
    first = serve(*arguments)
    first.await_log("is learning")
    second = serve(*arguments)

    batches = [stream.events(start, start + 100) for start in range(0, 1000, 100)]
    with ThreadPoolExecutor(4) as pool:
        twice = [pool.submit(each.send, batch) for batch in batches for each in (first, second)]
    receipts = [receipt for sent in twice for receipt in sent.result()]
    assert receipts.count("accepted") == receipts.count("duplicate") == sum(map(len, batches))
    second.await_rows(1000)
    wait_until(lambda: second.score("hello")["model_version"] > 1)
    assert "is learning" not in second.log

    first.send(stream.events(1000, 1500))
    first.kill()
    second.send(stream.events(1500, 2000))
    second.await_rows(2000)

    postgresql.stop()
    try:
        assert second.http.post("/v1/events", json=stream.posts(2000, 2001)).status_code == 503
        assert len(second.score("hello")["results"]) == 1
    finally:
        postgresql.start()
    second.send(stream.events(2000, 2100))
    second.await_rows(2100)
    summary = second.get("/v1/status")["summary"]
    assert (summary["rows"], summary["reports"]) == (2100, stream.reported[:2100].sum())
    assert "Traceback" not in second.log


def test_a_learner_that_lost_its_turn_can_write_nothing(in_process, database_url, stream):
    service = in_process(database=database_url)
    service.send(stream.events(0, 10))
    service.learn()
    successor = Learner(service.database, service.settings)
    service.send(stream.events(10, 20))
    assert successor.step()
    for act in (service.learner.step, service.learner.checkpoint):
        with pytest.raises(SupersededError):
            act()


def test_only_one_leads_at_a_time(in_process, database_url):
    database = in_process(database=database_url).database
    with database.leadership() as leader, database.leadership() as other:
        assert leader and not other
