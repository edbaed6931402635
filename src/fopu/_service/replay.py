"""Run a throwaway service and feed it a stream, so that it can be watched as it learns."""

import logging
import os
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import pyarrow as pa

from fopu._service.background import Job
from fopu._service.events import Post, Report
from fopu._service.server import serve
from fopu._service.settings import Settings
from fopu._service.web.keys import Keys
from fopu._service.web.replica import Replica

logger = logging.getLogger("fopu")

_TICK_SECONDS = 0.25
_POSTS_PER_TICK = 100
_AUTHORS, _POSTS_IN_A_THREAD = 397, 6
_WAIT_SECONDS = 2.0
_MEAN_DELAY_TICKS = 3  # so that about one report in fifteen misses the wait


def serve_replay(stream: pa.Table, port: int = 8080) -> None:
    """Serve on loopback until interrupted. Only `text` and `reported` are read."""
    with tempfile.TemporaryDirectory(prefix="fopu-demo-") as folder:
        settings = Settings(Path(folder), wait=_WAIT_SECONDS, checkpoint_every=6.0)
        serve(settings, Keys(os.environ), None, "127.0.0.1", port, partial(_feed, stream))


def _feed(stream: pa.Table, replica: Replica) -> Job:
    logger.info("Replaying a synthetic stream. Watch it in the console, and stop with Ctrl-C.")
    texts, reported = stream["text"].to_pylist(), np.flatnonzero(stream["reported"].to_numpy())
    delays = np.random.default_rng(0).exponential(_MEAN_DELAY_TICKS, len(reported)).astype(int)
    report_ticks = reported // _POSTS_PER_TICK + delays
    for tick in range(max(len(texts) // _POSTS_PER_TICK, report_ticks.max(initial=0)) + 1):
        yield _TICK_SECONDS
        rows = range(tick * _POSTS_PER_TICK, min((tick + 1) * _POSTS_PER_TICK, len(texts)))
        reports = [
            Report(type="report", id=f"synthetic-{row}", reporter=f"reader-{row}")
            for row in reported[report_ticks == tick]
        ]
        replica.record([*(_post(row, texts[row]) for row in rows), *reports])
    logger.info("The stream has ended. The console stays up until Ctrl-C.")


def _post(row: int, text: str) -> Post:
    author, thread = f"member-{row % _AUTHORS}", f"topic-{row // _POSTS_IN_A_THREAD}"
    return Post(type="post", id=f"synthetic-{row}", text=text, author=author, thread=thread)
