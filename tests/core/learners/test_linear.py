import numpy as np
import pytest

from fopu import Linear
from fopu._base.arrays import SparseRows, sigmoid
from fopu._base.errors import DivergenceError


def sparse(dense):
    rows, columns = np.nonzero(dense)
    starts = np.searchsorted(rows, np.arange(len(dense) + 1))
    return SparseRows(
        starts, columns.astype("i4"), dense[rows, columns].astype("f4"), dense.shape[1]
    )


def step(learner, rows, slopes):
    learner.step(rows, lambda head, scores: (0.0, slopes(scores)))


@pytest.mark.parametrize("form", [np.asarray, sparse])
def test_a_proximal_step_and_its_projection_by_hand(form):
    rows = form(np.array([[3.0, 0], [0, 4.0], [0, 0], [0, 0]]))
    free, bound = (Linear("ogd", rate=2, l2=1, radius=radius).build(2, 0) for radius in (None, 1))
    for learner in (free, bound):
        step(learner, rows, lambda _: np.array([-1.0, -1.0, 0, 0]))
    # The step is 1 / (1 / eta + 1 / sqrt(b) + l2 * t) = 1 / 2.
    assert [*free.weights, free.intercept] == pytest.approx([1.5, 2, 1])
    assert bound.weights == pytest.approx([0.6, 0.8])


@pytest.mark.parametrize("form", [np.asarray, sparse])
@pytest.mark.parametrize(
    "settings",
    [Linear(), Linear(l2=1e-4, radius=9), Linear("ogd", rate=5), Linear("adam", rate=0.03)],
)
def test_every_optimizer_finds_the_true_weights(settings, form):
    rng, truth = np.random.default_rng(0), np.array([2.0, -1.0, 0.0])
    learner = settings.build(3, 0)
    for _ in range(500):
        rows = rng.normal(size=(100, 3))
        labels = rng.random(100) < sigmoid(rows @ truth - 1)
        step(learner, form(rows), lambda scores, labels=labels: (sigmoid(scores) - labels) / 100)
    assert [*learner.weights, learner.intercept] == pytest.approx([*truth, -1], abs=0.25)


@pytest.mark.parametrize("optimizer", ["adagrad", "ogd", "adam"])
def test_divergence_names_the_setting_and_keeps_the_last_weights(optimizer):
    learner, rows = Linear(optimizer).build(2, 0), np.eye(2)
    step(learner, rows, lambda _: np.ones(2))
    before = learner.scores(rows)
    with pytest.raises(DivergenceError, match=f"{optimizer} at rate="):
        step(learner, rows, lambda _: np.array([np.nan, 1]))
    assert learner.scores(rows).tolist() == before.tolist()
