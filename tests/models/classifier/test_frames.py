"""Tables as they are: categories, strings, dates and gaps."""

import pickle

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import f1_score

import fopu
from fopu import FOPUClassifier, FopuError
from fopu._models.classifier.encoding import Encoding

pytestmark = pytest.mark.filterwarnings("ignore::fopu.FopuWarning")


def claims(seed, rows=4000):
    """A claim is positive if it is for a boat, has no amount, or is recent. Ids tell nothing."""
    random = np.random.default_rng(seed)
    kind = random.choice(["car", "house", "boat", None], rows, p=[0.5, 0.3, 0.1, 0.1])
    amount = np.where(random.random(rows) < 0.08, np.nan, random.normal(900, 100, rows))
    filed = pd.Timestamp("2024-01-01") + pd.to_timedelta(random.choice([0] * 9 + [300], rows), "D")
    ids = [f"{seed}-{row}" for row in range(rows)]
    X = pd.DataFrame({"id": ids, "kind": kind, "amount": amount, "filed": filed})
    label = (kind == "boat") | np.isnan(amount) | (filed > "2024-06-01")
    return X, label, label & (random.random(rows) < 0.5)


@pytest.fixture(scope="module")
def model():
    X, _, reported = claims(0)
    return FOPUClassifier().fit(X, reported)


def test_strings_gaps_and_dates_are_learned_from(model):
    X, label, _ = claims(1)
    assert f1_score(label, model.predict(X)) > 0.95
    assert model.is_categorical_.tolist() == [True, True, False, False]
    weights = dict(zip(model.coef_names_, model.coef_[0], strict=True))
    assert min(weights["kind = boat"], weights["amount is missing"]) > 1
    assert not [name for name in weights if name.startswith("id")]


@pytest.mark.parametrize(
    "form",
    [
        pl.from_pandas,
        pa.Table.from_pandas,
        pd.DataFrame.convert_dtypes,
        lambda X: X.astype({"kind": "category"}),
        lambda X: X.assign(kind=" " + X.kind.str.upper()),
    ],
    ids=["polars", "arrow", "nullable", "category", "spelling"],
)
def test_every_form_of_a_table_scores_the_same(model, form):
    X, _, _ = claims(1, 200)
    assert model.predict_proba(form(X)) == pytest.approx(model.predict_proba(X))


def test_a_new_category_is_scored_and_a_word_among_numbers_is_named(model):
    X, _, _ = claims(1, 50)
    assert np.isfinite(model.predict_proba(X.assign(kind="zeppelin"))).all()
    with pytest.raises(FopuError, match="'amount' must hold numbers"):
        model.predict(X.assign(amount="much"))


def test_it_is_stored_whole_and_learns_on(model, tmp_path):
    X, _, reported = claims(1, 500)
    model.save(tmp_path / "model.fopu")
    for again in (fopu.load(tmp_path / "model.fopu"), pickle.loads(pickle.dumps(model))):
        assert np.array_equal(again.decision_function(X), model.decision_function(X))
        assert again.partial_fit(X, reported).summary().rows == 4500


def test_the_effects_of_the_columns_add_up_to_the_log_odds(model):
    X, _, _ = claims(1, 200)
    effects = model.explain(X)
    assert np.ptp(model.decision_function(X) - effects.sum(axis=1)) < 1e-6
    assert effects[X.kind == "boat", 1].min() > effects[X.kind == "car", 1].max()


@pytest.mark.parametrize("base", [LogisticRegression(), HistGradientBoostingClassifier(max_iter=9)])
def test_a_base_that_refuses_strings_is_given_numbers(base):
    X, label, reported = claims(0, 2000)
    X = X.assign(amount=X.amount / 1000, filed=X.filed.dt.month)
    assert f1_score(label, FOPUClassifier(base=base).fit(X, reported).predict(X)) > 0.9


def test_a_linear_model_bends_along_a_number():
    random = np.random.default_rng(0)
    X = pd.DataFrame({"age": random.uniform(0, 90, 8000), "town": random.choice(["a", "b"], 8000)})
    label = X.age.between(30, 50)
    reported = label & (random.random(8000) < 0.5)
    bent, straight = (FOPUClassifier(steps=it).fit(X, reported) for it in (None, False))
    assert f1_score(label, bent.predict(X)) > 0.9 > 0.6 > f1_score(label, straight.predict(X))


_CELLS = st.none() | st.floats(-1e9, 1e9) | st.booleans() | st.text("ab 1", max_size=2)


@given(st.lists(st.tuples(_CELLS, _CELLS), min_size=1, max_size=8))
def test_any_cells_become_finite_numbers_with_a_name_each(rows):
    table = pd.DataFrame(rows, columns=["a", "b"])
    encoding = Encoding.restore(Encoding.of(table, stepped=True).state())
    features = encoding.features(encoding.codes(table))
    assert features.shape == (len(rows), sum(map(len, encoding.names(["a", "b"]))))
    assert np.isfinite(features).all()
