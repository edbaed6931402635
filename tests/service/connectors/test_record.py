"""What any platform notes, as events; and what Matrix's senders can make of an event."""

import json
from contextlib import closing
from functools import partial
from itertools import pairwise
from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from fopu._service.connectors.ledger import Ledger
from fopu._service.connectors.matrix.payloads import Event
from fopu._service.connectors.matrix.rooms import Room, Rooms
from fopu._service.connectors.matrix.timeline import Cursor, Timeline
from fopu._service.connectors.memory import Memory
from fopu._service.connectors.service import fitted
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
            """Each page's events. A page notes things in a ledger, of an id that is this run's."""
            name, found = f"p{next(runs)}", []
            for page in pages:
                page(ledger := Ledger(memory), name)
                records = ledger.records.items()
                found.append(
                    [fitted(it) for id, record in records for it in record.take_events(id)]
                )
                memory.save(ledger.records)
            return found

        yield run


def tell(steps, first, stop, ledger, name):
    for at, step in list(enumerate(["post", *steps]))[first:stop]:
        match step:
            case "post":
                ledger.posted(name, at, "text 0")
            case "edit":
                ledger.edited(name, at, f"text {at}")
            case "report":
                ledger.reported(name, at, f"reader {at}", None)
            case "judge":
                ledger.judged(name, at, at % 2 == 0, "moderator")
            case "removed":
                ledger[name].removed = at
            case "erased":
                ledger[name].erased = True


@given(st.lists(st.sampled_from(["edit", "report", "judge", "removed"]), max_size=8), st.data())
def test_any_story_in_any_pages(events_of, service, steps, data):
    cuts = sorted(data.draw(st.sets(st.integers(0, len(steps)))) | {0, len(steps) + 1})
    pages = [partial(tell, steps, *bounds) for bounds in [*pairwise(cuts), (0, None)]]
    *first, again, erasure = events_of(*pages, partial(tell, ["erased"], 1, 2))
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


def test_nothing_is_said_of_a_post_until_it_is_sent(events_of):
    steps = ["report", "judge"]
    early, late = events_of(partial(tell, steps, 1, 3), partial(tell, steps, 0, 1))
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
    def page(ledger, name):
        sent = {"type": "m.room.message", "sender": "@a:b", "event_id": f"${name}" + "x" * 250}
        event = Event.model_validate(sent | {"origin_server_ts": time, "content": content})
        rooms = Rooms(None, ["!room"], ())
        rooms.remote = SimpleNamespace(get=lambda shape, *_, **__: shape(chunk=[event]))
        Timeline(rooms, Room(room_id="!room"), Cursor(), ledger).read_page("head")

    (events,) = events_of(page)
    body = json.dumps(events, ensure_ascii=False).encode()
    assert len(Events.model_validate_json(body).root) == len(events)
