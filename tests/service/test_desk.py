"""A post's place and edits, its card, search, and the queue that follows the served model."""

import time
from datetime import UTC, datetime
from urllib.parse import urlencode

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fopu._service.storage import search
from fopu._service.storage.standing import standings

KIND = "Thanks for lending me the ladder on Sunday."


def at(minute):
    return datetime.fromtimestamp(1.7e9 + 60 * minute, UTC).isoformat()


def post(id, text="hello there", **more):
    return {"type": "post", "id": id, "text": text, **more}


def edit(id, text, **more):
    return {"type": "edit", "id": id, "text": text, **more}


def report(id, reporter="ann", **more):
    return {"type": "report", "id": id, "reporter": reporter, **more}


def card(service, id):
    return service.get(f"/v1/posts/card?{urlencode({'id': id})}")


def found(service, query, **more):
    answer = service.post("/v1/posts/search", {"query": query, **more})
    return [case["id"] for case in answer["cases"]]


@pytest.fixture
def service(in_process, trained, database_url):
    return in_process(trained, database=database_url)


@pytest.fixture(scope="module")
def shared(in_process, trained):
    return in_process(trained, reporter_cap=10**6)


def test_a_field_that_is_dropped_is_named_and_refuses_nothing(shared):
    events = [post("odd", ip="192.0.2.7", author={"name": "sam"}, parent=7), report("odd", note="")]
    assert shared.post("/v1/events", events) == {
        "results": ["accepted", "accepted"],
        "dropped_fields": ["author", "ip", "note"],
    }
    assert (card(shared, "odd")["author"], card(shared, "odd")["parent"]) == (None, "7")


def test_a_card_shows_the_post_in_its_place_which_changes_no_score(service, trained, abusive):
    talk = [post(n, f"<p>Line {n}</p>", thread="t", author="ann", at=at(n)) for n in range(9)]
    talk[4] = post(4, abusive, thread="t", author="sam", parent=0, url="https://f/4", at=at(4))
    service.send([*talk[::-1], post("far", thread="u", author="sam", at=at(5))])
    service.send([edit(0, "Line 0, mended"), report(4, reason="Spam", at=at(20))])
    service.post("/v1/reviews/verdict", {"id": "far", "upheld": False})
    service.learn()
    shown = service.post("/v1/reviews/next", {"seat": "a", "queue": "reported"})["case"]
    assert (shown["author"], shown["url"]) == ("sam", "https://f/4")
    assert datetime.fromisoformat(shown["at"]).isoformat() == at(4)
    assert shown["score"] == trained.score(abusive)
    assert shown["replies_to"]["excerpt"] == "Line 0, mended"
    around = [each["excerpt"] for each in shown["before"] + shown["after"]]
    assert around == [f"Line {n}" for n in (1, 2, 3, 5, 6, 7)]
    assert shown["record"] == {"posts": 2, "upheld": 0, "dismissed": 1}
    assert [(it["kind"], it["reason"]) for it in shown["history"]] == [("report", "spam")]


def test_an_edit_is_judged_afresh_and_news_stays_with_its_text(service, abusive):
    service.send([post("bait", KIND, at=at(0)), post("sorry", abusive + "!", at=at(0))])
    service.send([{"type": "verdict", "id": "bait", "upheld": False}, report("sorry", at=at(1))])
    edits = [edit("bait", abusive), edit("sorry", "I take that back.", at=at(2))]
    assert service.send(edits + edits) == ["accepted"] * 2 + ["duplicate"] * 2
    service.send([{"type": "verdict", "id": "sorry", "upheld": True}])
    service.learn()
    (switched,) = service.get("/v1/reviews?queue=unreported")["cases"]
    assert (switched["post"], switched["text"]) == ("bait", abusive)
    assert [each["verdict"] for each in card(service, "sorry")["edits"]] == [True, None]

    service.send([{"type": "delete", "id": "bait"}, edit("bait", "too late")])
    assert len(service.query("SELECT key FROM posts WHERE text IS NOT NULL")) == 2


def test_a_draft_is_neither_queued_nor_learned(shared, abusive):
    rows = shared.summary().rows
    shared.send([post("draft", abusive), edit("draft", KIND)])
    assert shared.summary().rows == rows + 1
    assert "draft" not in shared.queue("unreported")


STORY = [
    post("", "first", at=at(0), author="sam"),
    report("", "ann", at=at(1)),
    edit("", "second", at=at(2)),
    report("", "bob", at=at(3)),
    edit("", "third", at=at(4)),
    report("", "cat", at=at(5)),
    report("", "dan", at=at(6)),
]


@settings(max_examples=20)
@given(st.permutations(STORY + STORY[1:4]))
def test_edits_and_reports_may_come_in_any_order(shared, events):
    name = str(time.monotonic_ns())
    for event in events:
        shared.send([{**event, "id": name}])
    rows = shared.query(f"SELECT id, text, author FROM posts WHERE '{name}' IN (id, original)")
    with shared.database.read() as connection:
        said = standings(connection, [id for id, _, _ in rows])
    assert {text: (len(said[id].reports), said[id].replaced, by) for id, text, by in rows} == {
        b"first": (1, True, "sam"),
        b"second": (1, True, "sam"),
        b"third": (2, False, "sam"),
    }


def test_any_post_is_found_by_id_link_author_or_words(service):
    service.send(
        [
            post("forum.example/p/1", "Un CAFÉ, s'il vous plaît\0", url="https://f.example/t/a/9"),
            post("!room/$event", "你好世界 OR cafe", author="@sam:example.org"),
            *(post(n, f"filler number {n}", author="ann") for n in range(70)),
            edit("!room/$event", "Привет"),
        ]
    )
    assert service.post("/v1/posts/search", {"query": "cafe"})["unindexed"] == 73
    service.do_chores()
    (greeting,) = found(service, "ПРИВЕТ")
    for query, ids in {
        "café": ["!room/$event", "forum.example/p/1"],
        "plait CAFE": ["forum.example/p/1"],
        "世界": ["!room/$event"],
        "界世": [],
        '"cafe OR * \\ & !:': ["!room/$event"],
        "https://f.example/t/a/9/?u=ann": ["forum.example/p/1"],
        "https://forum.example/p/1": ["forum.example/p/1"],
        "!room/$event": [greeting, "!room/$event"],
        "@sam:example.org": [greeting, "!room/$event"],
        "%00": [],
    }.items():
        assert found(service, query) == ids, query
    for query in ("filler", "Ann"):
        first = service.post("/v1/posts/search", {"query": query})
        ids = [case["id"] for case in first["cases"]] + found(service, query, before=first["next"])
        assert ids == [str(n) for n in reversed(range(70))]


def test_deleting_an_author_erases_all_that_was_stored_of_them(service):
    theirs = {"author": "zebedee", "thread": "quagga", "url": "https://okapi.example", "at": at(0)}
    service.send([post("a", "aardvark", **theirs), edit("a", "wombat"), post("b", "kept ibex")])
    service.do_chores()
    service.send([post("c", "narwhal", **theirs)])
    deletion = {"type": "delete_author", "author": "zebedee"}
    assert service.send([deletion, deletion]) == ["accepted", "duplicate"]
    service.send([post("late", "axolotl", **theirs), edit("late", "pangolin")])
    service.do_chores()
    private = ["zebedee", "quagga", "okapi", "aardvark", "wombat", "narwhal", "axolotl", "pangolin"]
    assert [found(service, word) for word in [*private, "ibex"]] == [[]] * 8 + [["b"]]
    assert not any(word in str(service.query("SELECT * FROM posts")) for word in private)

    while search.compact(service.database):
        pass
    assert service.database.scrub()
    on_disk = b"".join(path.read_bytes() for path in service.settings.data.iterdir())
    # The index keeps a word without the letters that it shares with the one before.
    assert [word for word in private if word[1:].encode() in on_disk] == []


def test_the_queue_and_the_preview_follow_the_served_version_and_its_thresholds(in_process, stream):
    service, texts = in_process(), stream.texts[:2000]

    def missed():
        service.do_chores()
        results = [
            each
            for start in (0, 1000)
            for each in service.post("/v1/score", {"texts": texts[start : start + 1000]})["results"]
        ]
        flagged = [n for n, each in enumerate(results) if each["outcome"] != "allow"]
        worst_first = sorted(flagged, key=lambda n: -results[n]["score"])
        assert service.queue("unreported") == [
            str(n) for n in worst_first if not stream.reported[n]
        ]
        return len(flagged)

    service.send(stream.events(0, 2000))
    service.checkpoint()
    strict = {"categories": [{"review": {"kind": "share", "value": 0.03}}]}
    assert service.post("/v1/thresholds/preview", strict)["unscored"] == 2000
    flagged = missed()
    preview = service.post("/v1/thresholds/preview", strict)
    assert (preview["model_version"], preview["unscored"]) == (2, 0)
    service.put("/v1/thresholds", strict)
    assert 0 < missed() == preview["shifts"][0]["after"]["review"] < flagged
    assert service.query("SELECT DISTINCT version FROM outcomes") == [(1,)]  # the audit's scores
    service.post("/v1/models/1/pin")
    missed()


def test_copies_are_one_card_and_go_together(service, abusive):
    def take(seat, **more):
        return service.post("/v1/reviews/next", {"seat": seat, **more})["case"]

    service.send([post(n, abusive) for n in range(3)])
    service.learn()
    assert take("ann", skip=["0"]) is None
    shown = take("ann")
    assert (shown["id"], [each["id"] for each in shown["copies"]]) == ("0", ["1", "2"])
    assert take("bob") is None

    step = {"id": "0", "copies": ["1", "2"], "seat": "ann"}
    service.post("/v1/reviews/verdict", step | {"upheld": True})
    assert service.queue("unreported") == []
    service.do_chores()
    service.post("/v1/reviews/withdraw", step)
    assert service.queue("unreported") == ["0", "1", "2"]

    service.send([{"type": "verdict", "id": "1", "upheld": False}])
    service.do_chores()
    assert service.queue("unreported") == []
    service.post("/v1/reviews/withdraw", {"id": "1"})
    service.do_chores()
    assert service.queue("unreported") == ["0", "1", "2"]


def test_a_seat_withdraws_only_its_own_verdict(shared):
    shared.send([post("disputed")])
    shared.post("/v1/reviews/verdict", {"id": "disputed", "upheld": True, "seat": "ann"})
    shared.post("/v1/reviews/verdict", {"id": "disputed", "upheld": False})
    for receipt in ("accepted", "duplicate"):
        answer = shared.post("/v1/reviews/withdraw", {"id": "disputed", "seat": "ann"})
        assert (answer["results"], card(shared, "disputed")["verdict"]) == ([receipt], False)
    kinds = [each["kind"] for each in card(shared, "disputed")["history"]]
    assert kinds == ["upheld", "dismissed", "withdrawn"]
    assert shared.get("/v1/actions")["actions"][0]["excerpt"] == "hello there"


def test_a_reason_lists_only_its_own_posts(in_process, by_reason):
    service = in_process(by_reason)
    service.put("/v1/thresholds", {"categories": [{"review": {"kind": "score", "value": 1e-6}}]})
    both = "Cheap pills at my shop. Your sort are all vermin"
    service.send([post("both", both), post("told", both + "!"), report("told", reason="off_topic")])
    service.learn()
    (result,) = service.score(both)["results"]
    assert all(each["flagged"] for each in result["reasons"].values())
    for reason in result["reasons"]:
        assert service.queue("unreported", reason=reason) == ["both"] * (reason == result["detail"])
        assert service.queue("reported", reason=reason) == []
    assert service.get("/v1/reviews?reason=off_topic")["unfiltered"]["unreported"] == 1
    assert service.http.post("/v1/reporters/lookup", json={"name": "nobody"}).status_code == 404
