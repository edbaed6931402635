import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fopu._files.jobs.order import Order, Runs, mixed


def reports(*stretches, seed=0):
    """Reports drawn at each (rate, rows) in turn."""
    random = np.random.default_rng(seed)
    return np.concatenate([random.random(rows) < rate for rate, rows in stretches])


def runs_of(reported, step=1000):
    runs = Runs()
    for start in range(0, len(reported), step):
        runs.add(reported[start : start + step])
    return runs


def new_order(reported, step=1000, seed=0):
    rows = pa.table({"row": range(len(reported))})
    tables = ((rows[at : at + step], reported[at : at + step]) for at in range(0, len(rows), step))
    return pa.concat_tables(mixed(tables, runs_of(reported), seed))["row"].to_numpy()


@pytest.mark.parametrize(
    ("stretches", "order"),
    [
        ([(0.05, 20_000)], Order.KEPT),
        ([(0.0005, 20_000)], Order.KEPT),
        ([(0.99, 20_000)], Order.KEPT),
        ([(0.01, 10_000), (0.15, 10_000)], Order.KEPT),
        ([(0.05, 10_000), (1, 200), (0.05, 10_000)], Order.KEPT),
        ([(0.05, 15_000), (0, 5000)], Order.KEPT),
        ([(0, 500)], Order.KEPT),
        ([(1, 1000), (0, 19_000)], Order.INTERLEAVED),
        ([(0, 19_000), (1, 10)], Order.INTERLEAVED),
        ([(1, 50), (0, 950)] * 10, Order.INTERLEAVED),
        ([(0.5, 2000), (0, 18_000)], Order.SHUFFLED),
    ],
)
def test_only_sorted_rows_lose_their_order(stretches, order):
    assert runs_of(reports(*stretches)).order() is order


@given(st.lists(st.booleans(), min_size=1).map(np.array), st.integers(1, 9))
def test_runs_do_not_depend_on_the_batches(reported, step):
    assert runs_of(reported, step) == runs_of(reported)


def test_interleaving_spreads_the_reports_and_keeps_each_kind_in_time_order():
    reported = reports((1, 300), (0, 5700))
    order = new_order(reported)
    assert order[reported[order]].tolist() == list(range(300))
    assert order[~reported[order]].tolist() == list(range(300, 6000))
    assert set(reported[order].reshape(-1, 200).sum(axis=1)) <= {9, 10, 11}


@pytest.mark.parametrize("rate", [1, 0.5])
def test_the_new_order_depends_on_the_seed_alone(monkeypatch, rate):
    reported = reports((rate, 300), (0, 2700))
    order = new_order(reported)
    assert sorted(order) == list(range(3000))
    assert (new_order(reported, seed=1) != order).any()
    monkeypatch.setattr("fopu._files.jobs.order._SORT_IN_MEMORY_BYTES", 2000)
    monkeypatch.setattr("fopu._files.jobs.order._BUCKETS", 4)
    assert (new_order(reported, step=700) == order).all()
