"""Another scikit-learn classifier as the base."""

import pickle
import pickletools

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse
from sklearn.ensemble import ExtraTreesClassifier, HistGradientBoostingClassifier
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression, RidgeClassifier
from sklearn.metrics import f1_score
from sklearn.pipeline import make_pipeline
from sklearn.tree import DecisionTreeClassifier
from sklearn.utils.estimator_checks import check_estimator

from fopu import FOPUClassifier, FopuError

pytestmark = pytest.mark.filterwarnings("ignore::fopu.FopuWarning")
TREES = HistGradientBoostingClassifier(max_iter=30, max_leaf_nodes=8)


def crossed(seed):
    """No line separates its positives. It has a category and missing values."""
    random = np.random.default_rng(seed)
    size, colour = random.normal(size=4000), random.choice(["red", "blue"], 4000)
    label = np.where(colour == "red", size, -size) > 0.7
    X = pd.DataFrame({"size": size, "colour": pd.Categorical(colour), "age": random.random(4000)})
    X.loc[::7, "age"] = X.loc[::100, "colour"] = None
    return X, label, label & (random.random(4000) < 0.4)


@pytest.fixture(scope="module")
def boosted():
    X, _, reported = crossed(0)
    return FOPUClassifier(base=TREES).fit(X, reported)


def test_trees_find_what_no_line_can_and_come_out_calibrated(boosted):
    X, label, _ = crossed(1)
    assert f1_score(label, boosted.predict(X)) > 0.9 > 3 * f1_score(label, boosted.base_.predict(X))
    assert boosted.predict_proba(X)[:, 1].mean() == pytest.approx(label.mean(), abs=0.04)


def test_a_base_that_memorises_its_rows_is_not_believed(table):
    rows, unseen = table(), table(seed=1)
    model = FOPUClassifier(base=DecisionTreeClassifier(random_state=0)).fit(rows.X, rows.reported)
    assert f1_score(unseen.label, model.predict(unseen.X)) > 0.7


def test_the_gap_of_a_base_is_narrowed(table):
    unseen, *samples = (table(20_000, seed) for seed in range(4))

    def gaps(rows, fairness):
        """In the rates of false flags and of true ones."""
        model = FOPUClassifier(base=TREES, fairness=fairness)
        flagged = model.fit(rows.X, rows.reported, sensitive_features=rows.group).predict(unseen.X)
        rates = pd.Series(flagged).groupby([unseen.group, unseen.label]).mean()
        return abs(rates["b"] - rates["a"])

    fair, unfair = (sum(gaps(rows, fairness) for rows in samples) for fairness in ("eod", "none"))
    assert (fair < 0.8 * unfair).all()


@pytest.mark.parametrize("wrap", [lambda trees: trees, make_pipeline], ids=["alone", "nested"])
def test_the_same_seed_gives_the_same_model_with_a_base_that_has_none(table, wrap):
    rows, base = table(1000), wrap(ExtraTreesClassifier(n_estimators=3))
    first, second = (FOPUClassifier(base=base).fit(rows.X, rows.reported) for _ in range(2))
    assert np.array_equal(first.predict_proba(rows.X), second.predict_proba(rows.X))
    assert not any(value for name, value in base.get_params().items() if "random_state" in name)


def test_a_base_keeps_a_seed_of_its_own(table):
    rows, base = table(1000), ExtraTreesClassifier(n_estimators=3, random_state=0)
    assert FOPUClassifier(base=base).fit(rows.X, rows.reported).base_.random_state == 0


@pytest.mark.parametrize("kind", [pl.DataFrame, sparse.coo_array, np.ndarray.tolist])
def test_the_base_gets_any_kind_of_table_and_needs_no_probabilities(table, kind):
    rows = table(3000)
    model = FOPUClassifier(base=RidgeClassifier()).fit(kind(rows.X), rows.reported)
    assert f1_score(rows.label, model.predict(kind(rows.X))) > 0.7


def test_a_pipeline_may_read_texts(forum):
    posts = forum.to_pandas()
    past, future = posts[:-1000], posts[-1000:]
    base = make_pipeline(TfidfVectorizer(), LogisticRegression())
    model = FOPUClassifier(base=base).fit(list(past.text), past.reported)
    assert f1_score(future.label, model.predict(future.text)) > 0.6


def test_it_is_stored_by_pickle_alone_and_learns_on(boosted, tmp_path):
    with pytest.raises(FopuError, match="pickle or joblib"):
        boosted.save(tmp_path / "model.fopu")
    assert not list(tmp_path.iterdir())
    stored, (X, _, reported) = pickle.dumps(boosted), crossed(1)
    assert not [it for _, it, _ in pickletools.genops(stored) if str(it).startswith("fopu._")]
    again = pickle.loads(stored)
    np.testing.assert_array_equal(again.predict_proba(X), boosted.predict_proba(X))
    assert again.partial_fit(X, reported).summary().rows == 8000


@pytest.mark.filterwarnings("ignore")
def test_it_passes_the_checks_of_scikit_learn():
    why = "a row and its repeat can fall in different folds"
    check_estimator(
        FOPUClassifier(base=LogisticRegression()),
        expected_failed_checks={
            f"check_sample_weight_equivalence_on_{kind}_data": why for kind in ("dense", "sparse")
        },
    )
