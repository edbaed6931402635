import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fopu import FopuError
from fopu._audit.conclusion import conclude
from fopu._audit.counts import BINS, Counts, score_bins
from fopu._core.window.records import Records

numbers = st.floats(allow_nan=False)


@given(st.lists(numbers, min_size=2), st.floats(-1e9, 1e9))
def test_bins_keep_the_order_of_scores_and_never_straddle_the_threshold(scores, threshold):
    scores = np.sort([*scores, threshold])
    bins = score_bins(scores, threshold)
    assert bins[0] >= 0
    assert bins[-1] < BINS
    assert (np.diff(bins) >= 0).all()
    assert not set(bins[scores < threshold]) & set(bins[scores >= threshold])


def test_batches_in_any_order_give_the_audit_of_the_whole(world):
    rows = world(6000)
    labels = np.where(np.arange(6000) % 50 == 0, rows.label, np.nan)
    records = Records.of(6000, rows.reported, verdicts=labels)
    days = 20_000.0 + np.arange(6000) // 100

    def counted(*parts):
        counts = Counts()
        for it in parts:
            counts.add(rows.scores[it], records[it], {"in": rows.member[it]}, days=days[it])
        return conclude(counts)

    assert counted(slice(4050, None), slice(0, 1), slice(1, 4050)) == counted(slice(None))


def test_memory_does_not_grow_with_the_rows(world):
    rows, counts, sizes = world(2000), Counts(), []
    for _ in range(3):
        counts.add(rows.scores, Records.of(2000, rows.reported), {"in": rows.member})
        sizes.append(len(pickle.dumps(counts)))
    assert counts.rows == 6000
    assert len(set(sizes)) == 1


def test_the_limit_on_groups_holds_across_batches():
    counts, one = Counts(), np.ones(1, bool)
    counts.add(np.ones(1), Records.of(1, one), {f"a{number}": one for number in range(200)})
    with pytest.raises(FopuError, match="at most 256"):
        counts.add(np.ones(1), Records.of(1, one), {f"b{number}": one for number in range(57)})
