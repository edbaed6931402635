import hashlib

import pytest
from hypothesis import given
from hypothesis import strategies as st

from fopu._models.loading import load_moderator
from fopu._models.moderator import Moderator
from fopu._service.learning.learner import SupersededError
from fopu._service.server import prepare
from fopu._service.settings import DAY, HOUR
from fopu._service.storage import versions


@pytest.fixture
def service(in_process, trained, stream):
    """Version 1 is imported, and version 2 has learned 400 more posts."""
    service = in_process(trained)
    service.send(stream.events(0, 400))
    service.checkpoint()
    return service


def test_a_download_scores_as_the_service_does(service, abusive, tmp_path):
    content = service.http.get("/v1/models/2/file").content
    (tmp_path / "model.fopu").write_bytes(content)
    answer = service.score(abusive)
    assert answer["model_version"] == 2
    assert answer["results"][0]["score"] == load_moderator(tmp_path / "model.fopu").score(abusive)
    assert service.get("/v1/models")["versions"][0]["digest"] == hashlib.sha256(content).hexdigest()


def test_a_pinned_version_is_served_while_learning_goes_on(service, stream):
    assert service.post("/v1/models/1/pin")["pinned"]
    service.send(stream.events(400, 600))
    service.checkpoint()
    assert service.score("hello")["model_version"] == 1
    assert "pinned" in {warning["kind"] for warning in service.get("/v1/status")["warnings"]}
    assert service.post("/v1/models/unpin")["served"] == 3
    assert service.score("hello")["model_version"] == 3


def test_learning_goes_on_from_a_rollback(service, stream, trained, abusive):
    service.send(stream.events(400, 500))
    service.learn()
    newest = service.post("/v1/models/1/rollback")["versions"][0]
    assert (newest["number"], newest["origin"], newest["parent"]) == (3, "rollback", 1)
    assert service.score(abusive)["results"][0]["score"] == trained.score(abusive)

    with pytest.raises(SupersededError):
        service.learner.checkpoint()
    service.learner = None
    service.send(stream.events(500, 600))
    assert service.summary().rows == trained.summary().rows + 100


def test_a_version_that_is_not_there_is_refused(service):
    for method, action in (("POST", "pin"), ("POST", "rollback"), ("GET", "file")):
        assert service.http.request(method, f"/v1/models/9/{action}").status_code == 404


def test_a_restart_with_the_same_model_keeps_what_was_learned(service, model_file):
    prepare(service.database, load_moderator(model_file))
    assert service.get("/v1/models")["served"] == 2
    prepare(service.database, Moderator(seed=1))
    assert service.get("/v1/models")["served"] == 3


def test_a_version_that_stopped_flagging_is_held_back(in_process, trained, stream):
    service = in_process(trained)
    service.send(stream.posts(0, 600))
    service.learn()
    service.learner.model = Moderator().learn(stream.texts[:600], [False] * 600)
    service.checkpoint()
    assert service.score("hello")["model_version"] == 1
    assert "hardly any reports" in service.get("/v1/models")["versions"][0]["held"]
    assert "held" in {warning["kind"] for warning in service.get("/v1/status")["warnings"]}
    assert "fopu_model_held 1.0" in service.http.get("/metrics").text


def test_a_rebuilt_version_that_stopped_flagging_is_held_back(in_process, stream, run_cli):
    """The posts that the model learned its reports from are gone."""
    service = in_process()
    service.send(stream.events(0, 2000))
    service.checkpoint()
    service.send([{"type": "delete", "id": each["id"]} for each in stream.reports(0, 2000)])
    service.learn()
    assert "held it back" in run_cli("rebuild", "--data", service.settings.data).out
    models = service.get("/v1/models")
    newest = models["versions"][0]
    assert (newest["origin"], models["served"], models["rebuilding"]) == ("rebuilt", 2, False)
    assert "hardly any reports" in newest["held"]


def test_a_rebuild_equals_never_having_seen_the_deleted_posts(in_process, stream, run_cli):
    service, untouched = in_process(), in_process()
    with untouched.database.write() as tx:
        tx.set_progress(salt=service.database.progress().salt)
    service.send(stream.events(0, 600))
    service.checkpoint()
    service.send([{"type": "delete", "id": n} for n in range(100)])
    untouched.send(stream.events(100, 600))
    untouched.checkpoint()

    assert "500 posts" in run_cli("rebuild", "--data", service.settings.data).out
    rebuilt, expected = (each.get("/v1/models")["versions"][0] for each in (service, untouched))
    assert (rebuilt["origin"], rebuilt["digest"]) == ("rebuilt", expected["digest"])


def test_rebuild_names_a_folder_that_holds_nothing(run_cli, tmp_path):
    assert "holds no service's data" in run_cli("rebuild", "--data", tmp_path / "x", expect=2).err
    assert not (tmp_path / "x").exists()


def test_thinning_spares_the_first_model_and_the_pinned_one(in_process):
    service = in_process()
    tiny = versions.Packed(b"weights", "digest", {})
    with service.database.write() as connection:
        head = versions.get(connection, 1)
        for _ in range(12):
            head = versions.add(connection, tiny, "learned", head)
            if head.number == 4:
                connection.set_progress(pinned=4)
        kept = {each.number for each in versions.kept(connection)}
    assert kept >= {1, 4, 9, 10, 11, 12, 13}
    assert len(kept) <= 8  # one more, if an hour began meanwhile


@given(st.floats(10, 6 * HOUR), st.integers(1, 400))
def test_thinning_is_bounded_and_reaches_back(interval, count):
    kept = {}
    for number in range(1, count + 1):
        kept[number] = number * interval
        kept = {each: kept[each] for each in versions.worth_keeping(kept)}
    assert len(kept) <= 25
    assert set(range(max(count - 4, 1), count + 1)) <= kept.keys()
    assert max(kept.values()) - min(kept.values()) >= min((count - 1) * interval, 12 * DAY) - 1
