import pickle
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fopu import FopuError
from fopu._audit.counts import BINS, Counts, score_bins
from fopu._audit.study import Candidate, Study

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
    days = 20_000.0 + np.arange(6000) // 100

    def counted(*parts):
        study = Study(Candidate())
        for it in parts:
            study.add(replace(rows.batch(it, labels), days=days[it]))
        return study.audit()

    assert counted(slice(4050, None), slice(0, 1), slice(1, 4050)) == counted(slice(None))


def test_memory_does_not_grow_with_the_rows(world):
    batch, counts, sizes = world(2000).batch(), Counts(0.5), []
    for _ in range(3):
        counts.add(batch, *batch.scored)
        sizes.append(len(pickle.dumps(counts)))
    assert counts.rows == 6000
    assert len(set(sizes)) == 1


def test_the_limit_on_groups_holds_across_batches(world):
    study, batch, one = Study(Candidate()), world(1).batch(), np.ones(1, bool)
    study.add(replace(batch, groups={f"a{number}": one for number in range(200)}))
    with pytest.raises(FopuError, match="over 256"):
        study.add(replace(batch, groups={f"b{number}": one for number in range(57)}))


def test_the_service_can_audit_without_loading_arrow():
    script = "import sys, fopu._audit.study; assert 'pyarrow' not in sys.modules"
    subprocess.run([sys.executable, "-c", script], check=True)
