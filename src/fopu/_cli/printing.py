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


def _logged(description: str, total: int | None, unit: str) -> Callable[[int], None]:
    done, done_then, told_at = 0, 0, time.monotonic()

    def advance(work: int) -> None:
        nonlocal done, done_then, told_at
        done += work
        if work and (minutes := (time.monotonic() - told_at) / 60) >= 1:
            left = math.ceil(((total or 0) - done) / (done - done_then) * minutes)
            outlook = f" of {total:,}, about {left:,} min left" if total else ""
            tell(f"{description}: {done:,} {unit}{outlook}.")
            done_then, told_at = done, time.monotonic()

    return advance


@contextmanager
def progress_bar(
    description: str, total: int | None = None, unit: str = "rows"
) -> Iterator[Callable[[int], None]]:
    """Yield a function that adds work done. In a log, long work gets a line a minute."""
    if not sys.stderr.isatty():
        yield _logged(description, total, unit)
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
