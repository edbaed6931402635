"""What scikit-learn, and those who use it, expect of an estimator."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
import sklearn
from scipy import sparse
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator

from fopu import Fairness, FlagBudget, FOPUClassifier, FopuError, FopuWarning, Linear, pu_scorer

pytestmark = pytest.mark.filterwarnings("ignore::fopu.FopuWarning")


@pytest.mark.filterwarnings("ignore")
def test_passes_every_check_of_scikit_learn():
    check_estimator(FOPUClassifier())


def test_parts_of_a_setting_can_be_set_through_a_pipeline():
    pipeline = make_pipeline(FOPUClassifier(threshold=FlagBudget(0.1)))
    parts = {"learner__l2": np.float64(0.1), "fairness__strength": 2, "threshold__share": 0.2}
    pipeline.set_params(
        fopuclassifier__fairness="dp", **{f"fopuclassifier__{key}": it for key, it in parts.items()}
    )
    model = sklearn.clone(pipeline)[0]
    assert (model.learner, model.fairness) == (Linear(l2=0.1), Fairness("dp", strength=2))
    assert model.threshold == FlagBudget(0.2)
    with pytest.raises(FopuError, match="no setting 'depth'"):
        model.set_params(learner__depth=2)


def test_a_grid_search_routes_several_group_columns_with_missing_values(table):
    rows = table(1500)
    groups = pd.DataFrame({"side": rows.group, "floor": pd.array([1, 2, None] * 500, "Int64")})
    pipeline = make_pipeline(StandardScaler(), FOPUClassifier())
    grid = {"fopuclassifier__threshold": np.array([0.999, 0.4])}
    search = GridSearchCV(pipeline, grid, scoring=pu_scorer(), cv=2, error_score="raise")
    with sklearn.config_context(enable_metadata_routing=True):
        search.fit(rows.X, rows.reported, sensitive_features=groups)
        assert search.best_estimator_.score(rows.X, rows.reported) > 0.4

    assert search.best_params_ == {"fopuclassifier__threshold": 0.4}
    sizes = {group.name: group.rows for group in search.best_estimator_[-1].summary().groups}
    assert sizes["floor=1"] == sizes["floor=2"] == 500
    assert sizes["side=a"] + sizes["side=b"] == 1500
    assert len(sizes) == 4


@pytest.mark.parametrize(
    ("matrix", "column"),
    [
        (pd.DataFrame, pd.Series),
        (pl.DataFrame, pl.Series),
        (sparse.csr_matrix, list),
        (sparse.coo_array, np.array),
    ],
)
def test_every_kind_of_input_gives_the_same_model(table, matrix, column):
    rows = table(800)
    expected = FOPUClassifier().fit(rows.X, rows.reported, sensitive_features=rows.group)
    model = FOPUClassifier().fit(
        matrix(rows.X), column(rows.reported), sensitive_features=column(rows.group)
    )
    assert model.predict_proba(matrix(rows.X)) == pytest.approx(
        expected.predict_proba(rows.X), abs=1e-4
    )


def test_coefficients_give_the_log_odds_in_the_features_own_units(table):
    rows = table(1500)
    X = rows.X * [1000, 1, 0.01, 1] + [5e4, 0, -3, 0]
    model = FOPUClassifier().fit(X, rows.reported)
    assert X @ model.coef_[0] + model.intercept_ == pytest.approx(model.decision_function(X))


def test_a_stream_may_open_with_no_report_and_no_classes():
    model = FOPUClassifier().partial_fit([[0.5, 1.0]], [0]).partial_fit([[2.0, 1.0]], [1])
    assert model.classes_.tolist() == [0, 1]
    assert np.isfinite(model.predict_proba([[1.0, 7.0]])).all()


def test_words_that_sort_the_wrong_way_round_get_a_warning(table):
    rows = table(600)
    with pytest.warns(FopuWarning, match="pass y == 'reported'"):
        FOPUClassifier().fit(rows.X, np.where(rows.reported, "reported", "unreported"))


@pytest.mark.parametrize(
    ("settings", "arguments", "message"),
    [
        ({}, {"y": [0, 1, 2, 0]}, "pass y > 0"),
        ({}, {"y": [0, 0, 0, 0]}, "one class"),
        ({}, {"sensitive_features": ["a", "b"]}, "4 rows but 2"),
        ({}, {"sample_weight": [1, -1, 1, 1]}, "from 0 up"),
        ({}, {"verdicts": [1, 2, 0, 0]}, "A verdict is"),
        ({"base": StandardScaler()}, {}, "predict_proba"),
        ({"passes": 0}, {}, "passes"),
        ({"labels": "samples"}, {}, "prior"),
        ({"learner": "forest"}, {}, "forest"),
        ({"fairness": "yes"}, {}, "yes"),
    ],
)
def test_bad_input_is_refused_by_name(settings, arguments, message):
    with pytest.raises(FopuError, match=message):
        FOPUClassifier(**settings).fit(**{"X": np.eye(4), "y": [0, 1, 0, 1]} | arguments)


def test_a_stream_refuses_changes_that_it_could_not_honour():
    model = FOPUClassifier().partial_fit(np.eye(2), [0, 1])
    with pytest.raises(FopuError, match="-1"):
        model.partial_fit(np.eye(2), [-1, 1])
    with pytest.raises(FopuError, match="cannot change"):
        model.partial_fit(np.eye(2), [0, 1], classes=[1, 2])
    with pytest.raises(FopuError, match="settings changed"):
        model.set_params(learner=Linear(rate=0.1)).partial_fit(np.eye(2), [0, 1])
    assert model.summary().rows == 2


def test_a_failed_fit_does_not_leave_the_old_model_behind():
    model = FOPUClassifier().partial_fit(np.eye(2), [0, 1])
    with pytest.raises(FopuError):
        model.fit(np.eye(3), [0, 0, 0])
    with pytest.raises(sklearn.exceptions.NotFittedError):
        model.predict(np.eye(3))
