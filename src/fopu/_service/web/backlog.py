"""Turn away what a slow model cannot keep up with, rather than let every caller time out."""

import asyncio
import math
import time
from collections.abc import Callable, Sequence
from typing import TypeVar

from fopu._service.web.refusal import Refusal

T = TypeVar("T")

LONGEST_WAIT_SECONDS = 10.0
# Work is counted in characters. A Transformer reads no further, and has a cost for each text.
_MOST_READ, _OVERHEAD = 2_000, 40
_TURN = 2_000  # the work that a job gets before the next has its turn
_MEMORY = 0.9
_FIRST_PACE = 0.05, 200.0  # seconds, for so much work


def work_of(texts: Sequence[str]) -> int:
    return sum(min(len(text), _MOST_READ) + _OVERHEAD for text in texts)


class Backlog:
    """Jobs share the processor in turns, so a short one waits little for a long one."""

    def __init__(self) -> None:
        self._jobs: list[int] = []
        self._seconds, self._work = _FIRST_PACE
        self._busy_since = 0.0

    async def run(self, job: Callable[[], T], work: int) -> T:
        ahead = sum(min(each, max(work, _TURN)) for each in self._jobs)
        if (wait := ahead * self._seconds / self._work) > LONGEST_WAIT_SECONDS:
            raise Refusal(
                503,
                "Posts are coming faster than the model can read them. Try again shortly. If it "
                "keeps happening, add a replica or more processors.",
                {"Retry-After": str(math.ceil(wait - LONGEST_WAIT_SECONDS))},
            )
        if not self._jobs:
            self._busy_since = time.monotonic()
        self._jobs.append(work)
        try:
            return await asyncio.to_thread(job)
        finally:
            self._jobs.remove(work)
            now = time.monotonic()
            self._seconds = _MEMORY * self._seconds + now - self._busy_since
            self._work, self._busy_since = _MEMORY * self._work + work, now
