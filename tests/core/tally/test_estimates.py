import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fopu import FlagBudget, PrecisionTarget
from fopu._base.arrays import sigmoid
from fopu._core.monitor import Monitor
from fopu._core.settings import Settings
from fopu._core.tally import Tally, estimate, fair_cuts, plain_cut
from fopu._core.tally.histogram import CENTRES
from fopu._core.tally.sides import Sides
from fopu._core.window.records import Records

ROWS = 60_000


def cuts_of(tally, threshold, *, seen=True, parity=False, strength=1):
    found, (everyone, group) = estimate(tally), tally.counts
    sides = [Sides.of(everyone, group, found.overall, found.groups[0], seen=seen)]
    return fair_cuts(
        everyone[0], found, threshold, groups=sides, parity=parity, strength=strength, shared=0
    )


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
        self.reported, self.reviews = rng.random(ROWS) < chance, {}

    @property
    def tally(self):
        tally, records = Tally(), Records.of(ROWS, self.reported, **self.reviews)
        tally.add(self.scores, records, self.group[:, None], np.ones(ROWS))
        return tally

    def estimate(self, rate=None):
        return estimate(self.tally, rate)

    def cut(self, threshold):
        return plain_cut(self.tally.posts[0], self.estimate(), threshold)

    def mcc(self, cut):
        return np.corrcoef(self.scores > cut, self.labels)[0, 1]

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
    stream, monitor = Stream(), Monitor(Settings(prior=0.24), (), shared_offset=False)
    assert stream.estimate(rate=0.3).overall.rate == pytest.approx(0.3, abs=1e-3)
    monitor.tally = Tally(stream.tally.counts[:1])
    assert stream.estimate(monitor.given_rate).overall.rate == pytest.approx(0.25, abs=0.01)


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
    stream.reviews = {"verdicts": np.where(drawn, stream.labels, np.nan), "review_chances": 0.05}
    assert stream.estimate().overall.rate == pytest.approx(0.5, abs=0.04)


def test_doubt_names_its_cause():
    assert Stream(rate=0.001).estimate().doubt == "few_reports"
    assert Stream(rate=0.1, false_rate=0.1).estimate().doubt == "no_signal"


def test_each_threshold_meets_its_aim():
    stream = Stream()
    cut = stream.cut
    assert stream.mcc(cut("mcc")) > max(map(stream.mcc, np.linspace(-3, 3, 61))) - 0.004
    assert stream.f1(cut("f1")) > max(map(stream.f1, np.linspace(-3, 3, 61))) - 0.004
    assert (stream.scores > cut(FlagBudget(0.05))).mean() == pytest.approx(0.05, abs=0.001)
    precision = stream.labels[stream.scores > cut(PrecisionTarget(0.95))].mean()
    assert precision == pytest.approx(0.95, abs=0.02)


@pytest.mark.parametrize(("rate", "false_rate"), [(0.1, 0), (1.0, 0), (0.5, 0.1)])
def test_the_default_cut_is_the_best_at_any_rate_of_reports(rate, false_rate):
    stream = Stream(rate, false_rate)
    assert stream.mcc(stream.cut("mcc")) > max(map(stream.mcc, np.linspace(-3, 3, 61))) - 0.005


@pytest.mark.parametrize("threshold", ["mcc", "f1"])
@pytest.mark.parametrize("parity", [False, True])
def test_an_offset_undoes_a_bias(parity, threshold):
    cuts = cuts_of(Stream(bias=1.5).tally, threshold, parity=parity)
    assert cuts.offsets[0] == pytest.approx(1.5, abs=0.7)


@pytest.mark.parametrize("bias", [1.5, -1.5])
def test_the_common_cut_narrows_the_gap_of_a_group_without_an_offset(bias):
    stream = Stream(bias=bias)
    (cut, offsets), plain = cuts_of(stream.tally, "f1", seen=False), stream.cut("f1")
    assert not offsets.any()
    assert stream.gap(cut) < stream.gap(plain)
    assert stream.f1(cut) > stream.f1(plain) - 0.04


@pytest.mark.parametrize("strength", [1, 3])
@pytest.mark.parametrize("parity", [False, True])
@pytest.mark.parametrize("bias", [4, -4])
def test_fairness_never_buys_its_gap_by_flagging_all_or_nothing(bias, parity, strength):
    stream = Stream(bias=bias, false_rate=0.05)
    stream.scores = stream.scores + stream.rng.normal(0, 6, ROWS)  # as weak as with real readers
    cut, _ = cuts_of(stream.tally, "mcc", seen=False, parity=parity, strength=strength)
    assert 0.05 < (stream.scores > cut).mean() < 0.4
    assert stream.mcc(cut) > 0.85 * stream.mcc(stream.cut("mcc"))


cells = st.tuples(
    st.floats(-1e6, 1e6),
    st.booleans(),
    st.booleans(),
    st.sampled_from([np.nan, 0, 1]),
    st.sampled_from([np.nan, 0.001, 1]),
    st.integers(1, 500),
)


@given(st.lists(cells, max_size=12), st.sampled_from(["mcc", "f1"]))
def test_any_tally_gives_finite_figures(cells, threshold):
    scores, reported, hidden, verdicts, chances, weights = np.reshape(cells, (-1, 6)).T.copy()
    records = Records.of(
        len(cells), reported, hidden=hidden, verdicts=verdicts, review_chances=chances
    )
    tally = Tally()
    tally.add(scores, records, (weights % 2 == 0)[:, None], weights)
    found, (cut, offsets) = estimate(tally), cuts_of(tally, threshold)
    assert np.isfinite([cut, *offsets, *found.overall, *found.groups[0]]).all()
    assert 0 <= found.overall.false_rate < found.overall.rate <= 1


def test_a_group_of_nearly_all_abuse_is_not_supposed_to_hide_more_clean_posts_than_it_shows():
    stream = Stream()
    stream.group &= stream.odds > 2
    found, (everyone, group) = stream.estimate(), stream.tally.counts
    _, clean = Sides.of(everyone, group, found.overall, found.overall, seen=True).sizes[0]
    by_the_curve = group[0].sum(-1) @ (1 - found.overall.positive(CENTRES))
    assert by_the_curve < clean <= 1.5 * by_the_curve + 1e-6
