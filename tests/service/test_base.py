"""A service that starts from a base, or fine-tunes."""

import pytest

from fopu import BaseScores, FopuError, Moderator
from fopu._service.server import prepare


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
        prepare(in_process().database, None, Moderator(base=trained))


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
