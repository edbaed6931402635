"""The `fopu` command. Each command imports what is slow inside its function, so help is quick."""

import atexit
import gc
import os
import sys
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Annotated

import typer

from fopu._base.errors import FopuError, FopuWarning
from fopu._cli import (
    audit,
    connect,
    explain,
    export,
    inspect,
    rebuild,
    reproduce,
    review,
    score,
    serve,
    teach,
    train,
)
from fopu._cli.demo.command import demo
from fopu._cli.printing import tell
from fopu._cli.signals import SIGNALLED, exit_on_signals

BAD_INPUT = 2

app = typer.Typer(
    name="fopu",
    help="Learn a fair classifier from posts and reports, with no true labels. "
    "New here? Try: fopu demo",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
app.command()(demo)
app.command(cls=train.Command)(train.train)
app.command()(score.score)
app.command()(teach.teach)
app.command()(inspect.inspect)
app.command()(explain.explain)
app.command()(export.export)
app.command()(audit.audit)
app.command()(review.review)
app.command()(serve.serve)
app.add_typer(connect.app)
app.command()(rebuild.rebuild)
app.command()(reproduce.reproduce)


def _show_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(f"fopu {version('fopu')}")
        raise typer.Exit


@app.callback()
def _options(
    context: typer.Context,
    version: Annotated[
        bool,
        typer.Option("--version", help="Show the version.", callback=_show_version, is_eager=True),
    ] = False,
) -> None:
    # Our own threads fill the cores, and idle BLAS threads spin. NumPy reads this as it loads.
    if context.invoked_subcommand not in ("serve", "reproduce") and "numpy" not in sys.modules:
        os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")


def main(arguments: Sequence[str] | None = None) -> int:
    """Run a command. The exit status is 0 when done, 1 if a check failed and 2 for bad input."""
    owns_process = arguments is None
    if owns_process:
        # Imports make many objects and no garbage. Looking for it, then and as the process
        # ends, would take much of a short command's time.
        gc.set_threshold(50_000)
        atexit.register(gc.freeze)
    try:
        with _plain_warnings(), exit_on_signals():
            try:
                app(arguments, prog_name="fopu", obj=owns_process)
            finally:
                sys.stdout.flush()
    except SystemExit as stop:
        status = int(stop.code or 0)
        if status > SIGNALLED and owns_process:
            os._exit(status)  # All is cleaned up, and a thread may be minutes from done.
        return status
    except BrokenPipeError:
        _discard_output()
        return 1
    except FopuError as error:
        tell(f"Error: {error}")
    except OSError as error:
        place = f": {error.filename}" if error.filename else ""
        tell(f"Error: {error.strerror or error}{place}")
        _discard_output()
    except MemoryError:
        tell("Error: Out of memory.")
    return BAD_INPUT


@contextmanager
def _plain_warnings() -> Iterator[None]:
    """Show each of our warnings once, as a sentence rather than as a place in the source."""
    show_others = warnings.showwarning
    shown: set[str] = set()

    def show(message: Warning | str, category: type[Warning], *place: object) -> None:
        if not issubclass(category, FopuWarning):
            show_others(message, category, *place)  # type: ignore[arg-type]
        elif str(message) not in shown:
            shown.add(str(message))
            tell(f"Warning: {message}")

    with warnings.catch_warnings():
        warnings.simplefilter("always", FopuWarning)
        warnings.showwarning = show  # type: ignore[assignment]
        yield


def _discard_output() -> None:
    """Python flushes once more as it exits, and would complain of a closed pipe or a full disk."""
    if (stdout := sys.__stdout__) is not None and stdout is sys.stdout:
        os.dup2(os.open(os.devnull, os.O_WRONLY), stdout.fileno())
