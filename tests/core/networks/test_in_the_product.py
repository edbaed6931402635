"""The networks and the paper's encoders through the public doors."""

import numpy as np
import pytest

import fopu
from fopu._cli.demo.stream import synthetic_stream
from fopu._files.tables import write_table

pytestmark = pytest.mark.filterwarnings("ignore::fopu.FopuWarning")


@pytest.fixture(autouse=True)
def no_cache(monkeypatch):
    monkeypatch.setenv("FOPU_CACHE", "off")


@pytest.mark.parametrize(
    ("learner", "encoder"),
    [
        ("mlp-offline", "hashed"),
        (fopu.LSTM(size=8), fopu.Tokens(max_tokens=24, width=512)),
        (fopu.MLP(optimizer="ogd"), fopu.Doc2Vec(width=8, epochs=2)),
    ],
)
def test_a_loaded_moderator_goes_on_like_the_one_that_was_saved(tmp_path, learner, encoder):
    stream = synthetic_stream(200)
    model = fopu.Moderator(learner=learner, encoder=encoder, risk="nnpu", round_size=50)
    model.learn(stream["text"][:100], stream["reported"][:100]).save(tmp_path / "model.fopu")
    scores = [
        each.learn(stream["text"][100:], stream["reported"][100:]).score(stream["text"])
        for each in (model, fopu.load(tmp_path / "model.fopu"))
    ]
    np.testing.assert_array_equal(*scores)
    assert scores[0].std() > 0


@pytest.mark.parametrize("risk", ["pn", "upu", "nnpu"])
@pytest.mark.parametrize("learner", ["mlp", "lstm-offline"])
def test_the_classifier_learns_what_no_line_separates(learner, risk):
    rng = np.random.default_rng(0)
    points = rng.normal(size=(3000, 2))
    labels = points[:, 0] * points[:, 1] > 0
    rate = 1.0 if risk == "pn" else 0.5
    reported = labels & (rng.random(3000) < rate)
    model = fopu.FOPUClassifier(learner=learner, risk=risk, report_rate=rate, passes=4)
    assert (model.fit(points, reported).predict(points) == labels).mean() > 0.8


def test_fopu_train_learns_and_resumes_a_network(run_cli, tmp_path):
    stream, model = synthetic_stream(600), tmp_path / "model.fopu"
    write_table(posts := tmp_path / "posts.csv", stream[:500])
    write_table(more := tmp_path / "more.csv", stream[500:])
    run_cli("train", posts, "-o", model, "--model", "mlp", "--encoder", "tokens")
    run_cli("train", more, "-o", model, "--resume", model)
    assert fopu.load(model).summary().rows == 600


def test_divergence_leaves_the_last_good_model():
    points, reported = np.random.default_rng(0).normal(size=(100, 3)), np.arange(100) % 4 == 0
    model = fopu.FOPUClassifier(learner=fopu.MLP(optimizer="ogd"), risk="upu", scale=False)
    before = model.partial_fit(points, reported, classes=[False, True]).decision_function(points)
    with pytest.raises(fopu.FopuError, match="diverged with ogd at rate=1"):
        model.partial_fit(points * 1e12, reported)
    np.testing.assert_array_equal(model.decision_function(points), before)
