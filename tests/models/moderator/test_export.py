from copy import deepcopy
from dataclasses import replace

import numpy as np
import pytest

import fopu
from fopu import FlagBudget, FopuError, Moderator, PrecisionTarget
from fopu._base import modelfile
from fopu._models.policy import Precedent, Precedents, fingerprints


@pytest.fixture(scope="module")
def whole(past):
    posts = past[:4000]
    reported = np.flatnonzero(posts.reported)
    reports = {
        "post_id": reported,
        "reason": np.array(["spam", "abuse"])[reported % 2],
        "reporter": reported % 50,
    }
    model = Moderator(by_reason=True).learn(
        posts.text, ids=range(4000), reports=reports, groups=posts.index % 2
    )
    model.set_thresholds(FlagBudget(0.1), PrecisionTarget(0.999)).set_terms(review=["pills"])
    return model._amend(precedents=Precedents([Precedent("p1", True, *fingerprints(["a b c"]))]))


@pytest.fixture(scope="module")
def path(whole, tmp_path_factory):
    whole.save(path := tmp_path_factory.mktemp("export") / "scoring.fopu", scoring_only=True)
    return path


def test_it_decides_as_the_whole_model_does(whole, path, future):
    copy, texts = fopu.load(path), [*future.text[:1000], "cheap pills"]
    found, expected = copy.decide(texts), whole.decide(texts)
    assert found.score == pytest.approx(expected.score, rel=1e-5)
    assert found.outcome.tolist() == expected.outcome.tolist()
    assert {"allow", "review"} == set(found.outcome)
    assert copy.summary() == replace(whole.summary(), reporters=[])
    assert whole.precedents == {"p1": True}


def test_it_holds_no_record_of_a_post_or_a_reporter(path):
    state = modelfile.load(path)
    for engine in (state["engine"], *(it for _, it in state["categories"]["reasons"])):
        assert not any(map(len, engine["window"]["columns"].values()))
        assert not any(map(np.any, engine["copies"].values()))
        for learner in (engine["learner"], *engine["guesser"]["models"]):
            assert not learner["table"][:, 1:].any()
    reporters = state["categories"]["reporters"]
    assert not (reporters["salt"] or len(reporters["keys"]) or len(reporters["voted"]))
    assert state["policy"]["precedents"] is None
    assert path.stat().st_size < 2e6


def test_it_refuses_what_needs_records_and_serves_as_a_base(path, future):
    copy = fopu.load(path)
    for attempt in (
        lambda: copy.learn(["a"], ids=[1], reports={"post_id": [1], "reason": ["new"]}),
        lambda: copy.correct(["a"], verdicts=[1]),
        lambda: copy.set_thresholds(FlagBudget(0.2)),
    ):
        with pytest.raises(FopuError, match="scoring only"):
            attempt()
    assert copy.reasons == ("abuse", "spam")
    assert copy.set_thresholds(0.4, reason="spam").thresholds["spam"].review == 0.4
    started = Moderator(base=path).learn(future.text[:50], future.reported[:50])
    assert started.summary().rows == 50


def test_a_model_holds_no_records_of_its_base(whole):
    base = deepcopy(Moderator(base=whole))._state()["base"]["model"]
    assert not len(base["engine"]["window"]["columns"]["ids"])


def test_the_command_exports_and_never_replaces_the_model(model, run_cli, tmp_path, future):
    model.save(whole := tmp_path / "model.fopu")
    assert "must not replace" in run_cli("export", whole, "-o", whole, expect=2).err
    run_cli("export", whole, "-o", copy := tmp_path / "copy.fopu")
    assert run_cli("inspect", copy).out == run_cli("inspect", whole).out
    future[:50].to_csv(posts := tmp_path / "posts.csv")
    assert run_cli("score", copy, posts).err == run_cli("score", whole, posts).err
    assert "scoring only" in run_cli("train", posts, "--resume", copy, "-o", whole, expect=2).err
    assert "scoring only" in run_cli("serve", copy, "--port", 0, "--data", tmp_path, expect=2).err
