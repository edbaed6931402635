"""What commands write to the terminal. Users' text stays text: no markup, no control codes."""

import sys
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


@contextmanager
def progress_bar(
    description: str, total: int | None = None, unit: str = "rows"
) -> Iterator[Callable[[int], None]]:
    """Yield a function that adds work done. Nothing shows unless standard error is a terminal."""
    if not sys.stderr.isatty():
        yield lambda rows: None
        return

    from rich import progress
    from rich.console import Console

    with progress.Progress(
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.TextColumn(f"{{task.completed:,.0f}} {unit}"),
        progress.TimeRemainingColumn() if total else progress.TimeElapsedColumn(),
        console=Console(stderr=True),
        transient=True,
        redirect_stdout=False,
    ) as bar:
        task = bar.add_task(printable(description), total=total)
        yield lambda rows: bar.advance(task, rows)
