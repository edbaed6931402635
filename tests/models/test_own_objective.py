"""A loss or a fairness term that the user wrote."""

import pickle

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

import fopu
from fopu._core.objective import LOSSES
from fopu._core.objective.own import term_and_slopes, with_slopes

LEARNERS = ["linear", fopu.Linear("adam"), fopu.Linear("ogd"), "mlp", fopu.LSTM(size=16)]


def square(margins):
    return (1 - margins) ** 2 / 4


def equal_opportunity(group, rest):
    return (group.tpr - rest.tpr) ** 2


def stream(rows, seed=0):
    """The group has more positives, and a feature of its own that a model can lean on."""
    random = np.random.default_rng(seed)
    group = random.random(rows) < 0.4
    labels = random.random(rows) < np.where(group, 0.6, 0.25)
    X = random.normal(size=(rows, 2)) + np.column_stack([2 * labels - 1, 4 * group - 1])
    return X, labels & (random.random(rows) < 0.5), group, labels


def recall_gap(flag):
    X, _, group, labels = stream(10_000, seed=1)
    flagged = np.asarray(flag(X))
    assert (flagged == labels).mean() > 0.75
    return abs(flagged[labels & group].mean() - flagged[labels & ~group].mean())


@given(
    st.lists(st.floats(-20, 20), min_size=1, max_size=5), st.sampled_from(["logistic", "square"])
)
def test_a_loss_gets_its_true_slopes(margins, name):
    margins, loss = np.array(margins), LOSSES[name]
    np.testing.assert_allclose(with_slopes(lambda z: loss(z)[0])(margins), loss(margins), atol=1e-7)


def test_a_term_gets_its_slopes_and_skips_a_group_that_it_cannot_measure():
    tpr, fpr = [[0.9, np.nan], [0.6, 0.5]], [[0.2, 0.1], [np.nan, 0.1]]
    value, slopes = term_and_slopes(
        lambda group, rest: (group.tpr - rest.tpr) ** 2 + group.prevalence * group.fpr,
        np.array([tpr, fpr]),
        np.array([[0.5, 0.1], [0.3, 0.1]]),
    )
    assert value == pytest.approx(0.09 + 0.1)
    np.testing.assert_allclose(slopes, [[[0.6, 0], [-0.6, 0]], [[0.5, 0], [0, 0]]], atol=1e-8)


@pytest.mark.parametrize("learner", LEARNERS, ids=str)
def test_a_copy_of_a_built_in_loss_learns_the_same(learner):
    X, reported, *_ = stream(600)
    ours, theirs = (
        fopu.FOPUClassifier(learner, risk="upu", loss=loss, report_rate=0.5).fit(X, reported)
        for loss in ("square", square)
    )
    np.testing.assert_allclose(ours.predict_proba(X), theirs.predict_proba(X), atol=1e-3)


@pytest.mark.parametrize("learner", LEARNERS, ids=str)
@pytest.mark.filterwarnings("ignore:A gap of about")  # in false flags, which it leaves alone
def test_equal_opportunity_narrows_the_gap_in_recall(learner):
    X, reported, group, _ = stream(20_000)
    plain, fair = (
        fopu.FOPUClassifier(learner, fairness=fairness).fit(X, reported, sensitive_features=group)
        for fairness in ("none", equal_opportunity)
    )
    assert recall_gap(fair.predict) < 0.5 * recall_gap(plain.predict)


def test_both_work_in_the_torch_loss_and_survive_its_state_dict():
    X, reported, group, _ = stream(20_000)
    inputs = torch.tensor(X, dtype=torch.float32)

    def gap(fairness):
        torch.manual_seed(0)
        network = torch.nn.Linear(2, 1)
        loss = fopu.FairPULoss(risk="upu", loss=square, fairness=fairness, report_rate=0.5)
        loss.load_state_dict(pickle.loads(pickle.dumps(loss)).state_dict())
        optimizer = torch.optim.Adam(network.parameters(), lr=0.01)
        for rows in np.split(np.arange(len(X)), 200):
            optimizer.zero_grad()
            loss(network(inputs[rows]), reported[rows], group[rows]).backward()
            optimizer.step()
        return recall_gap(lambda X: loss.flag(network(torch.tensor(X, dtype=torch.float32))))

    assert gap(equal_opportunity) < 0.5 * gap("none")


@pytest.mark.filterwarnings("ignore::fopu.FopuWarning")
def test_a_file_scores_without_the_functions_and_learns_on_with_them(forum, tmp_path, run_cli):
    texts, reported = forum["text"].to_pylist(), forum["reported"].to_numpy()
    functions, path = {"loss": square, "fairness": equal_opportunity}, tmp_path / "own.fopu"
    model = fopu.Moderator(risk="nnpu", **functions).learn(texts[:2000], reported[:2000])
    model.save(path)
    assert (fopu.load(path).score(texts[:50]) == model.score(texts[:50])).all()
    assert "equal_opportunity" in run_cli("inspect", path).out
    with pytest.raises(fopu.FopuError, match=r"'square'.*fopu\.load\(path, loss=\.\.\.\)"):
        fopu.load(path).learn(texts, reported)

    copies = fopu.load(path, **functions), pickle.loads(pickle.dumps(model)), model
    scores = [it.learn(texts[2000:3000], reported[2000:3000]).score(texts[:50]) for it in copies]
    np.testing.assert_array_equal(scores[:2], [scores[2]] * 2)


def test_the_classifiers_keep_them_in_a_pickle_and_take_them_back_for_a_file(tmp_path):
    X, reported, group, _ = stream(1000)
    functions = {"loss": square, "fairness": fopu.Fairness(equal_opportunity, term=0.5)}
    model = fopu.FOPUClassifier(risk="upu", report_rate=0.5, **functions)
    model.fit(X, reported, sensitive_features=group).save(tmp_path / "own.fopu")
    copies = fopu.load(tmp_path / "own.fopu", **functions), pickle.loads(pickle.dumps(model)), model
    scores = [it.partial_fit(X, reported, sensitive_features=group).coef_ for it in copies]
    np.testing.assert_array_equal(scores[:2], [scores[2]] * 2)

    river = pickle.loads(pickle.dumps(fopu.RiverClassifier(equal_opportunity)))
    for value, was_reported, side in zip(X[:200, 0], reported, group, strict=False):
        river.learn_one({"x": value}, was_reported, group=side)
    assert river.predict_proba_one({"x": 2.0})[True] > river.predict_proba_one({"x": -2.0})[True]


def test_a_loss_that_would_go_unused_or_has_the_wrong_shape_is_refused():
    with pytest.raises(fopu.FopuError, match="likelihood uses no loss"):
        fopu.Moderator(loss=square)
    with pytest.raises(fopu.FopuError, match="a value for each margin"):
        fopu.FOPUClassifier(risk="upu", loss=np.mean).fit(*stream(100)[:2])
