"""The order in which rows are learned.

A file's own order is time order, and is kept. But an export that is sorted by its reports would
teach one pass that everything is abuse, and then that nothing is. Such rows are mixed first.
"""

import math
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass, field
from enum import Enum

import numpy as np
import pyarrow as pa

from fopu._base.arrays import Bools
from fopu._base.atomic import scratch_folder

# A run is no accident if its chance is under e to the minus this.
_SURPRISE = 20
_SORT_IN_MEMORY_BYTES = 16 << 20
_BUCKETS = 32


class Order(Enum):
    KEPT = "kept"
    INTERLEAVED = "interleaved"  # Reported rows keep their order, and so do the others.
    SHUFFLED = "shuffled"


@dataclass
class Runs:
    """How many unbroken runs of reported rows, and of others, have each length."""

    name: str = ""  # of their file, or files
    rows: int = 0
    reports: int = 0
    _closed: Counter[tuple[bool, int]] = field(default_factory=Counter)
    _last: tuple[bool, int] = (False, 0)

    @property
    def is_pure(self) -> bool:
        return self.reports in (0, self.rows)

    def add(self, reported: Bools) -> None:
        self.rows += len(reported)
        self.reports += int(reported.sum())
        starts = np.flatnonzero(np.diff(reported, prepend=~reported[:1]))
        lengths = np.diff(starts, append=len(reported))
        runs = [self._last, *zip(reported[starts].tolist(), lengths.tolist(), strict=True)]
        if len(runs) > 1 and runs[0][0] == runs[1][0]:
            runs[:2] = [(runs[0][0], runs[0][1] + runs[1][1])]
        self._last = runs.pop()
        self._closed.update(runs)

    def order(self) -> Order:
        if self.is_pure:
            return Order.KEPT
        if self._share_in_long_runs(reported=True) > 0.5:
            return Order.INTERLEAVED
        # Sorted by something that goes with reports, such as a category: the unreported rows are
        # then in blocks too, which interleaving would keep.
        if self._share_in_long_runs(reported=False) > 0.5:
            return Order.SHUFFLED
        return Order.KEPT

    def _share_in_long_runs(self, reported: bool) -> float:
        rows = self.reports if reported else self.rows - self.reports
        longest_by_chance = _SURPRISE / -math.log(rows / self.rows)
        runs = self._closed + Counter([self._last])
        in_long_runs = sum(
            length * count
            for (kind, length), count in runs.items()
            if kind == reported and length > longest_by_chance
        )
        return in_long_runs / rows


def mixed(tables: Iterable[tuple[pa.Table, Bools]], runs: Runs, seed: int) -> Iterator[pa.Table]:
    """The rows in the order that `runs` calls for. How they come batched makes no difference."""
    random = np.random.default_rng(seed)
    totals = {False: runs.rows - runs.reports, True: runs.reports}
    seen = dict.fromkeys(totals, 0)
    is_interleaved = runs.order() is Order.INTERLEAVED

    def keyed(table: pa.Table, reported: Bools) -> pa.Table:
        keys = random.random(len(table))
        if is_interleaved:
            for kind, total in totals.items():
                rows = np.flatnonzero(reported == kind)
                keys[rows] = (keys[rows] + (seen[kind] + np.arange(len(rows)))) / total
                seen[kind] += len(rows)
        return table.add_column(0, "key", pa.array(keys))

    for table in _by_key((keyed(*each) for each in tables), 0.0, 1.0):
        yield table.remove_column(0)


def _by_key(tables: Iterable[pa.Table], low: float, width: float) -> Iterator[pa.Table]:
    """Sort by the first column, in bounded memory: spread over files by range, then sort each.

    DuckDB's sort runs out of memory on long posts.
    """
    step = width / _BUCKETS
    with scratch_folder() as folder:
        with ExitStack() as stack:
            writers: dict[int, pa.RecordBatchStreamWriter] = {}
            for table in tables:
                buckets = np.clip((np.asarray(table[0]) - low) // step, 0, _BUCKETS - 1).astype(int)
                for bucket in np.unique(buckets).tolist():
                    if bucket not in writers:
                        file = stack.enter_context(pa.OSFile(str(folder / str(bucket)), "wb"))
                        writers[bucket] = stack.enter_context(pa.ipc.new_stream(file, table.schema))
                    writers[bucket].write_table(table.filter(buckets == bucket))
        for bucket in sorted(writers):
            with pa.OSFile(str(folder / str(bucket))) as file, pa.ipc.open_stream(file) as stored:
                if file.size() > _SORT_IN_MEMORY_BYTES and width > 1e-12:
                    yield from _by_key(map(pa.table, stored), low + bucket * step, step)
                else:
                    table = stored.read_all()
                    yield table.take(np.argsort(np.asarray(table[0]), kind="stable"))
            (folder / str(bucket)).unlink()
