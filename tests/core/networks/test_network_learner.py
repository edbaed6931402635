import copy

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from fopu._base import modelfile
from fopu._base.arrays import SparseRows
from fopu._base.errors import DivergenceError, FopuError
from fopu._core.learners.networks.architecture import Architecture
from fopu._core.learners.networks.hedge import reweigh
from fopu._core.learners.networks.settings import LSTM, MLP
from fopu._core.objective import Evidence, Objective, ObjectiveState, from_labels

WIDTH = 12


def criterion_for(labels):
    objective, evidence = Objective("pn", "logistic"), Evidence(from_labels(labels))
    return lambda head, scores: objective(scores, evidence, ObjectiveState())[:2]


def learn(learner, features, labels, rounds=1):
    for _ in range(rounds):
        learner.step(features, criterion_for(labels))
    return learner


def example(reads, rows=60):
    """Rows that are positive where they hold feature 3, some of them empty."""
    rng = np.random.default_rng(0)
    tokens = rng.integers(1, WIDTH, (rows, 6)) * (np.arange(6) < rng.integers(0, 7, (rows, 1)))
    labels = (tokens == 3).any(axis=1)
    if reads == "tokens":
        return tokens.astype(np.int32), labels
    if reads == "vectors":
        return (tokens[:, :, None] == np.arange(WIDTH)).any(axis=1).astype(np.float32), labels
    starts = np.append(0, np.cumsum((tokens > 0).sum(axis=1)))
    columns = tokens[tokens > 0].astype(np.int32)
    return SparseRows(starts, columns, np.ones(len(columns), np.float32), WIDTH), labels


every_input = pytest.mark.parametrize("reads", ["vectors", "sparse", "tokens"])
every_network = pytest.mark.parametrize(
    "settings",
    [MLP(size=8), MLP(size=8, hedge=False), LSTM(size=8), LSTM(layers=2, size=8, hedge=False)],
    ids=["hedged-mlp", "mlp", "hedged-lstm", "lstm"],
)


def test_one_round_of_hedge_backpropagation_worked_by_hand():
    # One input x = 2 and one hidden unit h = relu(0.5 x) = 1. The heads give f0 = 0.25 x = 0.5 and
    # f1 = -h = -1. For a positive row the double hinge is 0.25 and 1, with slopes -0.5 and -0.5.
    learner = MLP(layers=1, size=1, optimizer="ogd", rate=1.0, discount=0.5).build(1, seed=0)
    weights = [0.25, 0, 0.5, 0, -1, 0]  # head 0, layer 1 and head 1, each followed by its bias
    start = {"weights": weights, "moments": np.zeros((0, 6)), "shares": [0.25, 0.75]}
    learner.restore({"rounds": 3, "reads": "vectors", **start})
    x = np.array([[2.0]], np.float32)
    assert learner.scores(x) == pytest.approx([0.25 * 0.5 + 0.75 * -1])

    objective, evidence = Objective("pn", "double_hinge"), Evidence(from_labels([1]))
    learner.step(x, lambda _, f: objective(f, evidence, ObjectiveState())[:2])

    # Weighed by the shares, the slopes are -0.125 and -0.375. Round 4 divides by sqrt(4) + 1.
    gradient = np.array([-0.125 * 2, -0.125, 0.375 * 2, 0.375, -0.375 * 1, -0.375])
    assert learner.state()["weights"] == pytest.approx(weights - gradient / 3)
    # 0.25 * 0.5 ** 0.25 = 0.21022 and 0.75 * 0.5 ** 1 = 0.375, over their sum.
    assert learner.shares == pytest.approx([0.35922, 0.64078], abs=1e-5)


@given(st.lists(st.floats(-1e6, 1e6), min_size=1, max_size=6))
def test_shares_stay_a_distribution_that_favours_less_loss(losses):
    even = np.full(len(losses), 1 / len(losses))
    shares = reweigh(even, np.array(losses), 0.99)
    assert shares.sum() == pytest.approx(1)
    assert (shares > even / 6 - 1e-12).all()
    assert (np.diff(shares[np.argsort(losses)]) <= 1e-12).all()


def test_hedge_moves_to_the_deep_heads_when_no_line_separates_the_classes():
    points = np.random.default_rng(0).normal(size=(200, 2)).astype(np.float32)
    labels = points[:, 0] * points[:, 1] > 0
    learner = learn(MLP(size=16, discount=0.9).build(2, seed=0), points, labels, rounds=120)
    assert learner.shares[0] < 0.1
    assert ((learner.scores(points) > 0) == labels).mean() > 0.93


def test_the_recurrence_is_that_of_torchs_lstm():
    architecture = Architecture(LSTM(size=5, hedge=False), WIDTH, "tokens")
    flat = torch.from_numpy(architecture.initial_weights(0)) * 3
    weights = architecture.named(flat)
    weights["head1"][:] = torch.arange(1, 6)
    reference = torch.nn.LSTM(32, 5, bias=False)
    order = np.arange(20).reshape(4, 5)[[0, 3, 1, 2]].ravel()  # torch has the forget gate second
    reference.weight_ih_l0.data = weights["layer1"].T[order].contiguous()
    reference.weight_hh_l0.data = weights["layer1.memory"].T[order].contiguous()
    tokens = np.array([[4, 0, 0, 0], [1, 2, 3, 9], [7, 7, 0, 0]], np.int32)
    expected = [
        (reference(weights["table"][row[row > 0]])[0].max(0).values @ weights["head1"]).item()
        for row in tokens
    ]
    assert architecture.head_scores(flat, tokens)[0].tolist() == pytest.approx(expected, abs=1e-6)


def test_the_lstm_over_tokens_learns_their_order():
    tokens, labels = np.array([[1, 2], [2, 1]], np.int32), np.array([True, False])
    learner = learn(LSTM(size=8).build(WIDTH, seed=0), tokens, labels, rounds=80)
    first, second = learner.scores(tokens)
    assert first > 0.5 and second < -0.5


@every_input
@every_network
def test_learns_and_scores_a_row_alike_in_any_batch(settings, reads):
    features, labels = example(reads)
    learner = learn(settings.build(WIDTH, seed=0), features, labels, rounds=70)
    scores = learner.scores(features)
    assert ((scores > 0) == labels).mean() > 0.9
    alone = [learner.scores(features[row : row + 1])[0] for row in range(10)]
    assert alone == pytest.approx(scores[:10], abs=1e-4)
    assert learner.scores(features[0:0]).shape == (0,)


@every_input
@every_network
def test_a_saved_learner_goes_on_as_if_it_had_not_stopped(settings, reads):
    features, labels = example(reads)
    learner = learn(settings.build(WIDTH, seed=0), features, labels, rounds=2)
    resumed = settings.build(WIDTH, seed=99)
    resumed.restore(modelfile.loads(modelfile.dumps(learner.state())))
    for each in (learner, resumed):
        learn(each, features, labels, rounds=2)
    np.testing.assert_array_equal(resumed.scores(features), learner.scores(features))


@pytest.mark.parametrize("poison", [np.nan, np.inf, 1e30])
@pytest.mark.filterwarnings("error")
def test_divergence_names_the_setting_and_changes_nothing(poison):
    features, labels = example("vectors")
    learner = learn(MLP(optimizer="ogd", rate=0.5).build(WIDTH, seed=0), features, labels)
    before = modelfile.dumps(copy.deepcopy(learner.state()))
    features[:, 1] = poison
    with pytest.raises(DivergenceError, match=r"diverged with ogd at rate=0\.5"):
        learner.step(features, criterion_for(labels))
    assert modelfile.dumps(learner.state()) == before


def test_refuses_another_kind_of_input_than_it_learned_from():
    learner = learn(MLP().build(WIDTH, seed=0), *example("vectors"))
    with pytest.raises(FopuError, match="cannot read tokens"):
        learner.scores(example("tokens")[0])


@pytest.mark.parametrize(
    "wrong",
    [
        {"layers": 0},
        {"size": 10**9},
        {"optimizer": "sgd"},
        {"rate": 0},
        {"l2": -1},
        {"discount": 1},
    ],
)
def test_refuses_bad_settings_by_name(wrong):
    with pytest.raises(FopuError, match=next(iter(wrong))):
        MLP(**wrong)
