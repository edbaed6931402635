import json
import math
import os
import subprocess
import sys
from contextlib import ExitStack, closing
from urllib.parse import urlencode

import pytest

from fopu._service.connectors import remote
from fopu._service.connectors.loop import Connector, Options
from fopu._service.connectors.memory import Memory
from fopu._service.connectors.platform import Mode
from fopu._service.connectors.service import Service

from .fake_discourse import KEY, FakeDiscourse
from .servers import Loopback, forward


class Front(Loopback):
    """It puts a service of this process on a port, and notes the events that it accepts.

    `outcomes` overrules the model for some texts, so that a test need not train one.
    """

    def __init__(self, service):
        super().__init__()
        self.service, self.accepted, self.outcomes = service, [], {}

    def answer(self, request):
        answer = forward(request, self.service)
        if answer.status != 200 or request.path not in ("/v1/events", "/v1/score"):
            return answer
        sent, body = json.loads(request.body), json.loads(answer.body)
        if request.path == "/v1/events":
            results = zip(sent, body["results"], strict=True)
            self.accepted += [event for event, result in results if result == "accepted"]
        else:
            for text, result in zip(sent["texts"], body["results"], strict=True):
                if text in self.outcomes:
                    result["outcome"] = self.outcomes[text]
        return answer._replace(body=body)

    def news(self):
        """The events since the last call: each one's type, its id's last part, and its gist."""
        events, self.accepted = self.accepted, []
        return [_gist(event) for event in events]

    def card(self, post):
        return self.service.get(f"/v1/posts/card?{urlencode({'id': post})}")

    def texts(self, post):
        """Each text of an edited post, with its number of reports and its verdict."""
        return [
            (it["text"], len(it["reporters"]), it["verdict"]) for it in self.card(post)["edits"]
        ]

    def decide(self, post, upheld=None):
        """Give a verdict as the console does; or with none, withdraw it."""
        step = {"id": post, "act": True, "upheld": upheld}
        self.service.post(f"/v1/reviews/{'withdraw' if upheld is None else 'verdict'}", step)

    def last_order(self):
        order = self.service.get("/v1/orders")["orders"][0]
        return order["state"], order["note"]

    def has_seen(self, text):
        return any(text.encode() in request.body for request in self.requests)

    def health(self):
        return next(iter(self.service.get("/v1/connectors")["connectors"]), {"state": None})


def _gist(event):
    if event["type"] == "delete_author":
        return "delete_author", event["author"]
    name = event["id"].rpartition("/")[2]
    match event["type"]:
        case "post":
            return "hidden" if event["hidden"] else "post", name, event["text"]
        case "edit":
            return "edit", name, event["text"]
        case "report":
            return "report", name, event["reporter"].rpartition("/")[2], event["reason"]
        case "verdict":
            return "upheld" if event["upheld"] else "dismissed", name
    return "delete", name


@pytest.fixture(autouse=True)
def quick_retries(monkeypatch):
    monkeypatch.setattr(remote, "RETRY_SECONDS", (0, 0, 0))


@pytest.fixture
def quick_orders(monkeypatch):
    monkeypatch.setattr("fopu._service.storage.orders.GRACE_SECONDS", 0)
    monkeypatch.setattr("fopu._service.web.orders.LEASE_SECONDS", 0)


@pytest.fixture
def front(in_process, trained):
    with closing(Front(in_process(trained))) as front:
        yield front


@pytest.fixture
def discourse(request):
    with closing(FakeDiscourse(getattr(request, "param", "below"))) as fake:
        yield fake


@pytest.fixture
def discourse_keys():
    return {"DISCOURSE_API_KEY": KEY, "DISCOURSE_API_USERNAME": "fopu"}


@pytest.fixture
def connect(tmp_path):
    """Start a connector, to be polled by the test. Starting another is a restart."""
    with ExitStack() as stack:

        def start(platform, front, mode="watch", history=math.inf, skipped=()):
            stack.close()
            memory = stack.enter_context(closing(Memory(tmp_path / "place.sqlite")))
            service = Service(front.url, {})
            stack.callback(service.close)
            stack.callback(platform.remote.close)
            options = Options("the forum", Mode(mode), history, 0.01, skipped)
            connector = Connector(platform, service, memory, options)
            connector.start()
            return connector

        yield start


@pytest.fixture
def spawn(tmp_path):
    """Run `fopu connect` as a process. All of them write to `tmp_path / "log"`."""
    with ExitStack() as stack:

        def start(*arguments, **environment):
            quick = ["--interval", "0.05", "--rate-limit", "60000", "--data", tmp_path]
            command = [sys.executable, "-m", "fopu", "connect", *map(str, [*arguments, *quick])]
            with (tmp_path / "log").open("a") as log:
                process = subprocess.Popen(
                    command, stdout=log, stderr=log, env=os.environ | environment
                )
            stack.callback(process.wait)
            stack.callback(process.kill)
            return process

        yield start
