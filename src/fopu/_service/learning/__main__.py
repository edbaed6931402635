"""The learner's process. Its settings come on standard input, whose end tells it to stop.

That end also comes when the server is killed, so no learner is left behind.
"""

import gc
import os
import pickle
import signal
import sys
import threading
from importlib import import_module

from fopu._base.importing import without_extras
from fopu._service.learning.loop import learn_until
from fopu._service.logs import start_logging
from fopu._service.storage import connect

_PATIENCE_SECONDS = 60  # nobody waits for the learner, and its statements are larger


def main() -> None:
    stop = threading.Event()
    # The server hears these too, and stops this process once it has answered its last request.
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.SIG_IGN)
    if hasattr(os, "nice"):
        os.nice(5)  # scores come first
    with without_extras():
        import_module("numba.np.arraymath")
    gc.set_threshold(50_000)  # a lesson makes thousands of short-lived objects, and no cycles
    start_logging()
    settings = pickle.load(sys.stdin.buffer)

    # On Windows, loading SciPy's libraries hangs while a thread reads the standard input itself.
    pipe = os.dup(sys.stdin.fileno())
    os.dup2(os.open(os.devnull, os.O_RDONLY), sys.stdin.fileno())

    def await_end_of_input() -> None:
        os.read(pipe, 1)
        stop.set()

    threading.Thread(target=await_end_of_input, daemon=True).start()
    learn_until(stop, connect(settings, _PATIENCE_SECONDS), settings)


if __name__ == "__main__":
    main()
