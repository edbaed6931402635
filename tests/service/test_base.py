"""A service that starts from a base, from guidelines or from nothing, and is taught."""

import asyncio
import threading

import numpy as np
import pytest

from fopu import BaseScores, FopuError, Moderator
from fopu._service.learning import picking
from fopu._service.learning.auditing import Window
from fopu._service.learning.learner import SupersededError
from fopu._service.server import prepare
from fopu._service.web.backlog import Backlog, work_of
from fopu._service.web.refusal import Refusal

ANALYZE = "/v1alpha1/comments:analyze"
KIND, SEXIST = "Thanks for the help.", "Women are too dumb to vote."


def test_an_empty_service_decides_as_its_base_and_learns_on(serve, model_file, stream, abusive):
    server = serve("--base", model_file, "--wait", "0s", "--checkpoint-every", "1s")
    assert server.score(abusive)["results"][0]["flagged"]
    assert not server.score("Thanks for the help")["results"][0]["flagged"]
    server.send(stream.events(0, 1000))
    server.await_rows(1000)
    assert server.get("/v1/status")["summary"]["weights"]["base"] > 0.5


def test_a_restart_keeps_what_was_learned_and_refuses_another_start(in_process, trained):
    service = in_process(Moderator(base=trained))
    prepare(service.database, None, Moderator(base=trained))
    assert service.query("SELECT count(*) FROM versions") == [(1,)]
    with pytest.raises(FopuError, match="did not start from"):
        prepare(in_process(trained).database, None, Moderator(base=trained))


def test_a_base_of_scores_cannot_be_served(in_process):
    with pytest.raises(FopuError, match="column of scores"):
        in_process(Moderator(base=BaseScores()))


def test_a_transformer_goes_on_learning(in_process, write_transformer, stream, tmp_path):
    service = in_process(Moderator(fine_tune=write_transformer(tmp_path)))
    service.send(stream.events(0, 500))
    service.checkpoint()
    tuner = service.replica.scorer.model._categories.opinions.tuner
    assert tuner.scores(["Thanks for the help"]) != 0
    assert service.score("Thanks for the help")["model_version"] == 2


def test_a_model_that_knows_nothing_says_so_and_keeps_the_posts(in_process):
    service = in_process()
    assert service.score("I will kill you.")["ready"] is False
    assert service.get("/v1/status")["ready"] is False
    question = {"comment": {"text": "One"}, "requestedAttributes": {"TOXICITY": {}}}
    for path, body in {ANALYZE: question, "/v1/moderations": {"input": "Two"}}.items():
        answer = service.http.post(path, json=body)
        assert answer.status_code == 503
        assert "--base unitary/toxic-bert" in answer.json()["error"]["message"]
    assert service.query("SELECT count(*) FROM posts") == [(2,)]


def test_the_cure_works_on_the_same_data(in_process, trained, stream, abusive):
    service = in_process()
    service.send(stream.posts(0, 30))
    service.checkpoint()
    prepare(service.database, None, Moderator(base=trained))
    service.replica.refresh()
    found = service.score(abusive)
    assert (found["ready"], found["results"][0]["flagged"]) == (True, True)
    assert service.get("/v1/models")["rebuilding"]


def test_picked_posts_teach_and_never_reach_the_audit(in_process, trained, stream):
    service = in_process(trained)
    service.send(stream.events(0, 400))
    service.learn()

    def pick():
        assert service.post("/v1/reviews/pick")["picking"]
        picking.pick_anew(service.database, service.learner.model)
        assert not service.get("/v1/reviews")["picking"]
        return service.queue("teach")

    first = pick()
    unreported = np.flatnonzero(~stream.reported[:400])
    expected = service.learner.model.pick([stream.texts[n] for n in unreported], 10)
    assert first == list(map(str, unreported[expected]))
    service.post("/v1/reviews/verdict", {"id": first[0], "upheld": True})
    service.learn()
    assert service.learner.model.summary().verdicts == 1
    service.learner.rebuild()
    assert service.learner.model._engine.window.taught().sum() > 0
    with service.database.read() as connection:
        recent = Window(connection)
    assert not recent.rows(recent.posts).records.judged.any()
    assert len({*first, *pick()}) == 20


def test_a_guideline_is_tried_saved_kept_through_a_rebuild_and_removed(in_process, from_the_hub):
    from_the_hub(guidelines={"sexism": "No sexism."})
    service, draft = in_process(), {"name": "sexism", "rule": "No sexism."}
    service.send([{"type": "post", "id": n, "text": it} for n, it in enumerate([KIND, SEXIST])])
    service.learn()

    tried = service.post("/v1/guidelines/preview", draft)
    assert (tried["posts"], [each["text"] for each in tried["cases"]]) == (2, [SEXIST])
    refused = service.http.post("/v1/guidelines", json={"name": "a", "rule": "Stay on topic"})
    assert "Describe a post that breaks it" in refused.json()["detail"]
    saved = service.post("/v1/guidelines", draft)["guidelines"]
    assert saved == [draft | {"description": tried["description"]}]
    with pytest.raises(SupersededError):
        service.learn()
    service.learner = None
    assert service.summary().rows == 2  # what no version held yet is learned again
    service.learner.rebuild()
    service.replica.refresh()
    assert service.decide(SEXIST) == ("review", "score", "sexism")

    # A restart brings what has changed in the file, and only that.
    for expected in (saved, []):
        assert service.post("/v1/guidelines/remove", {"name": "sexism"})["guidelines"] == []
        prepare(service.database, None, Moderator(guidelines={"sexism": "No sexism."}))
        service.replica.refresh()
        assert service.get("/v1/guidelines")["guidelines"] == expected


def test_a_slow_model_refuses_what_it_cannot_keep_up_with_and_recovers():
    async def scenario():
        backlog, free = Backlog(), threading.Event()
        long = asyncio.create_task(backlog.run(free.wait, work_of(["a post " * 30] * 1000)))
        await asyncio.sleep(0)
        try:
            assert await backlog.run(lambda: "answered", work_of(["A short post."])) == "answered"
            with pytest.raises(Refusal, match="faster than the model") as refused:
                await backlog.run(free.wait, 10**7)
        finally:
            free.set()
        await long
        assert await backlog.run(free.wait, 10**7)
        return refused.value

    refusal = asyncio.run(scenario())
    assert (refusal.status_code, int(refusal.headers["Retry-After"]) > 0) == (503, True)
