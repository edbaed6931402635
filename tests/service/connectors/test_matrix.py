"""The Matrix connector, against a real Synapse and the real service."""

import time
from functools import partial
from itertools import compress, islice
from types import SimpleNamespace
from urllib.parse import urlencode

import pytest
from playwright.sync_api import expect

from fopu import FopuError
from fopu._service.connectors.matrix import client, payloads, timeline
from fopu._service.connectors.matrix.client import Matrix
from fopu._service.connectors.remote import Remote, RemoteError

from .servers import Answer
from .synapse import PYTHON, Synapse


@pytest.fixture(scope="module")
def synapse(need, wait_until, tmp_path_factory):
    need(PYTHON.exists(), "needs Synapse: run scripts/setup-synapse")
    synapse = Synapse(tmp_path_factory.mktemp("synapse"))
    try:
        wait_until(synapse.is_up, "Synapse")
        yield synapse
    finally:
        synapse.stop()


@pytest.fixture(scope="module")
def users(synapse):
    names = ["fopu", "moderator", "author", "reader", "bot"]
    return SimpleNamespace(**{name: synapse.register(name, name == "fopu") for name in names})


@pytest.fixture
def room(users):
    powers = {"users": {users.bot.id: 50, users.moderator.id: 100}}
    members = [users.author, users.reader, users.bot]
    return users.moderator.create(
        members=members, room_version="11", power_level_content_override=powers
    )


@pytest.fixture
def follow(connect, synapse, users, front):
    def start(*rooms, token=users.fopu.token, **options):
        platform = Matrix(
            synapse.url, {"MATRIX_ACCESS_TOKEN": token}, 600_000, rooms, [users.bot.id]
        )
        connector = connect(platform, front, **options)
        connector.poll()
        return connector

    return start


def short(post):
    return post.rpartition("/")[2]


def own_reports(users, room):
    path = f"/_synapse/admin/v1/event_reports?dir=f&user_id={users.fopu.id}&room_id={room}"
    reports = users.fopu.call("GET", path)["event_reports"]
    return [(f"{room}/{report['event_id']}", report["reason"]) for report in reports]


def test_only_what_was_said_in_public_is_read(users, room, follow, front, monkeypatch):
    monkeypatch.setattr(client, "LISTS_SECONDS", 0)
    direct = users.author.create("trusted_private_chat", [users.reader], is_direct=True)
    users.reader.report(users.author.say(direct, "secret"))
    users.author.say(room, "one")
    users.moderator.set(room, "m.room.join_rules", join_rule="invite")
    users.reader.report(users.author.say(room, "secret"))
    users.moderator.set(room, "m.room.join_rules", join_rule="public")
    users.author.say(room, "two")
    connector = follow()
    users.author.say(users.author.create(room_version="12"), "three")
    connector.poll()
    news = front.news()
    assert [(kind, text) for kind, _, text in news[-3:]] == [
        ("post", text) for text in ("one", "two", "three")
    ]
    assert not front.has_seen("secret")
    assert direct not in users.fopu.call("GET", "/joined_rooms")["joined_rooms"]


def test_history_keeps_what_moderators_removed_and_not_what_authors_did(
    users, room, follow, front, monkeypatch
):
    for module in (client, payloads, timeline):
        monkeypatch.setattr(module, "PAGE", 2)
    users.reader.report(users.author.say(room, "before the history"))
    time.sleep(0.3)
    began = time.time()
    removed, regretted, filtered = (users.author.say(room, text) for text in "abc")
    for reporter, post in [
        (users.reader, removed),
        (users.reader, regretted),
        (users.bot, filtered),
    ]:
        reporter.report(post, "Racist! And he lives at 5 Elm Road")
    users.moderator.redact(removed)
    users.author.redact(regretted)
    users.bot.redact(filtered)
    follow(room, history=time.time() - began + 0.25)
    assert front.news() == [
        ("report", short(removed), users.reader.id, "hate"),
        ("upheld", short(removed)),
        ("post", short(removed), "a"),
        ("hidden", short(filtered), "c"),
    ]
    assert not front.has_seen("Elm Road")


def test_edits_reports_and_redactions_are_followed(users, room, follow, front):
    connector = follow(room)
    post, withdrawn = users.author.say(room, "hello"), users.author.say(room, "oops")
    connector.poll()
    front.news()
    users.reader.edit(post, "not the author's to edit")
    users.reader.report(users.author.edit(post, "insult"))
    users.author.edit(post, "apology")
    users.author.redact(withdrawn)
    connector.poll()
    users.moderator.redact(post)
    connector.poll()
    assert ("delete", short(withdrawn)) in front.news()
    assert front.texts(post) == [("hello", 0, None), ("insult", 1, True), ("apology", 0, None)]


def test_verdicts_from_the_desk_are_carried_out_once(users, room, follow, front, quick_orders):
    fine = users.reader.say(room, "a question")
    rude = users.author.say(
        room, "rude", **{"m.relates_to": {"m.in_reply_to": {"event_id": short(fine)}}}
    )
    edit = users.author.edit(rude, "ruder")
    users.reader.report(edit)
    users.author.report(fine)
    follow(room, mode="flag")
    shown = front.card(rude)
    assert (shown["author"], shown["url"]) == (users.author.id, f"https://matrix.to/#/{rude}")
    assert (shown["replies_to"]["id"], shown["power"]["uphold"]) == (fine, None)

    users.moderator.set(
        room, "m.room.power_levels", users={users.moderator.id: 100, users.fopu.id: 50}
    )
    connector = follow(room, mode="verdicts")
    front.decide(fine, upheld=False)
    front.decide(shown["edits"][-1]["id"], upheld=True)
    settled = []

    def crash(request):
        if request.path == "/v1/orders/settle" and b"removed" in request.body and len(settled) < 4:
            settled.append(request)
            return Answer(502)
        return None

    front.fault = crash
    with pytest.raises(RemoteError):
        connector.poll()
    follow(room, mode="verdicts")
    assert front.last_order() == ("done", "It was removed from the room.")
    events = users.reader.call("GET", f"/rooms/{room}/messages?dir=f&limit=100")["chunk"]
    redacted = [it["content"]["redacts"] for it in events if it["type"] == "m.room.redaction"]
    assert redacted == [short(edit), short(rude)]
    assert users.fopu.call("GET", f"/_synapse/admin/v1/event_reports?room_id={room}")["total"] == 0
    assert not {"upheld", "dismissed"} & {kind for kind, *_ in front.news()}


def test_a_moderator_clears_the_room_by_keyboard_and_on_a_phone(
    synapse, users, room, serve, spawn, model_file, trained, stream, browser, wait_until
):
    texts = [*stream.texts[:10], *islice(compress(stream.texts, stream.abusive), 8)]
    worst = [texts[n] for n in trained.score(texts).argsort()[::-1][:3]]
    posts = {text: users.author.say(room, text) for text in texts}
    users.moderator.set(
        room, "m.room.power_levels", users={users.moderator.id: 100, users.fopu.id: 50}
    )
    server = serve(model_file)
    arguments = synapse.url, "--service", server.url, "--room", room, "--act", "verdicts"
    spawn("matrix", *arguments, MATRIX_ACCESS_TOKEN=users.fopu.token)
    wait_until(lambda: len(server.get("/v1/reviews?queue=unreported")["cases"]) > 3)

    page = browser.new_page(viewport={"width": 375, "height": 667}, has_touch=True)
    page.goto(server.link)
    page.get_by_role("link", name="Review").tap()
    uphold, places = page.get_by_role("button", name="Uphold"), []
    acts = [partial(page.keyboard.press, "u"), uphold.tap, uphold.tap]
    for text, act in zip(worst, acts, strict=True):
        expect(page.locator(".post.own")).to_have_text(text)
        expect(page.locator(".verdicts")).to_contain_text("cannot be undone")
        expect(uphold).to_be_in_viewport(ratio=1)
        places.append(wait_until(uphold.bounding_box))  # None while the card is drawn again
        page.wait_for_timeout(700)  # or two taps would be a double one, which counts once
        act()
        expect(page.locator(".last")).to_contain_text(text[:20])
    expect(page.locator(".last")).to_contain_text("removed from the room")
    page.close()
    assert places == [places[0]] * 3
    gone = [text for text, post in posts.items() if not users.reader.see(post)["content"]]
    assert sorted(gone) == sorted(worst)


def test_a_report_counts_after_an_admin_deletes_another(users, room, follow, front):
    first, second = users.author.say(room, "a"), users.author.say(room, "b")
    users.reader.report(first)
    connector = follow(room)
    front.news()
    newest = users.fopu.call("GET", "/_synapse/admin/v1/event_reports?limit=1")["event_reports"][0]
    users.fopu.call("DELETE", f"/_synapse/admin/v1/event_reports/{newest['id']}")
    users.reader.report(second, "spam")
    connector.poll()
    assert front.news() == [("report", short(second), users.reader.id, "spam")]


def test_a_room_whose_creation_holds_nonsense_does_not_stop_it(users, follow, front):
    nonsense = {"additional_creators": 5}
    room = users.moderator.create(
        members=[users.author], room_version="11", creation_content=nonsense
    )
    post = users.author.say(room, "rude")
    users.moderator.redact(post)
    follow(room)
    assert ("upheld", short(post)) in front.news()


def test_it_names_what_is_missing(users, room, follow):
    closed = users.author.create("private_chat")
    encrypted = users.author.create()
    users.author.set(encrypted, "m.room.encryption", algorithm="m.megolm.v1.aes-sha2")
    for arguments, options, message in [
        ([], {"token": "wrong"}, "does not know MATRIX_ACCESS_TOKEN"),
        ([], {"token": users.reader.token}, "must be a server admin's"),
        (["#nowhere:localhost"], {}, "no room #nowhere:localhost"),
        ([closed, encrypted], {}, "is encrypted.*cannot join.*invite it"),
        ([room], {"mode": "remove"}, "cannot redact in .*make it a moderator"),
    ]:
        with pytest.raises(FopuError, match=message):
            follow(*arguments, **options)
    users.author.call("POST", f"/rooms/{closed}/invite", {"user_id": users.fopu.id})
    follow(closed)
    assert closed in users.fopu.call("GET", "/joined_rooms")["joined_rooms"]


def test_post_report_learn_flag_redact(
    synapse, users, room, front, in_process, spawn, wait_until, tmp_path
):
    front.service = service = in_process()
    insults = ["you stupid idiot", "shut up, moron", "what a stupid moron", "get lost, idiot"]
    kind = ["thanks for the help", "see you on Sunday", "the build is green", "nice photo"]
    readers = [synapse.register(f"reader{n}") for n in range(7)]
    for reader in readers:
        reader.call("POST", f"/rooms/{room}/join", {})
    for n in range(80):
        post = users.author.say(room, f"{(kind if n % 5 else insults)[n // 5 % 4]} {n}")
        if n % 5 == 0:
            readers[n % 7].report(post, "insults")

    def start(*more):
        arguments = synapse.url, "--service", front.url, "--room", room, *more
        return spawn("matrix", *arguments, MATRIX_ACCESS_TOKEN=users.fopu.token)

    process = start("--act", "flag")
    wait_until(lambda: front.health()["state"] == "following")
    with front.lock:
        service.checkpoint()
    summary = service.summary()
    assert (summary.rows, summary.reports) == (80, 16)
    assert service.score("you are a stupid moron")["results"][0]["flagged"]
    assert own_reports(users, room) == []

    users.author.say(room, "thanks, nice photo")
    rude = users.author.say(room, "you are a stupid moron")
    ((flagged, why),) = wait_until(lambda: own_reports(users, room))
    assert (flagged, why[:5]) == (rude, "fopu:")
    process.kill()
    process.wait()

    hiding = {"categories": [{"hide": {"kind": "score", "value": 0.6}}]}
    service.http.put("/v1/thresholds", json=hiding).raise_for_status()
    levels = {users.fopu.id: 50, users.moderator.id: 100}
    users.moderator.set(room, "m.room.power_levels", users=levels)
    front.news()
    vile = users.author.say(room, "shut up, stupid idiot")
    start("--act", "remove")
    wait_until(lambda: len(front.accepted) == 2)
    assert users.reader.see(vile)["unsigned"]["redacted_because"]["sender"] == users.fopu.id
    assert users.reader.see(rude)["content"]["body"] == "you are a stupid moron"
    assert front.news() == [
        ("post", short(vile), "shut up, stupid idiot"),
        ("hidden", short(vile), ""),
    ]
    assert len(own_reports(users, room)) == 1
    assert users.fopu.token not in (tmp_path / "log").read_text()


def test_the_admins_history_teaches_only_what_members_saw_and_meant(
    users, room, follow, front, synapse, monkeypatch
):
    """What only another server can bring about is written into the real answers."""
    leaver = synapse.register("leaver")
    leaver.call("POST", f"/rooms/{room}/join", {})
    leaver.say(room, "secret")
    erasure = f"/_synapse/admin/v1/deactivate/{leaver.id}"
    users.fopu.call("POST", erasure, {"erase": True})
    users.author.say(room, "secret, and soft-failed")
    target, own = users.author.say(room, "target"), users.reader.say(room, "oops")
    users.reader.redact(own)
    users.moderator.set(
        room, "m.room.power_levels", users={users.moderator.id: 100, users.reader.id: 50}
    )
    for n in range(5):
        users.author.say(room, f"line {n}")
    get = Remote.get

    def federated(remote, shape, path, *key, **parameters):
        if not path.endswith("/messages"):
            return get(remote, shape, path, *key, **parameters)
        page = users.fopu.call(
            "GET", f"{path}?" + urlencode({k: v for k, v in parameters.items() if v} | {"limit": 3})
        )
        for event in page["chunk"]:
            if "soft-failed" in event["content"].get("body", ""):
                event["unsigned"]["io.element.synapse.soft_failed"] = True
            if event["type"] == "m.room.redaction":
                event["redacts"] = short(target)
        return shape.model_validate(page)

    monkeypatch.setattr(Remote, "get", federated)
    follow(room)
    assert [each[::2] for each in front.news()] == [
        ("delete_author",),
        *(("post", text) for text in ["target", *(f"line {n}" for n in range(5))]),
    ]
    assert not front.has_seen("secret")
