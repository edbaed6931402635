"""Run a throwaway service and feed it a stream, so that it can be watched as it learns."""

import logging
import os
import tempfile
import threading
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pyarrow as pa

from fopu._service.events import Event, Post, Report
from fopu._service.server import serve
from fopu._service.settings import Settings
from fopu._service.storage.database import StorageError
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
    stop = threading.Event()

    def feed(replica: Replica) -> None:
        for batch in _batches(stream):
            if stop.wait(_TICK_SECONDS):
                return
            try:
                replica.record(batch)
            except StorageError:
                return
        logger.info("The stream has ended. The console stays up until Ctrl-C.")

    def start(replica: Replica) -> None:
        logger.info("Replaying a synthetic stream. Watch it in the console, and stop with Ctrl-C.")
        feeder.submit(feed, replica)

    # The feeder ends before the folder goes, or it could write there meanwhile.
    with (
        tempfile.TemporaryDirectory(prefix="fopu-demo-") as folder,
        ThreadPoolExecutor(1) as feeder,
    ):
        settings = Settings(Path(folder), wait=_WAIT_SECONDS, checkpoint_every=6.0)
        try:
            serve(settings, Keys(os.environ), None, "127.0.0.1", port, start)
        finally:
            stop.set()


def _batches(stream: pa.Table) -> Iterator[list[Event]]:
    texts = stream["text"].to_pylist()
    reported = np.flatnonzero(stream["reported"].to_numpy())
    delays = np.random.default_rng(0).exponential(_MEAN_DELAY_TICKS, len(reported)).astype(int)
    report_ticks = reported // _POSTS_PER_TICK + delays
    for tick in range(max(len(texts) // _POSTS_PER_TICK, report_ticks.max(initial=0)) + 1):
        rows = range(tick * _POSTS_PER_TICK, min((tick + 1) * _POSTS_PER_TICK, len(texts)))
        reports = [
            Report(type="report", id=f"synthetic-{row}", reporter=f"reader-{row}")
            for row in reported[report_ticks == tick]
        ]
        yield [*(_post(row, texts[row]) for row in rows), *reports]


def _post(row: int, text: str) -> Post:
    author, thread = f"member-{row % _AUTHORS}", f"topic-{row // _POSTS_IN_A_THREAD}"
    return Post(type="post", id=f"synthetic-{row}", text=text, author=author, thread=thread)
