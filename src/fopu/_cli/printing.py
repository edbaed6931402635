"""What commands write to the terminal. Users' text stays text: no markup, no control codes."""

import math
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from fopu._base.terminal import printable


def say(text: str = "") -> None:
    """Print a result."""
    encoding = sys.stdout.encoding or "utf-8"
    print(printable(text).encode(encoding, "backslashreplace").decode(encoding))


def tell(text: str) -> None:
    """Print a warning, an error or a remark, apart from the results."""
    print(printable(text), file=sys.stderr)


class _Logged:
    def __init__(self, description: str, total: int | None, unit: str) -> None:
        self._description, self._total, self._unit = description, total, unit
        self._done, self._told_at, self._done_then = 0, time.monotonic(), 0

    def advance(self, work: int) -> None:
        self._done += work
        if not work or (seconds := time.monotonic() - self._told_at) < 60:
            return
        left = ""
        if self._total:
            minutes = (self._total - self._done) / (self._done - self._done_then) * seconds / 60
            left = f" of {self._total:,}, about {math.ceil(minutes):,} min left"
        tell(f"{self._description}: {self._done:,} {self._unit}{left}.")
        self._told_at, self._done_then = time.monotonic(), self._done


@contextmanager
def progress_bar(
    description: str, total: int | None = None, unit: str = "rows"
) -> Iterator[Callable[[int], None]]:
    """Yield a function that adds work done. In a log, long work gets a line a minute."""
    if not sys.stderr.isatty():
        yield _Logged(description, total, unit).advance
        return

    from rich import progress
    from rich.console import Console

    with progress.Progress(
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.TextColumn(f"{{task.completed:,.0f}} {unit}"),
        progress.TimeRemainingColumn() if total else progress.TimeElapsedColumn(),
        console=Console(stderr=True),
        speed_estimate_period=120,  # fine-tuning reports only every few seconds
        transient=True,
        redirect_stdout=False,
    ) as bar:
        task = bar.add_task(printable(description), total=total)
        yield lambda rows: bar.advance(task, rows)
