"""Files that appear whole or not at all."""

import os
import secrets
import shutil
import sys
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, nullcontext, suppress
from pathlib import Path

from fopu._base.errors import FopuError
from fopu._base.terminal import printable

STANDARD_STREAM = "-"


@contextmanager
def atomic_path(path: str | os.PathLike[str]) -> Iterator[Path]:
    """Yield a scratch file that replaces `path` once the block ends without an error.

    The scratch file has the same suffix. `-` is standard output. It, a pipe and a device cannot be
    replaced, so they get a copy of the finished file, in which a terminal sees no control codes.
    """
    target = Path(path)
    if target.is_dir():
        raise FopuError(f"Cannot write {target}: it is a folder. Give a file name.")
    is_stream = str(target) == STANDARD_STREAM or (target.exists() and not target.is_file())
    with _copied_to(target) if is_stream else _renamed_to(target) as scratch:
        yield scratch


@contextmanager
def scratch_folder(parent: Path | None = None) -> Iterator[Path]:
    """A private folder, by default among the temporary files, that is removed afterwards.

    Its owner holds a lock, which the system releases if the owner is killed. The next scratch
    folder in the same place then removes it.
    """
    from filelock import FileLock

    parent = parent or Path(tempfile.gettempdir())
    for other in parent.glob(".fopu-" + "[0-9a-f]" * 12):
        with suppress(OSError), FileLock(f"{other}.lock", blocking=False):
            _remove(other)
    folder = parent / f".fopu-{secrets.token_hex(6)}"
    try:
        Path(f"{folder}.lock").touch()  # FileLock would make a missing parent.
        with FileLock(f"{folder}.lock"):
            folder.mkdir(0o700)
            yield folder
    finally:
        _remove(folder)


def _remove(folder: Path) -> None:
    shutil.rmtree(folder, ignore_errors=True)
    with suppress(OSError):
        Path(f"{folder}.lock").unlink()


@contextmanager
def _renamed_to(target: Path) -> Iterator[Path]:
    final = target.resolve()  # Write through a symbolic link, as `open` would.
    with ExitStack() as stack:
        try:
            scratch = stack.enter_context(scratch_folder(final.parent)) / f"output{final.suffix}"
            scratch.touch()
        except OSError as error:
            reason = error.strerror if final.parent.exists() else "its folder does not exist"
            raise FopuError(f"Cannot write {target}: {reason}.") from error
        yield scratch
        _sync(scratch, os.O_RDWR)
        if final.exists():
            shutil.copymode(final, scratch)
        scratch.replace(final)
        with suppress(OSError):  # Some systems let no folder be opened.
            _sync(final.parent, os.O_RDONLY)


@contextmanager
def _copied_to(target: Path) -> Iterator[Path]:
    with scratch_folder() as folder:
        (scratch := folder / f"output{target.suffix}").touch()
        yield scratch
        is_output = str(target) == STANDARD_STREAM
        opened = nullcontext(sys.stdout.buffer) if is_output else target.open("wb")
        with opened as stream, scratch.open("rb") as file:
            if stream.isatty():
                lines = (line.decode(errors="backslashreplace") for line in file)
                stream.writelines(printable(line).encode() for line in lines)
            else:
                shutil.copyfileobj(file, stream)
            stream.flush()


def _sync(path: Path, flags: int) -> None:
    """Make a file's content, or a folder's names, survive a power cut."""
    descriptor = os.open(path, flags)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
