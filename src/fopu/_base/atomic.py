"""Files that appear whole or not at all."""

import os
import secrets
import shutil
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from fopu._base.errors import FopuError

STANDARD_STREAM = "-"


@contextmanager
def atomic_path(path: str | os.PathLike[str]) -> Iterator[Path]:
    """Yield a scratch file that replaces `path` once the block ends without an error.

    The scratch file has the same suffix. `-` is standard output. It, a pipe and a device cannot be
    replaced, so they get a copy of the finished file.
    """
    target = Path(path)
    if target.is_dir():
        raise FopuError(f"Cannot write {target}: it is a folder. Give a file name.")
    is_stream = str(target) == STANDARD_STREAM or (target.exists() and not target.is_file())
    with _copied_to(target) if is_stream else _renamed_to(target) as scratch:
        yield scratch


@contextmanager
def _renamed_to(target: Path) -> Iterator[Path]:
    final = target.resolve()  # Write through a symbolic link, as `open` would.
    scratch = final.with_name(f".fopu-{secrets.token_hex(6)}{final.suffix}")
    try:
        scratch.touch(exist_ok=False)
    except OSError as error:
        reason = error.strerror if final.parent.exists() else "its folder does not exist"
        raise FopuError(f"Cannot write {target}: {reason}.") from error
    try:
        yield scratch
        with scratch.open("rb+") as file:
            os.fsync(file.fileno())
        if final.exists():
            shutil.copymode(final, scratch)
        scratch.replace(final)
        _sync_folder(final.parent)
    finally:
        scratch.unlink(missing_ok=True)


@contextmanager
def _copied_to(target: Path) -> Iterator[Path]:
    with tempfile.TemporaryDirectory(prefix="fopu-") as folder:
        scratch = Path(folder, f"output{target.suffix}")
        scratch.touch()
        yield scratch
        with scratch.open("rb") as finished:
            if str(target) == STANDARD_STREAM:
                shutil.copyfileobj(finished, sys.stdout.buffer)
                sys.stdout.buffer.flush()
            else:
                with target.open("wb") as stream:
                    shutil.copyfileobj(finished, stream)


def _sync_folder(folder: Path) -> None:
    """Make the new name survive a power cut, on the systems that let a folder be opened."""
    with suppress(OSError):
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
