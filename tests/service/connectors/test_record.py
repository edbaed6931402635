"""Facts to events, for any platform; and what Matrix's senders can make of an event."""

import json
from contextlib import closing
from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from fopu._service.connectors import ledger
from fopu._service.connectors.facts import Edited, Erased, Judged, Posted, Removed, Reported
from fopu._service.connectors.matrix.mapping import Accounts, Event, Timeline
from fopu._service.connectors.memory import Memory
from fopu._service.connectors.record import Change, Record
from fopu._service.connectors.service import _fitted
from fopu._service.storage.standing import standings
from fopu._service.web.native import Events


@pytest.fixture(scope="module")
def service(in_process):
    return in_process(reporter_cap=10**6)


@pytest.fixture
def events_of(tmp_path):
    with closing(Memory(tmp_path / "place")) as memory:
        runs = iter(range(10**6))

        def run(*pages):
            """Each page's events. `pages` are functions of an id that no other run has."""
            name, found = f"p{next(runs)}", []
            for page in pages:
                changes = ledger.changes(page(name), memory, ())
                found.append([event for change in changes for event in change.events()])
                for change in changes:
                    memory.save_record(change.post, change.record)
            return found

        yield run


def story(name, steps):
    facts = {
        "edit": lambda at: Edited(name, at, f"text {at}", alias=f"{name}-{at}"),
        "report": lambda at: Reported(name, at, f"reader {at}", None),
        "judge": lambda at: Judged(name, at, at % 2 == 0, "moderator"),
        "remove": lambda at: Removed(name, at),
    }
    return [Posted(name, 0, "text 0"), *(facts[step](at) for at, step in enumerate(steps, 1))]


@given(st.lists(st.sampled_from(["edit", "report", "judge", "remove"]), max_size=8), st.data())
def test_any_story_in_any_pages(events_of, service, steps, data):
    cuts = sorted(data.draw(st.sets(st.integers(0, len(steps)))) | {0, len(steps) + 1})
    pages = [lambda name, a=a, b=b: story(name, steps)[a:b] for a, b in pairwise(cuts)]
    *first, again, erasure = events_of(
        *pages, lambda name: story(name, steps), lambda name: [Erased(name)]
    )
    events = [event for page in first for event in page]
    assert again == []

    service.send(events)
    post = next(event["id"] for event in events)
    texts = dict(service.query(f"SELECT id, text FROM posts WHERE '{post}' IN (id, original)"))
    with service.database.read() as connection:
        said = standings(connection, texts)
    written, expected = "text 0", {"text 0": 0}
    for at, step in enumerate(steps, 1):
        written = f"text {at}" if step == "edit" else written
        expected[written] = expected.get(written, 0) + (step == "report")
    assert {text.decode(): len(said[id].reports) for id, text in texts.items()} == expected
    assert erasure == [{"type": "delete", "id": post}]


def test_a_post_that_the_last_release_sent_under_two_ids_is_edited_and_erased():
    """Its record is as that release wrote it."""
    stored = """{"created": 1.0, "revisions_sent": 2, "revisions": [
        {"at": 1.0, "digest": "a", "id": "p", "reported": true, "judged": true},
        {"at": 2.0, "digest": "b", "id": "p#2"}]}"""
    change = Change("p", Record.model_validate_json(stored))
    change.note(Edited("p", 3.0, "again"))
    assert [(event["type"], event["id"]) for event in change.events()] == [("edit", "p#2")]
    change.note(Erased("p"))
    assert [event["id"] for event in change.events()] == ["p", "p#2"]


def test_nothing_is_said_of_a_post_until_it_is_sent(events_of):
    early, late = events_of(
        lambda name: [Reported(name, 5, "reader", None), Judged(name, 6, True, "moderator")],
        lambda name: [Posted(name, 1, "text")],
    )
    assert (early, [event["type"] for event in late]) == ([], ["report", "verdict", "post"])


_WORDS = ["body", "formatted_body", "filename", "msgtype", "m.text", "format", "m.relates_to"]
_WORDS += ["org.matrix.custom.html", "rel_type", "m.replace", "event_id", "m.new_content", "\ud83d"]
_JSON = st.recursive(
    st.none() | st.integers() | st.sampled_from(_WORDS),
    lambda inner: st.lists(inner) | st.dictionaries(st.sampled_from(_WORDS[:-1]), inner),
    max_leaves=6,
)
_CONTENT = st.fixed_dictionaries(
    {"msgtype": st.just("m.text") | _JSON, "body": st.just("hi \ud83d") | _JSON},
    optional={
        "format": st.just("org.matrix.custom.html"),
        "formatted_body": _JSON,
        "m.new_content": _JSON,
        "m.relates_to": st.fixed_dictionaries(
            {"rel_type": st.just("m.replace"), "event_id": _JSON}
        ),
    },
)


@given(_CONTENT, st.integers(-(2**53), 2**53))
def test_whatever_a_matrix_event_holds_the_service_takes_it(events_of, content, time):
    def page(name):
        sent = {"type": "m.room.message", "sender": "@a:b", "event_id": f"${name}" + "x" * 250}
        event = Event.model_validate(sent | {"origin_server_ts": time, "content": content})
        return list(Timeline("!room", Accounts("@fopu:b"), 0, 2e9).message(event))

    (events,) = events_of(page)
    body = json.dumps(list(map(_fitted, events)), ensure_ascii=False).encode()
    assert len(Events.model_validate_json(body).root) == len(events)
