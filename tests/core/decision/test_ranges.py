import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fopu import PrecisionTarget
from fopu._base.arrays import sigmoid
from fopu._core.decision.decision import fit
from fopu._core.decision.ranges import (
    NEVER,
    Figure,
    promise,
    reviews_needed,
    sampled_figures,
    share_above,
)
from fopu._core.decision.tally import Tally
from fopu._core.layout import Layout
from fopu._core.settings import Settings
from fopu._core.window.records import Records

POSTS = 2000


def studied(window, settings=None):
    settings = settings or Settings()
    decision = fit(window, settings, Layout(1))
    return Tally(window, decision.blend, settings, Layout(1)), decision.estimates


def community(kind, reviewed=0.0, posts=30_000):
    """The usual one; one where no post is surely abuse; and one that reports the worst most."""
    rng = np.random.default_rng(0)
    scores = rng.normal(-4, 3, posts)
    chances = sigmoid(scores) * (0.5 if kind == "no ceiling" else 1)
    labels = rng.random(posts) < chances
    rate = {"usual": 0.5, "no ceiling": 0.9, "blatant": 0.1 + 0.7 * sigmoid(scores - 2)}[kind]
    reported, drawn = labels & (rng.random(posts) < rate), rng.random(posts) < reviewed
    verdicts, chances = np.where(drawn, labels, np.nan), np.where(drawn, reviewed, np.nan)
    return scores, labels, Records.of(posts, reported, verdicts=verdicts, review_chances=chances)


@pytest.mark.parametrize("kind", ["usual", "no ceiling", "blatant"])
def test_a_range_holds_what_reports_cannot_show_and_reviews_narrow_it(window_of, kind):
    widths = []
    for reviewed in (0, 0.05):
        scores, labels, records = community(kind, reviewed)
        tally, _ = studied(window_of(scores, records))
        low, _, high = sampled_figures(tally, tally.everyone * share_above(0))["precision"]
        assert low - 0.01 < labels[scores > 0].mean() < high + 0.01
        widths.append(high - low)
    assert widths[1] < 0.6 * widths[0]


@pytest.mark.parametrize("kind", ["usual", "no ceiling"])
def test_a_precision_target_is_promised_only_where_reviews_show_it(window_of, kind):
    promises = []
    for reviewed in (0, 0.1):
        scores, labels, records = community(kind, reviewed)
        promises.append(promise(PrecisionTarget(0.9), *studied(window_of(scores, records))))
    unreviewed, (cut, reviews) = promises
    assert unreviewed.cut == NEVER
    assert unreviewed.reviews > 0
    if kind == "usual":
        assert labels[scores > cut].mean() >= 0.9
        assert (scores > cut)[labels].mean() > 0.1
    else:
        assert (cut, reviews) == (NEVER, None)


@settings(max_examples=8)
@given(
    st.integers(0, 1000),
    st.sampled_from([0.05, 0.3, 1]),
    st.sampled_from([0, 0.1, 1]),
    st.booleans(),
    st.booleans(),
)
def test_any_faded_tally_gives_ordered_shares(window_of, seed, fading, reviewed, hiding, exact):
    rng = np.random.default_rng(seed)
    labels = rng.random(POSTS) < 0.2
    scores = rng.normal(np.where(labels, 1, -2))
    hidden = hiding & (scores > 0) & ~exact
    records = Records.of(
        POSTS,
        labels & ~hidden & (rng.random(POSTS) < 0.5),
        hidden=hidden,
        verdicts=np.where(hidden | (rng.random(POSTS) < reviewed), labels, np.nan),
        review_chances=np.where(hidden, 1, reviewed),
    )
    window = window_of(scores, records, weights=fading * rng.random(POSTS))
    tally, _ = studied(window, Settings(labels="true" if exact else "reports"))
    figures = sampled_figures(tally, tally.everyone * share_above(0))
    for name in ("precision", "tpr", "prevalence"):
        assert 0 <= figures[name].low <= figures[name].middle <= figures[name].high <= 1


def test_the_reviews_needed_are_those_of_a_binomial_share():
    # 384 reviews know a share of a half to within 5 points, and 24 to within 20.
    assert reviews_needed(Figure(0.3, 0.5, 0.7)) == pytest.approx(2 * (384 - 24), abs=50)
    assert reviews_needed(Figure(0.46, 0.5, 0.54)) == 0
