"""Thresholds, terms and precedents in the service."""

import copy

import pytest

from fopu import FlagBudget, FopuError, PrecisionTarget, load
from fopu._cli.thresholds import asked_thresholds
from fopu._models.policy import Policy, Thresholds
from fopu._models.views import under
from fopu._service.learning.triage import note_pace
from fopu._service.server import prepare
from fopu._service.web.replica import Replica

RUDE = "Shut up about the bike lane, you witless buffoon, and go back to the old mill."


def aim(kind, value):
    return {"kind": kind, "value": value}


@pytest.fixture
def service(in_process, trained, database_url):
    return in_process(trained, database=database_url)


def judge(service, id, text, upheld):
    service.send([{"type": "post", "id": id, "text": text}])
    service.post("/v1/reviews/verdict", {"id": id, "upheld": upheld})


def test_a_verdict_decides_copies_on_every_replica_until_it_is_undone(service):
    other = Replica(service.settings, service.database)
    (before,) = service.score(RUDE)["results"]
    judge(service, "a", RUDE, False)
    (after,) = service.score(RUDE)["results"]
    ruled = {"outcome": "allow", "cause": "verdict", "detail": "a", "score": 0, "flagged": False}
    assert (before["outcome"], after) == ("review", before | ruled)
    other.refresh()
    assert other.scorer.model.decide([RUDE.upper()]).outcome == ["allow"]

    (listed,) = service.get("/v1/precedents")["precedents"]
    assert (listed["id"], listed["upheld"], listed["excerpt"]) == ("a", False, RUDE)
    service.post("/v1/precedents/remove", {"id": "a"})
    service.send([{"type": "report", "id": "a", "reporter": "ann"}])
    service.learn()
    other.refresh()
    assert other.scorer.model.precedents == {}
    assert service.decide(RUDE) == ("review", "score", None)


def test_a_verdict_that_came_before_its_post_decides_too_and_a_delete_ends_that(service):
    service.send([{"type": "verdict", "id": "a", "upheld": True}])
    service.send([{"type": "post", "id": "a", "text": "meet me behind the tool shed"}])
    service.replica.refresh()
    assert service.decide("Meet me behind the tool shed.") == ("review", "verdict", "a")
    service.send([{"type": "delete", "id": "a"}])
    service.replica.refresh()
    assert service.decide("meet me behind the tool shed") == ("allow", "score", None)
    assert service.query("SELECT fingerprint FROM precedents") == [(None,)]


@pytest.mark.parametrize("aim", ["auto", "f1", 0.3, FlagBudget(0.1), PrecisionTarget(0.7)], ids=str)
def test_a_models_own_thresholds_are_served(in_process, trained, aim):
    model = under(trained, Policy({None: Thresholds(aim)}))
    assert in_process(model).replica.scorer.model.thresholds == model.thresholds


def test_a_threshold_that_cannot_be_stored_is_named(service):
    with pytest.raises(FopuError, match="cannot be served"):
        prepare(service.database, None, thresholds={None: Thresholds(1e-9)})


def test_a_quote_is_looked_up_in_the_stored_posts(service):
    reply = f"> {RUDE}\n\nJust saying."
    assert service.decide(reply) == ("review", "quote", None)
    assert not service.post("/v1/moderations", {"input": reply})["results"][0]["flagged"]
    service.send([{"type": "post", "id": "a", "text": RUDE}])
    assert service.decide(reply) == ("allow", "score", None)


def test_a_download_holds_the_rules_and_brings_them_to_another_service(
    service, in_process, tmp_path
):
    judge(service, "a", RUDE, False)
    service.post("/v1/terms", {"list": "review", "terms": ["heist*", "caper"]})
    service.post("/v1/terms/remove", {"list": "review", "terms": ["caper"]})
    service.post("/v1/terms", {"list": "harmless", "terms": ["Buffoon Bill"]})
    service.put("/v1/thresholds", {"categories": [{"hide": aim("score", 0.9)}]})
    texts = [RUDE, "two heists", "a caper", "Shut up, idiot. You are a brainless clown."]
    expected = [service.decide(text) for text in texts]
    assert [each[0] for each in expected] == ["allow", "review", "allow", "hide"]

    (tmp_path / "m.fopu").write_bytes(service.http.get("/v1/models/1/file").content)
    model = load(tmp_path / "m.fopu")
    assert list(zip(*model.decide(texts)[:3], strict=True)) == expected
    assert b"buffoon, and" not in (tmp_path / "m.fopu").read_bytes()
    second = in_process(model)
    assert [second.decide(text) for text in texts] == expected
    assert second.get("/v1/terms") == {"review": ["heist*"], "harmless": ["Buffoon Bill"]}
    second.send([{"type": "delete", "id": "a"}])
    second.replica.refresh()
    assert second.decide(RUDE)[1] == "score"
    (tmp_path / "m.fopu").write_bytes(service.http.get("/v1/models/1/file?rules=false").content)
    assert load(tmp_path / "m.fopu").precedents == {}


@pytest.mark.parametrize("term", ["bil*", " ", "..."])
def test_a_term_that_cannot_work_is_refused_and_changes_nothing(in_process, term):
    service = in_process()
    change = {"list": "harmless", "terms": ["fine", term]}
    assert service.http.post("/v1/terms", json=change).status_code == 422
    assert service.get("/v1/terms")["harmless"] == []


def test_a_preview_says_what_new_thresholds_then_do(service, stream, trained):
    service.send(stream.events(0, 1500))
    service.learn()
    note_pace(service.database)
    wanted = {"categories": [{"review": aim("share", 0.2), "hide": aim("share", 0.03)}]}
    preview = service.post("/v1/thresholds/preview", wanted)
    assert service.get("/v1/thresholds")["scores"][0]["hide"] is None

    service.put("/v1/thresholds", wanted)
    answers = [service.post("/v1/score", {"texts": stream.texts[n : n + 750]}) for n in (0, 750)]
    results = [each for answer in answers for each in answer["results"]]
    assert all(each["flagged"] == (each["outcome"] != "allow") for each in results)
    shifts = {each["group"]: each for each in preview["shifts"]}
    for group in (None, "religion"):
        outcomes = [it["outcome"] for it in results if group is None or group in it["groups"]]
        assert shifts[group]["after"] == {
            name: outcomes.count(name) for name in shifts[group]["after"]
        }
    assert shifts[None]["before"]["hide"] == 0 < shifts[None]["after"]["hide"]
    allowed = ~copy.copy(trained).set_thresholds(FlagBudget(0.2)).flag(stream.texts[:1500])
    assert shifts[None]["after"]["allow"] == allowed.sum() < shifts[None]["before"]["allow"]

    budget = {"categories": [{"review": aim("reviews_per_day", 0.05 * preview["posts_per_day"])}]}
    reviews = service.post("/v1/thresholds/preview", budget)["shifts"][0]["after"]["review"]
    assert reviews == pytest.approx(0.05 * 1500, rel=0.35)


def test_a_precision_that_cannot_be_promised_hides_nothing_and_says_so(
    in_process, trained, abusive
):
    service = in_process(trained)
    wanted = {"categories": [{"hide": aim("precision", 0.999)}]}
    (why,) = service.post("/v1/thresholds/preview", wanted)["unmet"]
    assert why.startswith("Nothing is hidden")
    service.put("/v1/thresholds", wanted)
    judge(service, "a", RUDE, False)
    (warning,) = (each for each in service.warnings() if each["kind"] == "hides_nothing")
    assert (warning["message"], service.decide(abusive)[0]) == (why, "review")
    service.put("/v1/thresholds", {"categories": []})
    assert "hides_nothing" not in {each["kind"] for each in service.warnings()}


def test_the_audit_shows_the_models_own_flags_apart_from_rules(in_process, trained, stream):
    service, unruled = in_process(trained), in_process(trained)
    service.post("/v1/terms", {"list": "review", "terms": ["mural"]})
    audits = []
    for each in (service, unruled):
        each.send(stream.events(0, 1000))
        each.oversee()
        audits += each.get("/v1/audit")["history"]
    assert audits[0]["overall"] == audits[1]["overall"]
    more = len(service.queue("unreported")) - len(unruled.queue("unreported"))
    assert audits[0]["overruled"]["review_term"] >= more > 0
    assert audits[1]["overruled"] == {}


def test_a_restart_with_the_same_flags_keeps_what_the_console_set(in_process):
    service = in_process()

    def start(*hide_at):
        prepare(
            service.database,
            None,
            None,
            asked_thresholds(["reviews=50"], hide_at, counts_posts=True),
        )
        return service.get("/v1/thresholds")["categories"]

    wanted = {"reason": None, "review": aim("reviews_per_day", 50), "hide": aim("score", 0.9)}
    assert start("0.9") == [wanted]
    service.put("/v1/thresholds", {"categories": []})
    assert start("0.9") == []
    assert start("0.95")[0]["hide"] == aim("score", 0.95)
