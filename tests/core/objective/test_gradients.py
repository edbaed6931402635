import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fopu import Fairness, FopuError
from fopu._core.objective import (
    LOSSES,
    Evidence,
    Objective,
    ObjectiveState,
    from_labels,
    from_reports,
)
from fopu._core.objective.risks import report_likelihood
from fopu._core.window.records import Records

NONE = Fairness("none")


def evidence_of(reported, groups, rate, false_rate=0.0, **more):
    log_ratios = Records.of(len(reported), reported).log_ratios(rate, false_rate)
    return Evidence(from_reports(reported, rate, false_rate), groups, log_ratios, **more)


def a_round(seed, rows=120):
    rng = np.random.default_rng(seed)
    reported = (rng.random(rows) < 0.25).astype(float)
    groups = rng.random((rows, 3)) < [0.5, 0.4, 0.3]  # they overlap
    return rng.normal(size=rows) * 1.5, evidence_of(reported, groups, 0.6, 0.02, cut=0.1)


def warmed_up(objective, seed):
    state = ObjectiveState()
    for earlier in range(1, 5):
        _, _, state = objective(*a_round([seed, earlier]), state)
    return state


def assert_matches_finite_differences(objective, seed):
    state, (scores, evidence) = warmed_up(objective, seed), a_round(seed)
    gradient = objective(scores, evidence, state)[1]
    direction = np.random.default_rng(seed).normal(size=len(scores)) * 1e-8
    up, down = (objective(scores + sign * direction, evidence, state)[0] for sign in (1, -1))
    assert (up - down) / 2 == pytest.approx(gradient @ direction, rel=1e-3, abs=1e-14)
    return gradient


@pytest.mark.parametrize("loss", LOSSES)
@pytest.mark.parametrize("risk", ["likelihood", "pn", "upu", "nnpu"])
def test_risks(risk, loss):
    assert_matches_finite_differences(Objective(risk, loss, NONE), seed=3)


@pytest.mark.parametrize(
    "fairness",
    [
        Fairness("eod"),
        Fairness("dp"),
        Fairness("eod", term=0.5),
        Fairness("dp", term=0.5),
        Fairness("eod", penalty=1.0),
        Fairness("eod", term=0.5, penalty=1.0, literal=True),
    ],
)
@pytest.mark.parametrize("seed", range(3))
def test_fairness_terms(fairness, seed):
    fair = assert_matches_finite_differences(Objective("upu", fairness=fairness), seed)
    plain = Objective("upu", fairness=NONE)(*a_round(seed), ObjectiveState())[1]
    assert not np.allclose(fair, plain)


@pytest.mark.parametrize("reported", [True, False])
def test_the_likelihood_is_that_of_the_report_curve(reported):
    log_ratios = Records.of(1, reported).log_ratios(0.6, 0.02)
    scores = np.array([-3.0, 0.0, 2.0])
    values = [report_likelihood(score, log_ratios).value for score in scores[:, None]]
    chances = 0.02 + (0.6 - 0.02) / (1 + np.exp(-scores))
    assert np.diff(values) == pytest.approx(np.diff(-np.log(chances if reported else 1 - chances)))


def test_the_double_hinge_by_hand():
    values, slopes = LOSSES["double_hinge"](np.array([-2.0, 0.0, 2.0]))
    assert values.tolist() == [2.0, 0.5, 0.0]
    assert slopes.tolist() == [-1.0, -0.5, 0.0]


def test_nnpu_climbs_back_from_a_negative_risk():
    scores, evidence = np.array([3.0, -3.0]), Evidence(from_reports([1, 0], 0.5))
    objective = Objective("nnpu", fairness=NONE, literal=True)
    value, gradient, _ = objective(scores, evidence, ObjectiveState())
    assert value == 0
    assert gradient.tolist() == [0.5, 0.0]  # descending it lowers the overfitted score


def test_nnpu_ignores_one_unlucky_round_unless_literal():
    scores, evidence = np.array([3.0, -3.0]), Evidence(from_reports([1, 0], 0.5))
    gradient = Objective("nnpu", fairness=NONE)(scores, evidence, ObjectiveState(50.0))[1]
    assert gradient.tolist() == [-0.5, 0.0]


@pytest.mark.parametrize("sign", [1, -1])
def test_the_convex_term_by_hand_pushes_the_gap_shut_from_either_side(sign):
    scores = sign * np.array([0.5, -0.5, 0.5, -0.5])
    evidence = Evidence(from_labels([1, 1, 0, 0]), np.array([[True], [False], [True], [False]]))
    fair, plain = (
        Objective("pn", fairness=fairness)(scores, evidence, ObjectiveState())
        for fairness in (Fairness(term=1.0, literal=True), NONE)
    )
    assert fair[0] - plain[0] == pytest.approx(2 * (1.5 + 1.5 - 1))
    assert fair[1] - plain[1] == pytest.approx(sign * np.array([1, -1, 1, -1]))


@given(st.integers(0, 10_000), st.sampled_from([Fairness(), Fairness(term=1.0, penalty=1.0)]))
def test_a_group_and_its_complement_are_one_constraint(seed, fairness):
    objective, states = Objective(fairness=fairness), [ObjectiveState()] * 2
    for earlier in range(3):
        scores, evidence = a_round([seed, earlier])
        _, one, states[0] = objective(scores, evidence, states[0])
        _, other, states[1] = objective(
            scores, evidence._replace(groups=~evidence.groups), states[1]
        )
    assert one == pytest.approx(other, abs=1e-12)


@given(st.integers(0, 4), st.booleans(), st.booleans(), st.booleans())
def test_rounds_without_reports_or_members_stay_finite(rows, reported, member, literal):
    evidence = evidence_of(np.full(rows, float(reported)), np.full((rows, 1), member), 0.5)
    objective = Objective(fairness=Fairness(term=1.0, penalty=1.0, literal=literal))
    value, gradient, _ = objective(np.linspace(-900, 900, rows), evidence, ObjectiveState())
    assert np.isfinite([value, *gradient]).all()


def test_bad_settings_name_the_choices():
    with pytest.raises(FopuError, match="likelihood, pn, upu, nnpu"):
        Objective(risk="pu")
    with pytest.raises(FopuError, match="0 or more"):
        Fairness(strength=-1)
