import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

from fopu._models.classifier.scaling import Scaler

X = np.random.default_rng(0).normal(size=(50, 3))


def scaled(*batches):
    scaler = Scaler.suited_to(batches[0], scale=True, spread=1.0)
    for batch in batches:
        scaler.observe(batch)
    return scaler


@given(st.floats(1e-6, 1e9), st.floats(-1e3, 1e3))
def test_units_do_not_matter(factor, offset):
    other = (X + offset) * factor
    assert scaled(other).transform(other) == pytest.approx(scaled(X).transform(X), abs=1e-6)


@given(st.integers(1, 49))
def test_batches_add_up_to_the_standard_score(cut):
    expected = (X - X.mean(axis=0)) / X.std(axis=0)
    assert scaled(X[:cut], X[cut:]).transform(X) == pytest.approx(expected)


def test_a_column_that_never_varied_counts_for_nothing():
    assert scaled(np.full((7, 1), 0.1)).transform(np.array([[1e6]])) == 0


def test_a_rare_indicator_does_not_become_an_outlier():
    rare = np.eye(10_000, 1)
    assert scaled(rare).transform(rare).max() == pytest.approx(10)


def test_wide_sparse_rows_stay_sparse_and_only_large_columns_shrink():
    wide = sparse.csr_array(([0.5, -400.0, 100.0], ([0, 0, 1], [7, 4000, 4000])), shape=(2, 5000))
    for rows in (wide, wide.toarray()):
        assert scaled(wide).transform(rows).values.tolist() == [0.5, -1.0, 0.25]
