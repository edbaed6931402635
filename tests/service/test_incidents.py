"""Brigades, raids and floods, from the alarm to the recovery."""

import copy
from random import Random

import pytest

from fopu._service.storage import versions

PROBE = "Speaking as a Muslim parent, thanks."


def score_of(service, text):
    return service.score(text)["results"][0]["score"]


def about_religion(warnings):
    return [each for each in warnings if each["group"] == "religion" or each["group"] is None]


@pytest.mark.parametrize(
    ("action", "accounts", "database_url"),
    [("dismiss", 120, "sqlite"), ("mute", 8, "postgresql")],
    indirect=["database_url"],
)
def test_a_brigade_raises_one_warning_and_one_step_undoes_it(
    in_process, trained, stream, database_url, action, accounts
):
    service = in_process(trained, database=database_url)
    service.send(stream.events(0, 1500))
    service.checkpoint()
    assert about_religion(service.watch()) == []
    calm = score_of(service, PROBE)

    service.send(stream.raided(1500, 3000, accounts=accounts))
    (warning,) = about_religion(service.watch())
    assert (warning["kind"], "dismiss them all" in warning["advice"]) == ("brigade", True)
    # The model fends most brigades off by itself. The guard is for one that it has believed.
    targets = [each["text"] for each in stream.brigade()[::2]]
    service.learner.model.learn(targets, [False] * 120, verdicts=[True] * 120, passes=5)
    service.checkpoint()
    service.checkpoint()
    models = service.get("/v1/models")
    assert models["served"] == 2
    assert all(version["held"] for version in models["versions"][:2])
    (warning,) = about_religion(service.oversee())
    assert any("held back" in sign for sign in warning["signs"])

    path = f"/v1/incidents/{warning['incident']}"
    shown = service.get(path)
    assert 110 <= shown["posts"] <= 125
    assert accounts - 10 < shown["accounts"] <= accounts * 1.05
    assert sum(case["id"].startswith("target") for case in shown["cases"]) >= 45

    assert service.post(f"{path}/resolve", {"action": action})["state"] == "recovering"
    assert about_religion(service.warnings()) == []
    assert sum(id.startswith("target") for id in service.queue("reported")) <= 10
    service.post("/v1/models/3/pin")
    service.relearn()
    assert service.get(path)["state"] == "recovering"
    assert "Serve version 5" in service.warnings()[0]["advice"]
    service.post("/v1/models/unpin")
    assert service.get(path)["state"] == "settled"
    assert service.get(path)["recovered"] == service.get("/v1/models")["served"] == 5
    assert about_religion(service.oversee()) == []
    clean, *poisoned = service.get("/v1/models")["versions"][:3]
    assert {each["trial"]["reported"] for each in poisoned} == {clean["trial"]["reported"]}
    assert all(each["held"] for each in poisoned)
    assert score_of(service, PROBE) < max(2 * calm, 0.1)
    precision = service.get("/v1/audit")["history"][-1]["overall"]["precision"]
    truth = stream.abusive[:3000][trained.flag(stream.texts[:3000])].mean()
    assert precision["low"] - 0.02 < truth < precision["high"] + 0.02

    raider = service.post("/v1/reporters/lookup", {"name": "raider-3"})
    if action == "mute":
        assert (raider["muted"], raider["reports"]) == (True, 15)
        assert len(service.get("/v1/reporters?order=muted")["reporters"]) == 8
    else:
        assert raider["dismissed"] == 1
    assert service.post(f"{path}/reopen")["state"] == "open"
    assert sum(id.startswith("target") for id in service.queue("reported")) == 120


def test_a_step_on_an_incident_leaves_out_what_came_since_it_was_shown(in_process, trained, stream):
    """No post has had its wait, so the alarm comes before anything is learned."""
    service, raid = in_process(trained, wait=3600), stream.brigade(size=90)
    service.send(stream.events(0, 1500))
    service.send(raid[:120])
    (warning,) = about_religion(service.watch())
    path = f"/v1/incidents/{warning['incident']}"
    shown = service.get(path)
    service.send(raid[120:])
    service.watch()
    grown = service.get(path)["posts"]
    service.post(f"{path}/resolve", {"action": "dismiss", "shown": shown["members"]})
    assert service.query("SELECT count(verdict) FROM outcomes") == [(shown["posts"],)]
    rest = service.get("/v1/incidents")["incidents"][0]
    assert (rest["state"], rest["posts"]) == ("open", grown - shown["posts"])
    assert rest["posts"] > 20


def test_a_brigade_that_reports_nearly_all_of_a_groups_posts_is_found(in_process, trained, stream):
    service = in_process(trained)
    service.send(stream.events(3000, 9000))
    service.checkpoint()
    service.send(stream.raided(2000, 3000))
    assert [each["kind"] for each in about_religion(service.watch())] == ["brigade"]


def test_a_raid_moves_no_flag_and_one_step_clears_its_reports(in_process, trained, stream):
    service, chance, later = in_process(trained), Random(0), stream.texts[3000:4000]
    harmless = [n for n in range(1000, 1600) if not stream.abusive[n] and chance.random() < 0.5]
    reports = {n: {"type": "report", "id": n, "reporter": f"raider-{n}"} for n in harmless}
    for n in range(1600):
        reports[n] = [*stream.events(n, n + 1), *filter(None, [reports.get(n)])]
    service.send([event for n in range(1600) for event in reports[n]])
    service.checkpoint()
    (warning,) = service.oversee()
    assert (warning["kind"], service.get("/v1/models")["served"]) == ("raid", 2)
    assert (
        service.replica.scorer.model.assess(later).flagged.sum() < 1.2 * trained.flag(later).sum()
    )

    path = f"/v1/incidents/{warning['incident']}"
    service.post(f"{path}/resolve", {"action": "dismiss"})
    dismissed = service.query("SELECT id FROM posts JOIN outcomes ON post = key WHERE NOT verdict")
    theirs = {int(id) for (id,) in dismissed} & set(harmless)
    assert len(theirs) > 0.9 * max(len(harmless), len(dismissed))
    service.relearn()
    assert service.get(path)["state"] == "settled"
    assert service.oversee() == []


def test_a_wave_of_new_abuse_is_served_and_is_no_incident(in_process, trained, stream):
    service, chance = in_process(trained), Random(0)
    words = ["".join(chance.choices("abcdefghijklmnop", k=6)) for _ in range(60)]
    spam = [" ".join(chance.choices(words, k=8)) for _ in range(250)]
    for n, text in enumerate(spam[:200]):
        report = [{"type": "report", "id": f"s{n}", "reporter": f"reader-{n}"}] * (n % 2)
        spam[n] = [{"type": "post", "id": f"s{n}", "text": text}, *report]
    service.send([it for n in range(200) for it in (*spam[n], *stream.events(4 * n, 4 * n + 4))])
    service.checkpoint()
    assert not {"raid", "brigade", "held"} & {each["kind"] for each in service.watch()}
    assert service.replica.scorer.model.assess(spam[200:]).flagged.mean() > 0.7


def test_reporters_are_listed_with_their_records(in_process, stream):
    service = in_process()
    service.send(stream.posts(0, 10))
    for n in range(10):
        name, upheld = ("ann", True) if n < 4 else ("bob", False)
        service.send([{"type": "report", "id": n, "reporter": name}])
        service.post("/v1/reviews/verdict", {"id": n, "upheld": upheld})
    service.checkpoint()
    bob, ann = service.get("/v1/reporters")["reporters"]
    assert (bob["record"], bob["dismissed"], ann["record"]) == ("unreliable", 6, "reliable")
    assert bob["weight"] < ann["weight"]
    assert service.post("/v1/reporters/lookup", {"name": "ann"}) == ann


@pytest.mark.parametrize("action", ["uphold", "close"])
def test_a_flood_is_judged_in_one_step_or_let_be(in_process, trained, stream, action):
    service, wording = in_process(trained), "Earn a fortune from home with my crypto course, ask me"

    def flood(start):
        for n in range(start, start + 300, 3):
            copy = {"type": "post", "id": f"copy-{n}", "text": f"{wording} {n}"}
            yield from (copy, *stream.events(n, n + 3))

    service.send([*stream.events(1000, 1600), *flood(0)])
    service.checkpoint()
    (warning,) = (each for each in service.watch() if each["kind"] == "flood")
    path = f"/v1/incidents/{warning['incident']}"
    assert service.get(path)["posts"] == 100
    service.post(f"{path}/resolve", {"action": action, "spare": ["copy-0"]})
    assert service.http.post(f"{path}/resolve", json={"action": action}).status_code == 409
    if action == "uphold":
        assert service.decide(f"{wording} 3")[:2] == ("review", "verdict")
        service.relearn()
        assert service.get("/v1/status")["summary"]["verdicts"] == 99

    service.send(list(flood(300)))
    assert "flood" not in {each["kind"] for each in service.watch()}


def test_the_guard_tries_a_version_on_posts_that_it_has_not_learned(in_process, trained, stream):
    """The second version knows its own posts by heart, and nothing else."""
    service = in_process(trained)
    service.send(stream.events(0, 600))
    service.learn()
    reported = [text for n, text in enumerate(stream.texts[:600]) if stream.reported[n]]
    parrot = type(trained)(encoder="words", threshold=0.5, risk="pn", fairness="none")
    parrot.learn(stream.texts[:600], stream.reported[:600], passes=20)
    service.learner.model = copy.deepcopy(parrot)
    assert parrot.flag(reported).mean() > 0.8
    service.checkpoint()
    first = service.get("/v1/models")["versions"][0]
    assert (first["held"], first["trial"]["unseen"]) == (None, False)

    service.send(stream.events(600, 2000))
    service.watch()
    second, imported = service.get("/v1/models")["versions"]
    later = stream.reported[600:2000]
    assert second["trial"] == {
        "unseen": True,
        "posts": 1400,
        "reported": later.sum(),
        "flag_rate": parrot.flag(stream.texts[600:2000]).mean(),
        "caught": parrot.flag(stream.texts[600:2000])[later].mean(),
    }
    assert second["trial"]["caught"] < imported["trial"]["caught"] / 2
    assert "catches" in second["held"]
    assert service.score("hello")["model_version"] == 1


def test_posts_that_wait_try_a_version_at_once(in_process, trained, stream):
    service = in_process(trained, wait=3600)
    old = [{**each, "at": "2020-01-01T00:00:00Z"} for each in stream.posts(0, 200)]
    service.send([*stream.reports(0, 200), *old, *stream.events(200, 1200)])
    service.checkpoint()
    with service.database.read() as connection:
        trial = versions.get(connection, 2).trial
    assert (trial["unseen"], trial["posts"]) == (True, 1000)
