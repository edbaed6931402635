"""Each source of label weights estimates what the true labels would give."""

import numpy as np
import pytest

from fopu import Fairness
from fopu._core.objective import (
    Evidence,
    Objective,
    ObjectiveState,
    from_group_priors,
    from_labels,
    from_reports,
    from_samples,
    with_reviews,
)

ROWS = 4000
_rng = np.random.default_rng(0)
GROUP = _rng.random(ROWS) < 0.3
LABELS = _rng.random(ROWS) < np.where(GROUP, 0.5, 0.2)
SCORES = _rng.normal(np.where(LABELS, 1.0, -1.0) + GROUP)


def risk(weights, scores=SCORES, fairness=Fairness("none"), groups=None):  # noqa: B008
    return Objective("upu", fairness=fairness)(scores, Evidence(weights, groups), ObjectiveState())[
        0
    ]


def reports(rng, rate=0.4, false_rate=0.0):
    return rng.random(ROWS) < np.where(LABELS, rate, false_rate)


def of_samples(rng):
    positives = rng.choice(np.flatnonzero(LABELS), 300)
    rows = np.concatenate([positives, rng.choice(ROWS, 1500)])
    return risk(from_samples(np.arange(len(rows)) < 300, LABELS.mean()), SCORES[rows])


def of_group_priors(rng):
    priors = [LABELS[GROUP].mean(), LABELS[~GROUP].mean()]
    uneven = reports(rng, np.where(GROUP, 0.2, 0.6))
    return risk(from_group_priors(uneven, np.column_stack([GROUP, ~GROUP]), priors))


def of_reviews_despite_a_wrong_rate(rng):
    chances = np.where(SCORES > 0, 0.5, 0.1)
    seen = np.where(rng.random(ROWS) < chances, LABELS, np.nan)
    return risk(with_reviews(from_reports(reports(rng), 0.9), seen, chances))


def errors_from_truth(estimator, truth):
    draws = np.array([estimator(np.random.default_rng(seed)) for seed in range(200)])
    return abs(draws.mean() - truth) / (draws.std() / np.sqrt(len(draws)))


@pytest.mark.parametrize(
    "estimator",
    [
        lambda rng: risk(from_reports(reports(rng), 0.4)),
        lambda rng: risk(from_reports(reports(rng, false_rate=0.05), 0.4, 0.05)),
        of_samples,
        of_group_priors,
        of_reviews_despite_a_wrong_rate,
    ],
)
def test_the_risk_is_unbiased(estimator):
    assert errors_from_truth(estimator, risk(from_labels(LABELS))) < 3.5


def test_taking_reports_for_labels_is_not():
    assert (
        errors_from_truth(lambda rng: risk(from_labels(reports(rng))), risk(from_labels(LABELS)))
        > 20
    )


def test_the_fairness_term_from_reports_agrees_with_true_labels():
    def value(weights):
        return risk(weights, fairness=Fairness(term=1.0), groups=GROUP[:, None])

    draws = [value(from_reports(reports(np.random.default_rng(seed)), 0.4)) for seed in range(100)]
    assert np.mean(draws) == pytest.approx(value(from_labels(LABELS)), rel=0.01)
