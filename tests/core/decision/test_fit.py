import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fopu import Fairness, FlagBudget
from fopu._base.arrays import sigmoid
from fopu._core.decision.bins import CENTRES
from fopu._core.decision.decision import fit
from fopu._core.decision.sides import Sides
from fopu._core.decision.tally import Tally
from fopu._core.layout import Layout
from fopu._core.settings import Settings
from fopu._core.window.records import Records
from fopu._core.window.window import Scored, Window

ROWS = 60_000


@pytest.fixture(autouse=True)
def _windows(window_of):
    Stream.window_of = staticmethod(window_of)


def cuts_of(stream, threshold, *, seen=True, parity=False, strength=1):
    fairness = Fairness("dp" if parity else "eod", strength)
    decision = stream.fit(seen=seen, threshold=threshold, fairness=fairness)
    return decision.cut, decision.offsets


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
    def window(self):
        records = Records.of(ROWS, self.reported, **self.reviews)
        return self.window_of(self.scores, records, self.group)

    def fit(self, *, seen=True, **settings):
        return fit(self.window, Settings(**settings), Layout(1, ("group",) * seen))

    def estimate(self, **settings):
        return self.fit(**settings).estimates

    def cut(self, threshold):
        return self.fit(threshold=threshold, fairness=Fairness("none")).cut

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
    stream = Stream()
    assert stream.estimate(report_rate=0.3).overall.rate == pytest.approx(0.3, abs=1e-3)
    assert stream.estimate(prior=0.24).overall.rate == pytest.approx(0.25, abs=0.01)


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
    assert (stream.scores > cut(FlagBudget(0.05))).mean() == pytest.approx(0.05, abs=0.008)


@pytest.mark.parametrize("reports", [5, 12, 30])
def test_a_few_reports_give_a_short_list(reports):
    stream = Stream(rate=1)
    stream.reported &= np.cumsum(stream.reported) <= reports
    flagged = stream.scores > stream.cut("mcc")
    assert 0.003 < flagged.mean() < (0.01 if reports < 15 else 0.06)
    assert stream.labels[flagged].mean() > 0.95


@pytest.mark.parametrize(("lift", "spread", "posts"), [(4, 1, 50), (0, 2, 400)])
def test_the_short_list_stays_short_after_a_report_moves_all_scores(lift, spread, posts):
    stream = Stream(rate=1)
    stream.reported &= np.cumsum(stream.reported) <= 5
    scores = stream.scores = stream.rng.normal(size=ROWS) + 2 * stream.reported
    now = lift + spread * scores
    scores[-posts:] = now[-posts:]
    assert 0.001 < (now > stream.cut("mcc")).mean() < 0.02


@pytest.mark.parametrize("share", [0.002, 0.1])
def test_many_reports_that_scores_do_not_predict_flag_nothing(share):
    stream = Stream(rate=share, false_rate=share)
    stream.scores /= 10
    assert not (stream.scores > stream.cut("mcc")).any()


def test_a_log_of_removals_serves_as_reports():
    reported, removed = Stream(), Stream()
    removed.reviews = {"verdicts": np.where(removed.reported, 1, np.nan)}
    removed.reported = np.zeros(ROWS)
    assert removed.estimate() == reported.estimate()


def test_removals_from_the_models_own_queue_are_no_evidence():
    plain, queued = Stream(), Stream()
    queued.reviews = {"verdicts": np.where(queued.labels & (queued.scores > 2), 1, np.nan)}
    assert queued.estimate() == plain.estimate()


@pytest.mark.parametrize(("rate", "false_rate"), [(0.1, 0), (1.0, 0), (0.5, 0.1)])
def test_the_default_cut_is_the_best_at_any_rate_of_reports(rate, false_rate):
    stream = Stream(rate, false_rate)
    assert stream.mcc(stream.cut("mcc")) > max(map(stream.mcc, np.linspace(-3, 3, 61))) - 0.005


@pytest.mark.parametrize("threshold", ["mcc", "f1"])
@pytest.mark.parametrize("parity", [False, True])
def test_an_offset_undoes_a_bias(parity, threshold):
    _, offsets = cuts_of(Stream(bias=1.5), threshold, parity=parity)
    assert offsets[0] == pytest.approx(1.5, abs=0.7)


@pytest.mark.parametrize("bias", [1.5, -1.5])
def test_the_common_cut_narrows_the_gap_of_a_group_without_an_offset(bias):
    stream = Stream(bias=bias)
    (cut, offsets), plain = cuts_of(stream, "f1", seen=False, strength=2), stream.cut("f1")
    assert not offsets.any()
    assert stream.gap(cut) < stream.gap(plain)
    assert stream.f1(cut) > stream.f1(plain) - 0.04


@pytest.mark.parametrize("strength", [1, 3])
@pytest.mark.parametrize("parity", [False, True])
@pytest.mark.parametrize("bias", [4, -4])
def test_fairness_never_buys_its_gap_by_flagging_all_or_nothing(bias, parity, strength):
    stream = Stream(bias=bias, false_rate=0.05)
    stream.scores = stream.scores + stream.rng.normal(0, 6, ROWS)  # as weak as with real readers
    cut, _ = cuts_of(stream, "mcc", seen=False, parity=parity, strength=strength)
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
def test_any_window_gives_finite_figures(window_of, cells, threshold):
    scores, reported, hidden, verdicts, chances, weights = np.reshape(cells, (-1, 6)).T.copy()
    records = Records.of(
        len(cells), reported, hidden=hidden, verdicts=verdicts, review_chances=chances
    )
    window = window_of(scores, records, weights % 2 == 0, weights)
    decision = fit(window, Settings(threshold=threshold), Layout(1, ("group",)))
    found, cut, offsets = decision.estimates, decision.cut, decision.offsets
    assert np.isfinite([cut, *offsets, *found.overall, *found.groups[0]]).all()
    assert 0 <= found.overall.false_rate < found.overall.rate <= 1


def test_a_group_of_nearly_all_abuse_is_not_supposed_to_hide_more_clean_posts_than_it_shows():
    stream = Stream()
    stream.group &= stream.odds > 2
    decision = stream.fit()
    tally = Tally(stream.window, decision.blend, Settings(), Layout(1, ("group",)))
    found, everyone, (group,) = decision.estimates, tally.everyone, tally.groups
    _, clean = Sides.of(everyone, group, found.overall, found.overall, seen=True).sizes[0]
    by_the_curve = group[0].sum(-1) @ (1 - found.overall.positive(CENTRES))
    assert by_the_curve < clean <= 1.5 * by_the_curve + 1e-6


def test_a_few_reports_do_not_pull_a_good_base_to_the_short_list():
    stream, posts = Stream(rate=0.1), 5000
    scores = np.column_stack([np.zeros(posts), stream.odds[:posts]])
    window, nothing = Window(2, ()), np.zeros((posts, 0), bool)
    scored = Scored(scores, np.full(posts, np.nan), nothing, np.zeros(posts, bool))
    window.add(None, Records.of(posts, stream.reported[:posts]), nothing, np.ones(posts), scored)
    decision = fit(window, Settings(), Layout(1, text=True, parts={"words": 0.0, "base": 1.0}))
    constant, _, weight = decision.blend.first
    assert decision.estimates.doubt is None
    assert stream.mcc((decision.cut - constant) / weight) > stream.mcc(0) - 0.01
