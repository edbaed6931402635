"""Work on batches side by side, with the results in order and only a few in memory."""

import os
import sys
from collections import deque
from collections.abc import Callable, Generator, Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Protocol, TypeVar

from fopu._files.tables import Batch
from fopu._files.tables.batching import Part, batches_of

Result = TypeVar("Result")

_MOST_THREADS = 8


class Workers(Protocol):
    def map(
        self, function: Callable[[Batch], Result], parts: Iterable[Part]
    ) -> Generator[Result, None, None]:
        """`function` of each batch, in order."""


class Threads:
    """One thread reads, others apply the function, and the caller's takes the results."""

    def __init__(self, count: int | None = None) -> None:
        self._count = count or min(_usable_cores(), _MOST_THREADS)

    def map(
        self, function: Callable[[Batch], Result], parts: Iterable[Part]
    ) -> Generator[Result, None, None]:
        batches = batches_of(parts)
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


def _usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1
