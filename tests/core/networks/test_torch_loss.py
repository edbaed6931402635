import copy

import pytest
import safetensors.torch
import torch

from fopu import Fairness, FairPULoss, FopuError


def stream(rows, seed=0):
    """Half of the positives are reported. The group has more of them, and a telltale feature."""
    torch.manual_seed(seed)
    group = torch.rand(rows) < 0.3
    labels = torch.rand(rows) < torch.where(group, 0.6, 0.2)
    features = torch.randn(rows, 2) + torch.stack([3.0 * labels - 1.5, 4.0 * group - 1], dim=1)
    return features, labels & (torch.rand(rows) < 0.5), group, labels


def test_upu_is_eq_1_in_value_and_gradient():
    features, reported, _, _ = stream(50)
    scores = features[:, 0].double().requires_grad_()

    def loss(margins):
        return torch.nn.functional.softplus(-margins)

    prior = reported.double().mean() / 0.5
    expected = prior * (loss(scores) - loss(-scores))[reported].mean() + loss(-scores).mean()
    ours = FairPULoss(risk="upu", loss="logistic", report_rate=0.5)(scores, reported)
    torch.testing.assert_close(ours, expected)
    torch.testing.assert_close(*(torch.autograd.grad(each, scores) for each in (ours, expected)))


def test_the_fairness_term_passes_gradcheck():
    features, reported, group, labels = stream(40)
    loss = FairPULoss(risk="upu", fairness=Fairness(term=0.5, literal=True), report_rate=0.5).eval()
    scores = features[:, :1].double().requires_grad_()
    assert loss(scores, reported, group, oracle=labels) != loss(scores, reported)
    assert torch.autograd.gradcheck(lambda f: loss(f, reported, group, oracle=labels), scores)


def trained(fairness):
    features, reported, group, _ = stream(20_000)
    network, loss = torch.nn.Linear(2, 1), FairPULoss(fairness=fairness)
    optimizer = torch.optim.Adam(network.parameters(), lr=0.05)
    for rows in torch.arange(len(features)).split(100):
        optimizer.zero_grad()
        loss(network(features[rows]), reported[rows], group[rows]).backward()
        optimizer.step()
    features, _, group, labels = stream(20_000, seed=1)
    flagged = loss.flag(network(features)).float()
    rates = [flagged[side & kind].mean() for kind in (labels, ~labels) for side in (group, ~group)]
    gap = abs(rates[0] - rates[1]) + abs(rates[2] - rates[3])
    return loss.summary().report_rate, (flagged == labels).float().mean(), gap


def test_a_network_learns_from_reports_alone_and_the_gap_narrows():
    rate, accuracy, gap = trained(Fairness(strength=3))
    assert rate == pytest.approx(0.5, abs=0.08)
    assert accuracy > 0.9
    assert gap < 0.7 * trained("none")[2]


def test_the_running_figures_are_saved_and_change_only_in_training_mode():
    features, reported, group, _ = stream(600)
    scores, loss = features[:, 0], FairPULoss()
    loss(scores, reported, group)
    resumed = FairPULoss()
    resumed.load_state_dict(safetensors.torch.load(safetensors.torch.save(loss.state_dict())))
    twin = copy.deepcopy(loss)
    twin.eval()(scores, reported, group)
    values = {each.train()(scores, reported, group).item() for each in (loss, resumed, twin)}
    assert len(values) == 1
    assert resumed.summary().rows == twin.summary().rows == 1200


@pytest.mark.parametrize(
    ("scores", "complaint"),
    [
        (torch.zeros(3, 2), "one score for each row"),
        (torch.zeros(4), "4 rows"),
        (torch.tensor([0, torch.nan, 0]), "not finite"),
    ],
)
def test_bad_scores_are_refused(scores, complaint):
    with pytest.raises(FopuError, match=complaint):
        FairPULoss()(scores, [0, 1, 0])
