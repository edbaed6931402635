from importlib.util import find_spec

import numpy as np
import pytest
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.metrics import f1_score

from fopu import Fairness, FlagBudget, FOPUClassifier, FopuWarning, Linear
from fopu._cli.demo.stream import synthetic_stream

pytestmark = pytest.mark.filterwarnings("ignore::fopu.FopuWarning")


def gap(model, rows):
    flagged, inside = model.predict(rows.X), rows.group == "b"
    return sum(
        abs(flagged[kind & inside].mean() - flagged[kind & ~inside].mean())
        for kind in (rows.label, ~rows.label)
    )


def assert_finds_the_positives(model, rows):
    assert f1_score(rows.label, model.predict(rows.X)) > 0.75
    assert model.predict_proba(rows.X)[:, 1].mean() == pytest.approx(0.25, abs=0.05)


@pytest.mark.parametrize(
    "settings",
    [{}, {"report_rate": 0.4}, {"prior": 0.25}, {"risk": "nnpu"}, {"learner": Linear("ogd", 5)}],
    ids=str,
)
def test_finds_the_positives_that_nobody_reported(table, settings):
    rows = table()
    assert_finds_the_positives(FOPUClassifier(**settings).fit(rows.X, rows.reported), table(seed=1))


@pytest.mark.parametrize("learner", ["mlp", "lstm"])
def test_networks_learn_too(table, need, learner):
    need(find_spec("torch"), "needs PyTorch")
    rows = table()
    model = FOPUClassifier(learner).fit(rows.X, rows.reported)
    assert_finds_the_positives(model, table(seed=1))
    assert not hasattr(model, "coef_")


def test_learns_from_true_labels(table):
    rows = table()
    assert_finds_the_positives(FOPUClassifier(labels="true").fit(rows.X, rows.label), table(seed=1))


@pytest.mark.parametrize("positives", [300, 4000])
def test_learns_from_separate_samples_of_any_sizes(table, positives):
    unlabeled, other = table(4000), table(20_000, seed=2)
    X = np.vstack([other.X[other.label][:positives], unlabeled.X])
    model = FOPUClassifier(labels="samples", prior=0.25).fit(X, np.arange(len(X)) < positives)
    assert_finds_the_positives(model, table(seed=1))


def test_learns_a_stream_in_small_batches(table):
    rows, model = table(20_000), FOPUClassifier()
    for batch in np.array_split(np.arange(len(rows.X)), 250):
        model.partial_fit(rows.X[batch], rows.reported[batch])
    assert_finds_the_positives(model, table(seed=1))


def test_rows_sorted_by_their_reports_are_fitted_as_well(table):
    rows = table()
    order = np.argsort(rows.reported)
    model = FOPUClassifier().fit(rows.X[order], rows.reported[order])
    assert_finds_the_positives(model, table(seed=1))


def test_wide_sparse_rows_are_learned():
    posts = synthetic_stream(9000)
    X = TfidfVectorizer(ngram_range=(1, 2)).fit_transform(posts["text"].to_pylist())
    assert X.shape[1] > 1000
    model = FOPUClassifier(threshold="f1").fit(X[:7000], np.array(posts["reported"])[:7000])
    assert f1_score(np.array(posts["label"])[7000:], model.predict(X[7000:])) > 0.65


def test_fairness_narrows_the_gap_with_no_group_at_prediction(table):
    rows, unseen = table(20_000), table(20_000, seed=1)

    def gap_and_f1(fairness, seed):
        model = FOPUClassifier(fairness=fairness, random_state=seed)
        model.fit(rows.X, rows.reported, sensitive_features=rows.group)
        return gap(model, unseen), f1_score(unseen.label, model.predict(unseen.X))

    (plain, _), (fair, _), (fairer, f1) = (
        np.mean([gap_and_f1(fairness, seed) for seed in range(4)], axis=0)
        for fairness in ("none", "eod", Fairness(strength=3))
    )
    assert fair < 0.7 * plain
    assert fairer < 0.4 * plain
    assert f1 > 0.7


@pytest.mark.parametrize("unit", [1e-6, 0.5, 1e6])
def test_weights_say_which_rows_matter_in_any_unit(table, unit):
    rows = table()
    misleading = np.arange(6000) % 2 == 1
    X = np.where(misleading[:, None], -rows.X, rows.X)
    model = FOPUClassifier().fit(X, rows.reported, unit * np.where(misleading, 0.001, 1))
    assert f1_score(rows.label, model.predict(rows.X)) > 0.7


def test_verdicts_overrule_false_reports(table):
    rows = table()
    hounded = ~rows.label & (rows.X[:, 2] > 0.5)
    reported, verdicts = rows.reported | hounded, np.where(hounded, 0, np.nan)
    fooled, told = (FOPUClassifier().fit(rows.X, reported, verdicts=it) for it in (None, verdicts))
    assert told.predict(rows.X[hounded]).mean() < 0.1 < fooled.predict(rows.X[hounded]).mean()
    assert told.summary().verdicts == hounded.sum()


def test_a_flag_budget_moves_the_flags_and_not_the_probabilities(table):
    rows = table()
    model = FOPUClassifier(threshold=FlagBudget(0.1)).fit(rows.X, rows.reported)
    assert model.predict(rows.X).mean() == pytest.approx(0.1, abs=0.025)
    assert model.predict_proba(rows.X)[:, 1].mean() == pytest.approx(0.25, abs=0.05)


def test_too_few_reports_get_a_warning(table):
    rows = table(60)
    with pytest.warns(FopuWarning, match="report"):
        FOPUClassifier().fit(rows.X, rows.reported)
