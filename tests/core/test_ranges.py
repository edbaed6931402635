import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fopu._core.ranges import Figure, reviews_needed, sampled_figures
from fopu._core.tally import Tally
from fopu._core.tally.histogram import CENTRES
from fopu._core.window.records import Records

POSTS = 2000


@settings(max_examples=8)
@given(
    st.integers(0, 1000),
    st.sampled_from([0.05, 0.3, 1]),
    st.sampled_from([0, 0.1, 1]),
    st.booleans(),
    st.booleans(),
)
def test_any_faded_tally_gives_ordered_shares(seed, fading, reviewed, hiding, exact):
    rng, tally = np.random.default_rng(seed), Tally()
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
    tally.add(scores, records, np.zeros((POSTS, 0), bool), fading * rng.random(POSTS))
    counts = tally.counts[0]
    figures = sampled_figures(counts, counts * (CENTRES > 0)[:, None], None, exact=exact)
    for name in ("precision", "tpr", "prevalence"):
        assert 0 <= figures[name].low <= figures[name].middle <= figures[name].high <= 1


def test_the_reviews_needed_are_those_of_a_binomial_share():
    # 384 reviews know a share of a half to within 5 points, and 24 to within 20.
    assert reviews_needed(Figure(0.3, 0.5, 0.7)) == pytest.approx(2 * (384 - 24), abs=50)
    assert reviews_needed(Figure(0.46, 0.5, 0.54)) == 0
