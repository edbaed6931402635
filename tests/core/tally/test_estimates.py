import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fopu import FlagBudget, PrecisionTarget
from fopu._base.arrays import sigmoid
from fopu._core.tally import Tally, estimate, fair_cuts, plain_cut
from fopu._core.tally.histogram import REVIEWED_CLEAN, REVIEWED_POSITIVE

ROWS = 60_000


class Stream:
    """Scores that are the true log-odds over `scale`. A group's may be too high by `bias`."""

    def __init__(self, rate=0.5, false_rate=0.0, group_rates=None, scale=1.0, bias=0.0, seed=0):
        self.rng = rng = np.random.default_rng(seed)
        self.group, self.labels = rng.random(ROWS) < 0.08, rng.random(ROWS) < 0.12
        self.odds = np.log(0.12 / 0.88) + rng.normal(np.where(self.labels, 4.5, -4.5), 3)
        self.scores = (self.odds + bias * self.group) / scale
        chance = np.where(self.labels, rate, false_rate)
        if group_rates:
            chance = np.where(self.group, np.where(self.labels, *group_rates), chance)
        self.outcomes = (rng.random(ROWS) < chance).astype(np.uint8)

    @property
    def counts(self):
        tally = Tally()
        tally.add(self.scores, self.outcomes, self.group[:, None], np.ones(ROWS))
        return tally.counts

    def estimate(self, rate=None, prior=None):
        return estimate(self.counts, rate, prior, exact=False)

    def gap(self, cut):
        flagged = self.scores > cut
        return sum(
            abs(flagged[rows & self.group].mean() - flagged[rows & ~self.group].mean())
            for rows in (self.labels, ~self.labels)
        )

    def f1(self, cut):
        flagged = self.scores > cut
        return 2 * (flagged & self.labels).sum() / (flagged.sum() + self.labels.sum())


@pytest.mark.parametrize(("rate", "false_rate"), [(0.1, 0), (0.5, 0), (1.0, 0), (0.5, 0.02)])
@pytest.mark.parametrize("scale", [1, 8])
def test_the_rates_and_the_calibration_are_recovered(rate, false_rate, scale):
    stream = Stream(rate, false_rate, scale=scale)
    found = stream.estimate()
    assert found.overall.rate == pytest.approx(rate, rel=0.1)
    assert found.overall.false_rate == pytest.approx(false_rate, abs=0.003)
    calibrated = sigmoid(found.overall.slope * stream.scores + found.overall.intercept)
    assert np.abs(calibrated - sigmoid(stream.odds)).mean() < 0.015
    assert found.brigaded == [False]


def test_a_given_rate_or_prior_is_kept():
    assert Stream().estimate(rate=0.3).overall.rate == pytest.approx(0.3, abs=1e-3)
    assert Stream().estimate(prior=0.24).overall.rate == pytest.approx(0.25, abs=0.01)


@pytest.mark.parametrize("own_rate", [0.25, 0.9])
def test_a_group_gets_its_own_report_rate(own_rate):
    assert Stream(group_rates=(own_rate, 0)).estimate().groups[0].rate == pytest.approx(
        own_rate, abs=0.08
    )


def test_a_brigade_is_told_from_abuse():
    found = Stream(group_rates=(0.5, 0.2)).estimate()
    assert found.brigaded == [True]
    assert found.groups[0].false_rate == pytest.approx(0.2, abs=0.03)


def test_random_reviews_settle_what_reports_cannot():
    stream = Stream()
    stream.scores = stream.scores.clip(max=0)  # no pure top: the ceiling is out of sight
    drawn = stream.rng.random(ROWS) < 0.05
    stream.outcomes += (drawn * np.where(stream.labels, REVIEWED_POSITIVE, REVIEWED_CLEAN)).astype(
        "u1"
    )
    assert stream.estimate().overall.rate == pytest.approx(0.5, abs=0.04)


def test_doubt_names_its_cause():
    assert Stream(rate=0.001).estimate().doubt == "few_reports"
    assert Stream(rate=0.1, false_rate=0.1).estimate().doubt == "no_signal"


def test_each_threshold_meets_its_aim():
    stream = Stream()

    def cut(threshold):
        return plain_cut(stream.counts, stream.estimate(), threshold)

    assert stream.f1(cut("f1")) > max(map(stream.f1, np.linspace(-3, 3, 61))) - 0.004
    assert (stream.scores > cut(FlagBudget(0.05))).mean() == pytest.approx(0.05, abs=0.001)
    precision = stream.labels[stream.scores > cut(PrecisionTarget(0.95))].mean()
    assert precision == pytest.approx(0.95, abs=0.02)


@pytest.mark.parametrize("parity", [False, True])
def test_an_offset_undoes_a_bias(parity):
    stream = Stream(bias=1.5)
    cuts = fair_cuts(
        stream.counts, stream.estimate(), "f1", visible=1, parity=parity, strength=1, shared=False
    )
    assert cuts.offsets[0] == pytest.approx(1.5, abs=0.7)


@pytest.mark.parametrize("bias", [1.5, -1.5])
def test_the_common_cut_narrows_the_gap_of_a_group_without_an_offset(bias):
    stream = Stream(bias=bias)
    counts, found = stream.counts, stream.estimate()
    cut, offsets = fair_cuts(counts, found, "f1", visible=0, parity=False, strength=1, shared=False)
    assert not len(offsets)
    plain = plain_cut(counts, found, "f1")
    assert stream.gap(cut) < stream.gap(plain)
    assert stream.f1(cut) > stream.f1(plain) - 0.04


@given(
    st.lists(st.tuples(st.floats(-1e6, 1e6), st.integers(0, 5), st.integers(1, 500)), max_size=12)
)
def test_any_tally_gives_finite_figures(cells):
    scores, outcomes, weights = np.array(cells, float).reshape(-1, 3).T.copy()
    tally = Tally()
    tally.add(scores, outcomes.astype(np.uint8), (weights % 2 == 0)[:, None], weights)
    found = estimate(tally.counts, None, None, exact=False)
    cut, offsets = fair_cuts(
        tally.counts, found, "f1", visible=1, parity=False, strength=1, shared=False
    )
    assert np.isfinite([cut, *offsets, *found.overall, *found.groups[0]]).all()
    assert 0 <= found.overall.false_rate < found.overall.rate <= 1
