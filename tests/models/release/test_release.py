"""What release 19fd98a stored, from synthetic rows. Never regenerate one of these files."""

import gzip
import json
import pickle
import pickletools
from pathlib import Path

import numpy as np
import pytest
from sklearn.model_selection import GridSearchCV

import fopu

STORED = Path(__file__).with_name("19fd98a")
EXPECTED = json.loads((STORED / "scores.json").read_text("utf-8"))
X = np.array(EXPECTED["classifier.fopu"]["X"])


def unzipped(name):
    return gzip.decompress((STORED / name).read_bytes())


def test_the_text_model_scores_the_same_and_learns_on(tmp_path, forum):
    (path := tmp_path / "old.fopu").write_bytes(unzipped("moderator.fopu.gz"))
    expected = EXPECTED["moderator.fopu.gz"]
    fopu.load(path).save(again := tmp_path / "again.fopu")
    for model in map(fopu.load, (path, again)):
        assert model.score(EXPECTED["texts"]) == pytest.approx(expected["scores"], rel=1e-6)
        assert model.flag(EXPECTED["texts"]).tolist() == expected["flagged"]
    rows = model.summary().rows
    model.learn(forum["text"], forum["reported"].to_numpy())
    assert model.summary().rows == rows + len(forum)
    assert model.flag(EXPECTED["texts"]).tolist() == expected["flagged"]


@pytest.mark.parametrize("name", ["classifier.fopu", "classifier.pickle.gz"])
def test_the_classifier_scores_the_same_and_learns_on(name):
    model = fopu.load(STORED / name) if name.endswith("fopu") else pickle.loads(unzipped(name))
    for each in (model, pickle.loads(pickle.dumps(model))):
        assert each.predict_proba(X)[:, 1] == pytest.approx(EXPECTED[name]["scores"], rel=1e-5)
    rows, flagged = model.summary().rows, model.predict(X)
    model.partial_fit(X, flagged)
    assert model.summary().rows == rows + len(X)
    assert (model.predict(X) == flagged).mean() >= 0.8


@pytest.mark.filterwarnings("ignore::fopu.FopuWarning")
def test_a_pickle_names_nothing_private():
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
