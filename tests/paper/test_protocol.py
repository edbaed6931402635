from contextlib import nullcontext
from dataclasses import replace
from functools import partial

import cvxpy as cp
import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from fopu._core.objective import (
    Evidence,
    Fairness,
    Objective,
    ObjectiveState,
    from_labels,
    from_reports,
)
from fopu._paper import regret, rivals, splits
from fopu._paper.data.dataset import Dataset
from fopu._paper.journal import Journal
from fopu._paper.metrics import best_cut, f1, measure
from fopu._paper.plan import RIVALS, Cell, Choice, Plan
from fopu._paper.results import Results
from fopu._paper.splits import draw, split
from fopu._paper.training import Fit


def biased_corpus(rows=1500, seed=0):
    """The group has more positives, and a feature of its own that a model can lean on."""
    rng = np.random.default_rng(seed)
    group = rng.random(rows) < 0.3
    labels = rng.random(rows) < np.where(group, 0.6, 0.2)
    features = rng.normal(size=(rows, 4)) + np.outer(2 * labels - 1, [1, 0.5, 0, 0])
    features[:, 3] += 4 * group - 1
    return Dataset(features.astype(np.float32), labels, group, share=0.03)


@given(st.integers(0, 1000), st.sampled_from([0.1, 0.5, 0.9]))
def test_a_draw_splits_60_20_20_and_hides_a_share_of_the_positives(seed, hidden):
    corpus = biased_corpus(500)
    labels, group, (parts, reported) = corpus.labels, corpus.group, draw(corpus, hidden, seed)
    assert sorted(np.concatenate(parts)) == list(range(500))
    for rows, share in zip(parts, (0.6, 0.2, 0.2), strict=True):
        assert len(rows) == pytest.approx(500 * share, abs=2)
        assert group[rows].sum() == pytest.approx(group.sum() * share, abs=1)
    assert not reported[~labels].any()
    assert reported[parts[0]].sum() == pytest.approx((1 - hidden) * labels[parts[0]].sum(), abs=1)


@given(st.integers(1, 200), st.integers(0, 100), st.integers(0, 200))
def test_a_larger_sample_holds_a_smaller_one(rows, more, members):
    group = np.arange(200) < members
    whole = Dataset(np.arange(200), group, group)
    small, large = whole.sample(rows).rows, whole.sample(rows + more).rows
    assert len(set(small)) == rows
    assert set(small) <= set(large)


@given(st.lists(st.tuples(st.integers(-3, 3), st.booleans()), min_size=1, max_size=20))
def test_no_cut_beats_the_best_one(rows):
    scores, labels = map(np.array, zip(*rows, strict=True))
    best = f1(scores > best_cut(scores, labels), labels)
    assert best == pytest.approx(max(f1(scores > cut, labels) for cut in range(-4, 4)))


def test_the_measures_worked_by_hand():
    labels = np.array([1, 1, 0, 0, 1, 1, 0, 0, 0, 0], bool)
    flagged = np.array([1, 0, 1, 0, 1, 1, 1, 0, 0, 0], bool)
    measured = measure(flagged, labels, group=np.arange(10) < 4)
    # The TPR gap is -0.5 and the FPR gap +0.25: they must not cancel.
    expected = {"f1": 6 / 9, "dp": 0.0, "eod": 0.75, "recall": 0.75}
    assert {name: measured[name] for name in expected} == pytest.approx(expected)
    assert np.isnan(measure(flagged, labels, group=np.arange(10) < 2)["eod"])


@pytest.mark.parametrize("setting", ["offline", "online"])
@pytest.mark.parametrize("blind", [True, False])
def test_only_an_oracle_notices_when_hidden_labels_are_flipped(setting, blind, monkeypatch):
    corpus = biased_corpus()
    (*_, test), reported = drawn = draw(corpus, 0.5, seed=0)
    monkeypatch.setattr(splits, "draw", lambda *_: drawn)
    hidden = ~reported
    hidden[test] = False
    flipped = replace(corpus, labels=corpus.labels ^ hidden)
    fit = Fit(Cell(setting, "mlp", "nnpu", fair=True, blind=blind), Choice(0.01, 0.1), 0, 0.5, 3)
    assert (fit.run(corpus) == fit.run(flipped)) == blind


@pytest.mark.parametrize("blind", [True, False])
def test_the_fairness_terms_narrow_a_planted_gap(blind):
    corpus, cell = biased_corpus(5000), Cell("online", "linear", "upu", blind=blind)
    plain = Fit(cell, Choice(0.3, 0.0), 0, 0.5, 1).run(corpus)
    fair = Fit(replace(cell, fair=True), Choice(0.3, 0.1), 0, 0.5, 1).run(corpus)
    assert fair["eod"] < plain["eod"] - 0.05
    assert fair["f1"] > 0.7


def test_in_paper_mode_the_engine_adds_nothing_to_the_objective():
    features, reported, group, labels = training = split(biased_corpus(100), 0.5, 0, blind=False)[0]
    fit = Fit(Cell("online", "linear", "nnpu", fair=True), Choice(0.5, 0.1), 0, 0.5, 1)
    *_, ours = fit._online(training)

    objective = Objective(
        "nnpu", "double_hinge", Fairness(term=0.1, penalty=0.1, literal=True), True
    )
    weights, state = np.zeros(5), ObjectiveState()
    for t, rows in enumerate(np.arange(60).reshape(-1, 20), 1):
        inputs = np.column_stack([features[rows], np.ones(20)])
        reports, truth = from_reports(reported[rows], 0.5), from_labels(labels[rows])
        evidence = Evidence(reports, group[rows, None], fairness_weights=truth)
        _, slopes, state = objective(inputs @ weights, evidence, state)
        gradient = slopes @ inputs + 0.01 * np.append(weights[:4], 0)
        weights -= gradient / (np.sqrt(t) / 0.5 + 1 / np.sqrt(20) + 0.01 * t)  # Eq. 4
    np.testing.assert_allclose([*ours.weights, ours.intercept], weights, atol=1e-6)


def test_a_fit_that_diverges_says_so_and_keeps_a_finite_model():
    corpus = biased_corpus()
    huge = replace(corpus, rows=corpus.rows * 1e9)
    outcome = Fit(Cell("online", "mlp", "upu"), Choice(1.0, 0.0), 0, 0.5, 1).run(huge)
    assert outcome["diverged"] and np.isfinite(outcome["f1"])


@pytest.mark.parametrize("risk", RIVALS)
def test_each_rival_beats_taking_unreported_rows_for_negatives(risk):
    outcome = Fit(Cell("offline", "mlp", risk), Choice(0.001, 0.0), 0, 0.5, 6).run(biased_corpus())
    assert outcome["f1"] > 0.72  # finding the reported half alone would give 2/3


def test_dist_pus_losses_worked_by_hand():
    scores = torch.tensor([0.8, 0.4, 0.5, 0.5], dtype=torch.float64).logit()
    plain = partial(rivals.distribution_loss, np.array([True, False]), 0.3, 0.0)
    assert plain(scores[:2]) == pytest.approx((1 - 0.8) + (0.6 - 0.3) / (2 * 0.3))
    mixed = rivals.mixup_loss(plain, np.array([0.2, 0.9]), scores)
    assert mixed == pytest.approx(0.7 + (5 + 0.04) * np.log(2))


def test_robust_pu_distrusts_an_unreported_row_that_looks_positive():
    trust = sum(rivals.self_paced(np.array([3.0, -3.0, 3.0]), np.array([0, 0, 1], bool), 1.0))
    assert trust == pytest.approx([0.0474, 0.9526, 0.9526], abs=1e-4)


@pytest.mark.parametrize("term", [0.0, 0.02])
def test_the_offline_optimum_is_the_convex_solvers(term):
    corpus = biased_corpus(400)
    features, labels, group = corpus.rows, corpus.labels, corpus.group
    reported = labels & (np.random.default_rng(1).random(400) < 0.5)
    prior, l2 = reported.mean() / 0.5, 0.01

    # Eq. 1, 2 and 8 as the paper prints them. Only the loss's linear part is left on the reports.
    weights, intercept = cp.Variable(4), cp.Variable()
    scores = features @ weights + intercept
    as_negative = cp.maximum(scores, 0, (1 + scores) / 2)
    cost = (
        cp.mean(as_negative) - prior * cp.mean(scores[reported]) + l2 * cp.sum_squares(weights) / 2
    )
    for in_class in (labels, ~labels):
        inside, outside = scores[in_class & group], scores[in_class & ~group]
        cost += term * (cp.mean(cp.pos(inside + 1)) + cp.mean(cp.pos(1 - outside)) - 1)
    least = cp.Problem(cp.Minimize(cost)).solve(solver="CLARABEL")
    solved = weights.value

    objective = Objective("upu", "double_hinge", Fairness(term=term, literal=True), literal=True)
    evidence = Evidence(from_reports(reported, 0.5), group[:, None], None, from_labels(labels))
    ours = regret.offline_optimum(features, evidence, objective, l2)
    weights.value, intercept.value = ours.weights.astype(float), ours.intercept
    assert cost.value == pytest.approx(least, abs=1e-4)
    np.testing.assert_allclose(ours.weights, solved, atol=0.02)


def test_the_growth_exponent_is_fitted_only_where_regret_keeps_its_sign():
    rounds = np.geomspace(1, 1600, 30)
    assert regret.Curves(rounds, -3 * np.sqrt([rounds])).exponent == pytest.approx(0.5)
    assert np.isnan(regret.Curves(rounds, rounds[None] - 500).exponent)


@pytest.mark.parametrize(
    ("gaps", "score", "verdict"),
    [
        ([0.10, 0.11, 0.12], 0.5, "holds"),
        ([0.10, 0.11, 0.12], 0.4, "costs F1"),
        ([0.00, 0.30, 0.10], 0.5, "within noise"),
        ([0.30, 0.31, 0.32], 0.5, "wider gap"),
        ([0.10, 0.11, np.nan], 0.5, "too few seeds"),
    ],
)
def test_the_verdict_on_the_papers_claim(gaps, score, verdict):
    cell = Cell("online", "mlp", "upu", fair=True)
    runs = {
        cell: [{"eod": gap, "f1": score} for gap in gaps],
        cell.baseline: [{"eod": 0.2, "f1": 0.5}] * 3,
    }
    assert Results(None, Plan(), runs).verdict(cell) == verdict


def test_the_journal_runs_a_job_again_only_if_its_line_was_cut_short_or_its_data_changed(tmp_path):
    path, done = tmp_path / "journal.jsonl", []

    def job(name, data):
        done.append(name)
        return {"name": name}

    def run(names, rows=10):
        journal = Journal(path, 1, lambda *_: nullcontext(lambda fits: None))
        return journal.run("", biased_corpus(rows), {name: [partial(job, name)] for name in names})

    run("ab")
    path.write_bytes(path.read_bytes()[:-5])
    run("c")
    assert run("abc") == {name: [{"name": name}] for name in "abc"}
    run("a", rows=11)
    assert done == [*"abcba"]
