"""Keep a learner's process running beside the server."""

import json
import logging
import os
import subprocess
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict

from fopu._service.settings import Settings

logger = logging.getLogger("fopu")

_GRACE_SECONDS = 60
_LONGEST_PAUSE_SECONDS = 30
_ENVIRONMENT = {
    "OMP_NUM_THREADS": "1",
    # Or glibc would keep the room of each version's large arrays, long after they are freed.
    "MALLOC_MMAP_THRESHOLD_": "4000000",
    "MALLOC_TRIM_THRESHOLD_": "16000000",
}


@contextmanager
def learner_process(settings: Settings) -> Iterator[None]:
    stop = threading.Event()
    thread = threading.Thread(target=_supervise, args=(settings, stop), name="supervisor")
    thread.start()
    try:
        yield
    finally:
        stop.set()
        thread.join()


def _supervise(settings: Settings, stop: threading.Event) -> None:
    pause = 0.5
    while not stop.is_set():
        # -P keeps the working folder off the import path. The settings may hold a password,
        # so they do not go in the arguments.
        process = subprocess.Popen(
            [sys.executable, "-P", "-m", "fopu._service.learning"],
            stdin=subprocess.PIPE,
            bufsize=0,
            env={**_ENVIRONMENT, **os.environ},
        )
        assert process.stdin is not None
        with process.stdin, suppress(BrokenPipeError):
            process.stdin.write(json.dumps(asdict(settings), default=str).encode() + b"\n")
            while process.poll() is None and not stop.wait(0.2):
                pass
        if stop.is_set():
            _await_checkpoint(process)
            return
        logger.error("The learner ended with status %s, and is being restarted.", process.wait())
        stop.wait(pause)
        pause = min(2 * pause, _LONGEST_PAUSE_SECONDS)


def _await_checkpoint(process: subprocess.Popen[bytes]) -> None:
    try:
        process.wait(_GRACE_SECONDS)
    except subprocess.TimeoutExpired:
        process.kill()  # its lessons are written down, and the next start teaches them again
        process.wait()
