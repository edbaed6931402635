"""Verdicts that go to a platform by webhook, checked with the standard's own library."""

import time
from contextlib import closing

import pytest
import standardwebhooks

from fopu._service.storage import orders
from fopu._service.webhook import Webhook

from .servers import DROP, Answer, Loopback

SECRET = "whsec_" + "c2VjcmV0" * 5
ENVIRONMENT = {"FOPU_WEBHOOK_SECRET": SECRET}


@pytest.fixture
def platform():
    with closing(Loopback()) as platform:
        yield platform


def told(platform):
    check = standardwebhooks.Webhook(SECRET).verify
    messages = [check(request.body, dict(request.headers)) for request in platform.requests]
    return [(message["type"], message["data"]["id"]) for message in messages]


def test_a_verdict_is_signed_retried_in_order_and_sent_nowhere_else(
    in_process, database_url, platform, monkeypatch
):
    service = in_process(database=database_url, webhook=platform.url)
    webhook, clock = Webhook(platform.url, ENVIRONMENT), [time.time() - 200]
    monkeypatch.setattr(orders, "time", type("Clock", (), {"time": lambda: clock[0]}))

    def after(seconds):
        clock[0] += seconds
        while webhook.deliver_next(service.database):
            pass

    def decide(id, path="verdict", **step):
        service.post(f"/v1/reviews/{path}", {"id": id, "act": True, **step})

    service.send([{"type": "post", "id": id, "text": id} for id in ("a", "slip", "quiet")])
    decide("a", upheld=True)
    decide("slip", upheld=True)
    decide("quiet", upheld=True, act=False)
    after(orders.GRACE_SECONDS - 1)
    decide("slip", "withdraw")
    assert not platform.requests

    with closing(Loopback()) as other:
        monkeypatch.setenv("http_proxy", other.url)
        faults = iter([DROP, Answer(307, b"", [("Location", other.url)])])
        platform.fault = lambda request: next(faults, None)
        after(2)
        decide("a", "withdraw")
        after(6)
        assert "answered 307" in service.get("/v1/orders")["orders"][-1]["note"]
        after(11)
        assert not other.requests
    assert told(platform) == [("post.upheld", "a")] * 3 + [("post.withdrawn", "a")]
    assert len({request.headers["webhook-id"] for request in platform.requests}) == 2
    assert [it["state"] for it in service.get("/v1/orders")["orders"]] == [
        "done",
        "cancelled",
        "done",
    ]

    platform.fault = lambda request: Answer(500)
    decide("slip", upheld=False)
    clock[0] += 10
    monkeypatch.setattr("fopu._service.webhook._MOST_ATTEMPTS", 2)
    after(0)
    after(10)
    assert service.get("/v1/orders")["orders"][0]["state"] == "failed"
    assert "orders" in {warning["kind"] for warning in service.get("/v1/status")["warnings"]}


@pytest.mark.parametrize(
    ("url", "secret", "message"),
    [("file:///hook", SECRET, "must look like"), ("http://127.0.0.1", "hunter2", "needs a secret")],
)
def test_a_bad_webhook_is_named(run_cli, monkeypatch, tmp_path, url, secret, message):
    monkeypatch.setenv("FOPU_WEBHOOK_SECRET", secret)
    assert message in run_cli("serve", "--webhook", url, "--data", tmp_path, expect=2).err
