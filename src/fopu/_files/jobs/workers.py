"""Work on batches side by side, with the results in order and only a few in memory."""

import os
import sys
from collections import deque
from collections.abc import Callable, Generator, Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Protocol, TypeVar

from fopu._files.tables import Batch, Selection

Result = TypeVar("Result")

_MOST_THREADS = 8


class Workers(Protocol):
    def map(
        self, function: Callable[[Batch], Result], inputs: Iterable[Selection | Batch]
    ) -> Generator[Result, None, None]:
        """`function` of each batch, in order. A selection stands for all its batches."""


class Threads:
    """One thread reads, others apply the function, and the caller's takes the results."""

    def __init__(self, count: int | None = None) -> None:
        self._count = count or min(_usable_cores(), _MOST_THREADS)

    def map(
        self, function: Callable[[Batch], Result], inputs: Iterable[Selection | Batch]
    ) -> Generator[Result, None, None]:
        batches = _batches_of(inputs)
        reading, working = ThreadPoolExecutor(1), ThreadPoolExecutor(self._count)

        def work(read: Future[Batch | None]) -> list[Result]:
            batch = read.result()
            return [] if batch is None else [function(batch)]

        def start_next() -> Future[list[Result]]:
            return working.submit(work, reading.submit(lambda: next(batches, None)))

        try:
            pending = deque(start_next() for _ in range(self._count + 1))
            while done := pending.popleft().result():
                pending.append(start_next())
                yield done.pop()
        finally:
            working.shutdown(wait=False, cancel_futures=True)
            reading.shutdown(cancel_futures=True)
            batches.close()


def _batches_of(inputs: Iterable[Selection | Batch]) -> Generator[Batch, None, None]:
    for each in inputs:
        yield from each.batches() if isinstance(each, Selection) else [each]


def _usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1
