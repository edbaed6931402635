import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import f1_score, precision_score, recall_score

from fopu import FopuError, pu_scorer
from fopu._models.scorer import pu_score

RANDOM = np.random.default_rng(0)
LABEL = RANDOM.random(100_000) < 0.2
REPORTED = LABEL & (RANDOM.random(len(LABEL)) < 0.3)
FLAGGED = RANDOM.random(len(LABEL)) < np.where(LABEL, 0.7, 0.05)


@pytest.mark.parametrize("known", [{"report_rate": 0.3}, {"prior": 0.2}])
def test_estimates_the_true_f1(known):
    assert pu_score(REPORTED, FLAGGED, **known) == pytest.approx(
        f1_score(LABEL, FLAGGED), abs=0.015
    )


def test_with_nothing_known_it_follows_true_precision_and_recall():
    product = precision_score(LABEL, FLAGGED) * recall_score(LABEL, FLAGGED)
    assert pu_score(REPORTED, FLAGGED) == pytest.approx(np.sqrt(0.3 * product), abs=0.01)


def test_prefers_the_truth_to_a_timid_model_where_accuracy_does_not():
    timid = LABEL & (np.arange(len(LABEL)) % 10 == 0)
    assert (timid == REPORTED).mean() > (LABEL == REPORTED).mean()
    assert pu_score(REPORTED, timid) < pu_score(REPORTED, LABEL)


@given(
    st.lists(st.tuples(st.booleans(), st.booleans(), st.integers(1, 3)), min_size=1),
    st.sampled_from([{}, {"report_rate": 0.1}, {"prior": 0.01}, {"prior": 0.9}]),
)
def test_stays_a_share_and_weights_act_as_repeats(rows, known):
    reported, flagged, weights = map(np.array, zip(*rows, strict=True))
    score = pu_score(reported, flagged, sample_weight=weights, **known)
    assert 0 <= score <= 1 + 1e-12
    repeated = pu_score(reported.repeat(weights), flagged.repeat(weights), **known)
    assert score == pytest.approx(repeated)


@pytest.mark.parametrize("classes", [(-1, 1), ("no", "yes")])
def test_any_two_labels_will_do(classes):
    assert pu_score(np.take(classes, [1, 0, 0, 0]), np.take(classes, [1, 1, 1, 1])) == 0.5


@pytest.mark.parametrize(
    "known", [{"report_rate": 0}, {"prior": 2}, {"report_rate": 1, "prior": 1}]
)
def test_impossible_rates_are_refused(known):
    with pytest.raises(FopuError):
        pu_scorer(**known)
