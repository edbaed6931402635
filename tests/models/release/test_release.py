"""What each release stored, from synthetic rows. Never regenerate one of these files."""

import gzip
import json
import pickle
import pickletools
from pathlib import Path

import numpy as np
import pytest
from sklearn.model_selection import GridSearchCV

import fopu

RELEASES = pytest.mark.parametrize("release", ["19fd98a", "8b750e8"])


def stored(release, name):
    content = (Path(__file__).with_name(release) / name).read_bytes()
    return gzip.decompress(content) if name.endswith(".gz") else content


@RELEASES
def test_the_text_model_scores_the_same_and_learns_on(release, tmp_path, forum):
    (path := tmp_path / "old.fopu").write_bytes(stored(release, "moderator.fopu.gz"))
    known = json.loads(stored(release, "scores.json"))
    texts, expected = known["texts"], known["moderator.fopu.gz"]
    flagged = expected.get("flagged") or [outcome != "allow" for outcome in expected["outcome"]]
    fopu.load(path).save(again := tmp_path / "again.fopu")
    for model in map(fopu.load, (path, again)):
        assert model.score(texts) == pytest.approx(expected["scores"], rel=1e-6)
        assert model.flag(texts).tolist() == flagged
    before = model.summary()
    after = model.learn(["one more"], ids=["a"], reports={"post_id": []}).summary()
    assert after.prevalence == pytest.approx(0.1, abs=0.03)
    assert [it.rows for it in after.groups] == [it.rows for it in before.groups]
    reported = np.flatnonzero(forum["reported"].to_numpy())
    reports = {"post_id": reported, "reason": [*model.reasons, None][:1] * len(reported)}
    model.learn(forum["text"], ids=range(len(forum)), reports=reports)
    assert model.summary().rows == after.rows + len(forum)
    assert model.flag(texts).tolist() == flagged


@RELEASES
@pytest.mark.parametrize("name", ["classifier.fopu", "classifier.pickle.gz"])
def test_the_classifier_scores_the_same_and_learns_on(release, name, tmp_path):
    (path := tmp_path / name).write_bytes(stored(release, name))
    model = fopu.load(path) if name.endswith("fopu") else pickle.loads(path.read_bytes())
    known = json.loads(stored(release, "scores.json"))
    X = np.array(known["classifier.fopu"]["X"])
    for each in (model, pickle.loads(pickle.dumps(model))):
        assert each.predict_proba(X)[:, 1] == pytest.approx(known[name]["scores"], rel=1e-5)
    rows, flagged = model.summary().rows, model.predict(X)
    model.partial_fit(X, flagged)
    assert model.summary().rows == rows + len(X)
    assert (model.predict(X) == flagged).mean() >= 0.8


@pytest.mark.filterwarnings("ignore::fopu.FopuWarning")
def test_a_pickle_names_nothing_private():
    X = np.random.default_rng(0).normal(size=(40, 3))
    grid = {"learner": [fopu.Linear()], "threshold": [fopu.FlagBudget(0.2)]}
    classifier = fopu.FOPUClassifier(fairness=fopu.Fairness("dp"))
    search = GridSearchCV(classifier, grid, scoring=fopu.pu_scorer(), cv=2).fit(X, X[:, 0] > 0)
    moderator = fopu.Moderator().learn(["one", "two"], [True, False])
    content = pickle.dumps([search, moderator, moderator.lexicon])
    words = [word for _, word, _ in pickletools.genops(content) if isinstance(word, str)]
    assert "fopu" in words
    assert not [word for word in words if word.startswith("fopu.")]
    again, *_ = pickle.loads(content)
    assert again.score(X, X[:, 0] > 0) == search.score(X, X[:, 0] > 0)
