"""Lines for the operator, on standard error. None holds a key, a URL's query or a post."""

import logging
import traceback
from typing import Any


class _Formatter(logging.Formatter):
    def formatException(self, ei: Any) -> str:
        """Where it happened and its type. An exception's message may quote what was sent."""
        kind, _, frames = ei
        return "".join(traceback.format_tb(frames)) + (kind.__name__ if kind else "")


def start_logging() -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(_Formatter("%(asctime)s %(levelname)s %(message)s", "%Y-%m-%d %H:%M:%S"))
    for name, level in (("fopu", logging.INFO), ("uvicorn", logging.WARNING)):
        logger = logging.getLogger(name)
        logger.handlers, logger.propagate = [handler], False
        logger.setLevel(level)
