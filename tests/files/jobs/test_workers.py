import threading

import numpy as np
import pyarrow as pa
import pytest

from fopu import FopuError
from fopu._files.jobs.workers import Threads
from fopu._files.tables import Batch


def batch(number):
    return Batch(pa.table({"x": [0]}), "a.csv", "line", np.array([number]))


def test_results_keep_their_order_when_a_later_one_finishes_first():
    second_done = threading.Event()

    def work(batch):
        (number,) = batch.positions
        if number == 0:
            assert second_done.wait(60)
        second_done.set()
        return number

    assert list(Threads(2).map(work, map(batch, range(9)))) == list(range(9))


def test_reading_stays_only_a_little_ahead():
    read = []
    results = Threads(2).map(len, (read.append(n) or batch(n) for n in range(1000)))
    next(results)
    results.close()
    assert len(read) <= 4


def test_an_error_in_reading_comes_after_the_rows_before_it():
    def batches():
        yield batch(0)
        raise FopuError("bad row")

    results = Threads(2).map(len, batches())
    assert next(results) == 1
    with pytest.raises(FopuError, match="bad row"):
        next(results)
