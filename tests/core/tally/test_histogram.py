import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from fopu._core.tally.histogram import BINS, bins_of, matching_bins, rebin

SCORES = st.lists(st.floats(-40, 40), min_size=1, max_size=50).map(np.array)


@given(SCORES)
def test_unchanged_scores_stay_in_their_bins(scores):
    bins = matching_bins(scores, scores, np.linspace(0.1, 1, len(scores)))
    np.testing.assert_array_equal(bins[bins_of(scores)], bins_of(scores))


@given(SCORES, st.floats(-2, 2), st.floats(-5, 5))
def test_moved_bins_keep_their_order_and_their_counts(scores, factor, shift):
    bins = matching_bins(scores, factor * scores + shift, np.ones(len(scores)))
    counts = np.ones((2, BINS, 3))
    rebin(counts, bins)
    assert (np.diff(bins) >= 0).all()
    assert (counts == np.bincount(bins, minlength=BINS)[:, None]).all()
