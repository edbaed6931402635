"""The learner's process. Its settings come on standard input, whose end tells it to stop.

That end also comes when the server is killed, so no learner is left behind.
"""

import json
import os
import signal
import sys
import threading
from pathlib import Path

from fopu._service.learning.loop import learn_until
from fopu._service.logs import start_logging
from fopu._service.settings import Settings
from fopu._service.storage.database import connect


def main() -> None:
    stop = threading.Event()
    # The server hears these too, and stops this process once it has answered its last request.
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.SIG_IGN)
    if hasattr(os, "nice"):
        os.nice(5)  # scores come first
    start_logging()
    given = json.loads(sys.stdin.readline())
    settings = Settings(**{**given, "data": Path(given["data"])})

    def await_end_of_input() -> None:
        os.read(sys.stdin.fileno(), 1)
        stop.set()

    threading.Thread(target=await_end_of_input, daemon=True).start()
    learn_until(stop, connect(settings), settings)


if __name__ == "__main__":
    main()
