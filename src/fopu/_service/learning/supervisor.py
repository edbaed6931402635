"""Keep a learner's process running beside the server."""

import logging
import os
import pickle
import sys
from contextlib import suppress
from subprocess import PIPE, Popen, TimeoutExpired

from fopu._service.background import Job
from fopu._service.settings import Settings

logger = logging.getLogger("fopu")

_COMMAND = [sys.executable, "-P", "-m", "fopu._service.learning"]  # -P: not from the working folder
_GRACE_SECONDS = 60
_LONGEST_PAUSE_SECONDS = 30
_ENVIRONMENT = {
    "OMP_NUM_THREADS": "1",
    # Or glibc would keep the room of each version's large arrays, long after they are freed.
    "MALLOC_MMAP_THRESHOLD_": "4000000",
    "MALLOC_TRIM_THRESHOLD_": "16000000",
}


def supervise(settings: Settings) -> Job:
    pause, environment = 0.5, {**_ENVIRONMENT, **os.environ}
    while True:
        with Popen(_COMMAND, bufsize=0, stdin=PIPE, env=environment) as learner:
            assert learner.stdin is not None
            try:
                with suppress(BrokenPipeError):  # the settings may hold a password
                    learner.stdin.write(pickle.dumps(settings))
                while learner.poll() is None:
                    yield 0.2
            finally:
                with suppress(TimeoutExpired):
                    learner.communicate(timeout=_GRACE_SECONDS)  # it makes a version, and ends
                learner.kill()  # its lessons are written down, for the next start to teach again
        logger.error("The learner ended with status %s, and is being restarted.", learner.wait())
        yield pause
        pause = min(2 * pause, _LONGEST_PAUSE_SECONDS)
