"""Work that goes on in a thread, beside the requests."""

import threading
from collections.abc import Generator, Iterator
from contextlib import closing, contextmanager

Job = Generator[float, None, None]  # it yields the seconds for which to pause

_SECONDS_TO_END = 90


@contextmanager
def in_background(job: Job) -> Iterator[threading.Thread]:
    """Run `job` until the block ends, and then close it at its next pause."""
    stop = threading.Event()

    def run() -> None:
        with closing(job):
            any(stop.wait(pause) for pause in job)

    thread = threading.Thread(target=run, daemon=True)
    thread.start()
    try:
        yield thread
    finally:
        stop.set()
        thread.join(_SECONDS_TO_END)
