"""The Discourse connector, against a fake forum and the real service."""

import json
import sqlite3
import time
from contextlib import closing
from pathlib import Path

import pytest

from fopu._service.connectors import loop
from fopu._service.connectors.discourse import client, forum
from fopu._service.connectors.discourse.client import Discourse
from fopu._service.connectors.remote import RemoteError

from .fake_discourse import (
    AGREED,
    CUSTOM,
    DISAGREED,
    IGNORED,
    MODERATOR,
    SOMETHING_ELSE,
    SPAM,
    SYSTEM,
)
from .servers import DROP, Answer

DAY = 86_400


@pytest.fixture
def follow(connect, discourse, discourse_keys, front):
    def start(categories=(), **options):
        platform = Discourse(discourse.url, discourse_keys, 600_000, categories)
        connector = connect(platform, front, **options)
        connector.poll()
        return connector

    return start


@pytest.mark.parametrize("discourse", ["below", "inclusive", "window"], indirect=True)
def test_history_arrives_once_and_in_order_however_the_list_pages(
    discourse, follow, front, monkeypatch
):
    monkeypatch.setattr(client, "_STRETCH", 120)
    for n in range(1, 501):
        is_private = n % 7 == 0 or 200 < n < 330 or n > 440
        post = discourse.post(f"text {n}", 1e9 + n, category=None if is_private else 1)
        if n % 10 == 0:
            discourse.flag(post, 100 + n, at=1e9 + 600)  # all at one moment, as in an import
            post.hidden = n % 20 == 0
    connector = follow()
    public = [post for post in discourse.posts.values() if post.category]
    news = front.news()
    assert [each for each in news if each[0] != "report"] == [
        ("post", str(post.id), post.raw) for post in public
    ]
    for post in filter(lambda post: post.flags, public):
        report = "report", str(post.id), str(100 + post.id), "inappropriate"
        assert news.index(report) + 1 == news.index(("post", str(post.id), post.raw))

    front.requests.clear()
    for _ in range(12):
        connector.poll()
    assert {request.path for request in front.requests} == {"/v1/heartbeats"}


def test_a_blank_service_is_useful_once_the_history_is_read(
    discourse, follow, front, in_process, stream, abusive
):
    front.service = service = in_process(wait=3600, reporter_cap=20)
    for n in range(2000):
        at = time.time() - 100 * DAY + n * 4000
        post = discourse.post(stream.texts[n], at)
        if stream.reported[n]:
            discourse.flag(post, 100 + n % 2, at=at + 60)
    follow()
    service.checkpoint()
    summary = service.summary()
    assert (summary.rows, summary.reports) == (2000, stream.reported[:2000].sum())
    assert service.score(abusive)["results"][0]["flagged"]
    assert front.health()["state"] == "following"


def test_the_history_starts_where_it_is_told_to(discourse, follow, front):
    posts = [discourse.post("a", time.time() - (150.5 - n) * DAY) for n in range(150)]
    discourse.flag(posts[0], 9)
    follow(history=70 * DAY)
    assert front.news() == [("post", str(n), "a") for n in range(82, 151)]


def test_only_a_persons_ruling_is_a_verdict(discourse, follow, front):
    posts = [discourse.post(text) for text in "abcde"]
    connector = follow()
    front.news()
    for post in posts[:4]:
        discourse.flag(post, 9, CUSTOM)
    discourse.flag(posts[4], SYSTEM, SPAM)
    connector.poll()
    assert front.news() == [("report", str(n), "9", "hate_speech") for n in range(1, 5)]

    for post, status in zip(posts, [AGREED, DISAGREED, IGNORED], strict=False):
        discourse.decide(post, status)
    discourse.decide(posts[3], AGREED, by=SYSTEM)
    connector.poll()
    assert front.news() == [("upheld", "1"), ("dismissed", "2")]

    discourse.flag(posts[1], 10)
    discourse.decide(posts[1], AGREED)
    connector.poll()
    assert front.news() == [("report", "2", "10", "inappropriate"), ("upheld", "2")]


def test_a_skipped_reason_gives_neither_a_report_nor_a_verdict(discourse, follow, front):
    post = discourse.post("buy pills")
    discourse.flag(post, 9, SPAM)
    discourse.decide(post, AGREED)
    post.deleted = discourse.now()
    follow(skipped={"spam"})
    assert front.news() == [("hidden", "1", "buy pills")]


def test_a_verdict_goes_to_the_text_that_was_reported(discourse, follow, front):
    post = discourse.post("typo")
    connector = follow()
    discourse.edit(post, "insult")
    discourse.flag(post, 9)
    connector.poll()
    discourse.edit(post, "apology")
    connector.poll()
    discourse.decide(post, AGREED)
    connector.poll()
    assert front.texts(f"{discourse.site}/p/1") == [
        ("typo", 0, None),
        ("insult", 1, True),
        ("apology", 0, None),
    ]
    discourse.withdraw(post)
    connector.poll()
    assert front.service.query("SELECT id FROM posts WHERE text IS NOT NULL") == []
    assert not front.has_seen("deleted by author")


@pytest.mark.parametrize("seen_before", [True, False])
def test_a_flag_stays_with_its_text_through_edits_and_hiding(discourse, follow, front, seen_before):
    cleaned, worsened = discourse.post("insult"), discourse.post("typo")
    if seen_before:
        follow()
    discourse.flag(cleaned, 9)
    for post, text in ((cleaned, "apology"), (worsened, "threat"), (worsened, "threat")):
        discourse.edit(post, text)
    discourse.flag(worsened, 9)
    for post in (cleaned, worsened):
        discourse.hide(post)
    follow()
    assert [front.texts(f"{discourse.site}/p/{n}") for n in (1, 2)] == [
        [("insult", 1, None), ("apology", 0, None)],
        [("typo", 0, None), ("threat", 1, None)],
    ]


def test_a_post_has_its_place(discourse, follow, front):
    first = discourse.post("question")
    follow()
    discourse.post("answer", topic=first.id, number=2, reply_to=1, user=9)
    discourse.posts[1].hidden = True  # so that the list does not show the parent
    follow()
    shown = front.card(f"{discourse.site}/p/2")
    assert (shown["author"], shown["url"]) == ("user9", f"{discourse.url}/t/a-topic/1/2")
    assert shown["replies_to"]["text"] == shown["before"][0]["text"] == "question"


def test_unlisting_a_topic_changes_nothing(discourse, follow, front):
    first = discourse.post("question")
    reply = discourse.post("reply", topic=first.id, number=2)
    discourse.flag(reply, 9)
    connector = follow()
    front.news()
    for change in (discourse.unlisted.add, discourse.unlisted.remove):
        change(first.id)
        connector.poll()
    assert front.news() == []


def test_a_post_that_its_author_on_the_staff_deletes_is_erased(discourse, follow, front):
    post = discourse.post("mine", user=MODERATOR)
    connector = follow()
    post.deleted = discourse.now()
    connector.poll()
    assert front.news() == [("post", "1", "mine"), ("delete", "1")]


@pytest.mark.parametrize("flags", [0, 1])
def test_verdicts_from_the_desk_are_carried_out_once(discourse, follow, front, quick_orders, flags):
    rude, fine = discourse.post("rude"), discourse.post("fine")
    for post in (rude, fine) * flags:
        discourse.flag(post, 9)
    name = f"{discourse.site}/p/"
    follow()
    assert front.card(f"{name}1")["power"] is None
    connector = follow(mode="verdicts")
    assert "unlist" in front.card(f"{name}1")["power"]["uphold"]

    front.decide(f"{name}1", upheld=True)
    discourse.fault = lambda request: request.method != "GET" and DROP
    with pytest.raises(RemoteError):
        connector.poll()
    discourse.fault = lambda request: None
    connector = follow(mode="verdicts")
    assert (rude.hidden, [flag.status for flag in rude.flags]) == (True, [AGREED])
    assert front.last_order() == ("done", "It was hidden.")

    front.decide(f"{name}2", upheld=False)
    front.decide(f"{name}1")
    connector.poll()
    connector.poll()
    assert (rude.hidden, [flag.status for flag in fine.flags]) == (False, [DISAGREED] * flags)
    assert not {"upheld", "dismissed"} & {kind for kind, *_ in front.news()}

    front.decide(f"{name}2", upheld=True)
    discourse.fault = lambda request: request.method != "GET" and Answer(403)
    connector.poll()
    assert front.last_order() == ("failed", "Discourse answered 403 to POST /post_actions.json.")


def test_a_forum_that_stops_answering_is_a_warning_meanwhile(
    discourse, follow, front, monkeypatch, wait_until
):
    connector, heard = follow(), []
    monkeypatch.setattr(loop, "SILENCE_SECONDS", 0.05)
    monkeypatch.setattr(loop, "_HEARTBEAT_SECONDS", 0.02)

    def stall(request):
        discourse.fault = lambda request: None
        heard.append(wait_until(lambda: front.health()["problem"]))

    def stop():
        raise KeyboardInterrupt

    discourse.fault = stall
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(connector, "carry_out_orders", stop)
        connector.run()
    assert heard[0].startswith("Discourse has not answered")
    connector.poll()
    assert front.health()["state"] == "following"


def test_it_goes_on_from_the_last_releases_file(discourse, follow, front, tmp_path, monkeypatch):
    """That release sent an edit as a post of its own, and has left a flag in the queue."""
    monkeypatch.setattr(forum, "site_of", lambda url: "forum.example")
    with closing(sqlite3.connect(tmp_path / "place.sqlite")) as file:
        file.executescript(Path(__file__).with_name("memory-8b750e8.sql").read_text())
    judged, edited, rude = (discourse.post(text, 1e9) for text in ("insult", "apology", "rude"))
    discourse.flag(judged, 9, at=1e9 + 10)
    discourse.decide(judged, AGREED, at=1e9 + 20)
    discourse.flag(edited, 9, at=1e9 + 30)
    connector = follow(mode="flag")
    assert (front.news(), [number for number, _ in discourse.own_flags()]) == ([], [rude.id])
    discourse.edit(edited, "again")
    connector.poll()
    discourse.withdraw(edited)
    connector.poll()
    sent = [json.loads(it.body) for it in front.requests if it.path == "/v1/events"]
    assert [(it["type"], it["id"].rpartition("/")[2]) for batch in sent for it in batch] == [
        ("edit", "2#2"),
        ("delete", "2"),
        ("delete", "2#2"),
    ]


def test_a_text_that_cannot_be_read_leaves_no_blame_on_another(discourse, follow, front):
    discourse.shows_revisions = False
    post = discourse.post("insult")
    discourse.flag(post, 9)
    discourse.edit(post, "apology")
    discourse.decide(post, AGREED)
    again = discourse.post("insult")
    discourse.flag(again, 9)
    discourse.decide(again, AGREED)
    discourse.edit(again, "in dispute")
    discourse.flag(again, 10)
    follow()
    assert front.news() == [
        ("post", "1", "apology"),
        ("report", "2", "10", "inappropriate"),
        ("post", "2", "in dispute"),
    ]


def test_a_post_is_hidden_only_if_nobody_could_report_it(discourse, follow, front):
    old = discourse.post("old", time.time() - 9 * DAY)
    removed, reported, purged = map(discourse.post, ["removed", "reported", "purged"])
    connector = follow()
    front.news()
    old.deleted = removed.deleted = discourse.now()
    del discourse.posts[purged.id]

    def between_the_two_lists(request):
        if request.path == "/posts.json" and not reported.flags:
            discourse.flag(reported, 9)
            discourse.hide(reported)

    discourse.fault = between_the_two_lists
    connector.poll()
    assert front.news() == [
        ("hidden", "2", ""),
        ("report", "3", "9", "inappropriate"),
        ("delete", "4"),
    ]
    assert front.service.query("SELECT text FROM posts WHERE key = 2") == [(b"removed",)]


def test_news_of_old_posts_is_found_within_a_lap(discourse, follow, front, monkeypatch):
    monkeypatch.setattr(client, "_RECENT_POSTS", 50)
    posts = [discourse.post("a", 1e9 + n) for n in range(300)]
    for post in posts[:35]:
        discourse.flag(post, 100 + post.id, at=post.created + 1)
    connector = follow()
    front.news()
    discourse.withdraw(posts[40])
    discourse.decide(posts[33], DISAGREED)
    for _ in range(6):
        connector.poll()
    assert sorted(front.news()) == [("delete", "41"), ("dismissed", "34")]


def test_nothing_private_reaches_the_service(discourse, follow, front):
    moved = discourse.post("public at first")
    connector = follow(categories=[5])
    moved.category = None
    discourse.edit(moved, "secret")
    for fields in ({"category": None}, {"kind": 4}, {"category": 5}, {"user": SYSTEM}):
        for hidden in (False, True):
            post = discourse.post("secret", hidden=hidden, **fields)
            discourse.flag(post, 9)
            discourse.decide(post, AGREED)
    connector.poll()
    assert front.news() == [("post", "1", "public at first"), ("delete", "1")]
    assert not front.has_seen("secret")


def test_a_revoked_key_erases_nothing(discourse, follow, front):
    post = discourse.post("a")
    connector = follow()
    discourse.hide(post)
    discourse.requests.clear()

    def revoked_midway(_):
        return Answer(403) if any("/posts/" in each.path for each in discourse.requests) else None

    discourse.fault = revoked_midway
    with pytest.raises(RemoteError):
        connector.poll()
    assert front.news() == [("post", "1", "a")]


def test_it_acts_only_when_told_and_only_on_new_posts(discourse, follow, front, abusive):
    front.outcomes["vile"] = "hide"
    backfilled = discourse.post(abusive)
    connector = follow()
    discourse.post(abusive)
    connector.poll()
    discourse.post(abusive)  # while it is stopped, before it is told to act
    assert all(request.method == "GET" for request in discourse.requests)

    connector = follow(mode="flag")
    discourse.edit(backfilled, f"{abusive}!")
    rude, vile, reported = map(discourse.post, [abusive, "vile", abusive])
    discourse.post("Thanks, that was a great help.")
    discourse.flag(reported, 9)
    connector.poll()
    flags = dict(discourse.own_flags())
    assert list(flags) == [rude.id, vile.id]
    assert flags[rude.id].kind == SOMETHING_ELSE
    assert "may break the rules (score " in flags[rude.id].message
    assert not (rude.hidden or vile.hidden)

    front.news()
    discourse.edit(rude, f"{abusive} Again.")
    connector.poll()
    discourse.decide(rude, DISAGREED)
    connector.poll()
    assert front.news() == [("edit", "4", f"{abusive} Again."), ("dismissed", "4")]
    assert len(discourse.own_flags()) == front.health()["counts"]["flag"] == 2


def test_the_history_of_a_category_that_is_added_is_not_acted_on(
    discourse, follow, front, abusive, monkeypatch
):
    monkeypatch.setattr(loop, "_LATEST_SIGHT_SECONDS", 0)
    connector = follow(mode="flag", categories=[5])
    earlier = discourse.post(abusive, category=5)
    connector.poll()
    while_stopped = discourse.post(abusive, category=5)
    connector = follow(mode="flag")
    discourse.edit(earlier, f"{abusive}!")
    connector.poll()
    assert [kind for kind, *_ in front.news()].count("post") == 2
    assert [number for number, _ in discourse.own_flags()] == [while_stopped.id]


def test_a_flag_names_its_category(discourse, follow, front, in_process, by_reason):
    front.service = in_process(by_reason)
    connector = follow(mode="flag")
    discourse.post("Cheap pills at my shop")
    connector.poll()
    ((_, flag),) = discourse.own_flags()
    assert "reported as spam (score " in flag.message


def test_removal_takes_both_the_setting_and_the_outcome(discourse, follow, front, abusive):
    front.outcomes["vile"] = "hide"
    connector = follow(mode="remove")
    rude, vile = discourse.post(abusive), discourse.post("vile")
    connector.poll()
    assert (rude.hidden, vile.hidden) == (False, True)
    front.news()
    connector.poll()
    assert front.news() == [("hidden", "2", "")]


def test_a_copy_of_a_judged_post_that_looks_harmless_is_only_flagged(discourse, follow, front):
    hiding = {"categories": [{"hide": {"kind": "score", "value": 0.9}}]}
    front.service.http.put("/v1/thresholds", json=hiding).raise_for_status()
    judged = discourse.post("Thanks, everyone, and see you all at the meeting on Friday")
    discourse.flag(judged, 9)
    discourse.decide(judged, AGREED)
    connector = follow(mode="remove")
    front.service.replica.refresh()
    assert front.service.score(judged.raw)["results"][0]["outcome"] == "hide"
    copy = discourse.post(judged.raw)
    connector.poll()
    assert "a moderator ruled against" in copy.flags[0].message
    assert not copy.hidden


def test_a_flag_whose_answer_was_lost_is_not_raised_again(discourse, follow, abusive):
    connector = follow(mode="flag")
    post = discourse.post(abusive)
    discourse.fault = lambda request: request.method == "POST" and DROP
    with pytest.raises(RemoteError):
        connector.poll()
    discourse.fault = lambda request: None
    discourse.decide(post, IGNORED)  # so that the forum would take another
    follow(mode="flag")
    assert len(discourse.own_flags()) == 1


def test_an_action_that_fails_holds_up_no_other(discourse, follow, front, abusive):
    connector = follow(mode="flag")
    for _ in range(3):
        discourse.post(abusive)
    failures = {b"id=1&": Answer(500), b"id=2&": Answer(422)}
    discourse.fault = lambda request: failures.get(request.body[:5])
    for _ in range(2):
        with pytest.raises(RemoteError):
            connector.poll()
    assert [number for number, _ in discourse.own_flags()] == [3]
    del failures[b"id=1&"]
    connector.poll()
    assert [number for number, _ in discourse.own_flags()] == [3, 1]
    assert front.health()["counts"]["refusal"] == 1


def test_posts_beyond_the_services_limits_do_not_stop_it(discourse, follow, front):
    for _ in range(12):
        discourse.post("\0" * 90_000)
    discourse.post("\ud83d" + "long " * 30_000)
    follow()
    assert len(front.news()) == 13
