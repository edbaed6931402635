"""The classifier for River."""

import pickle

import numpy as np
import pytest
from river import checks, preprocessing
from sklearn.metrics import f1_score

from fopu import FopuError, RiverClassifier


def test_it_passes_every_check_of_river():
    checks.check_estimator(RiverClassifier())


def test_a_pipeline_finds_unreported_positives_and_keeps_them_through_a_pickle(table):
    rows, unseen = table(2500), table(1000, seed=1)
    model = preprocessing.StandardScaler() | RiverClassifier()
    for x, reported, group in zip(rows.X, rows.reported, rows.group, strict=True):
        model.learn_one(dict(enumerate(x)), reported, group={"side": group, "floor": None})
    assert {group.name for group in model[-1].summary().groups} == {"side=a", "side=b"}
    chances, again = (
        np.array([each.predict_proba_one(dict(enumerate(x)))[True] for x in unseen.X])
        for each in (model, pickle.loads(pickle.dumps(model)))
    )
    assert f1_score(unseen.label, chances > 0.5) > 0.65
    np.testing.assert_array_equal(chances, again)


def test_strings_are_categories_and_verdicts_overrule_reports():
    model = RiverClassifier(report_rate=1)
    for row in range(600):
        kind = ("rude", "disputed", "kind")[row % 3]
        verdict = False if kind == "disputed" else None
        model.learn_one({"kind": kind, "age": None}, kind != "kind", verdict=verdict)
    assert [model.predict_one({"kind": it}) for it in ("rude", "disputed")] == [True, False]


def test_an_infinite_number_is_refused():
    with pytest.raises(FopuError, match="'age' is infinite"):
        RiverClassifier().learn_one({"age": float("inf")}, True)
