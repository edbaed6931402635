"""Where the bytes are: a file, a folder, a pattern, a URL or a pipe, compressed or not."""

import glob
import os
import re
import shutil
import sys
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import IO

from fopu._base.atomic import STANDARD_STREAM, scratch_folder
from fopu._base.errors import FopuError, require
from fopu._files.tables.compression import DAMAGE, format_suffix, unpacked

_TABLE_SUFFIXES = (".csv", ".tsv", ".tab", ".jsonl", ".ndjson", ".json", ".parquet", ".pq", ".xlsx")
_SLACK_DAY = re.compile(r"\d{4}-\d\d-\d\d\.json")
_URL = re.compile(r"[a-z][a-z0-9+.-]+(://|::)", re.IGNORECASE)
_WILDCARD = re.compile(r"[*?\[]")


@dataclass(frozen=True)
class Location:
    name: str  # For messages.
    address: str  # An absolute path, or a URL.
    is_copy: bool = False  # Of a pipe, in a folder that no other machine sees.

    @property
    def suffix(self) -> str:
        return format_suffix(self.name)

    @contextmanager
    def open(self) -> Iterator[IO[bytes]]:
        """The bytes, unpacked."""
        opener = require("fsspec", "cluster").open if _URL.match(self.address) else open
        try:
            with opener(self.address, "rb") as file, unpacked(file) as content:
                yield content
        except DAMAGE as error:
            raise FopuError(f"{self.name} is truncated or damaged: {error}.") from error
        except OSError as error:
            raise FopuError(f"Cannot read {self.name}: {error.strerror or error}.") from error


def locate(argument: str, cleanup: ExitStack) -> list[Location]:
    """The files that an argument stands for, in order. A pipe is copied, to be read twice."""
    if argument == STANDARD_STREAM:
        if sys.stdin is None or sys.stdin.isatty():
            raise FopuError("Nothing is piped to standard input. Pipe a table in, or name a file.")
        return [_copied(sys.stdin.buffer, "standard input", cleanup)]
    path = Path(argument)
    if path.is_file():
        names = [argument]
    elif path.is_dir():
        names = _tables_in(argument, map(str, filter(Path.is_file, path.rglob("*"))))
    elif path.exists():
        with path.open("rb") as pipe:
            return [_copied(pipe, argument, cleanup)]
    elif _URL.match(argument):
        return _remote(argument)
    elif _WILDCARD.search(argument):
        matches = glob.glob(argument, recursive=True)  # noqa: PTH207 (Path.glob needs a root)
        names = _in_order(argument, filter(os.path.isfile, matches))
    else:
        raise FopuError(f"Cannot read {argument}: there is no such file.")
    return [Location(name, str(Path(name).absolute())) for name in names]


def _copied(pipe: IO[bytes], name: str, cleanup: ExitStack) -> Location:
    scratch = cleanup.enter_context(scratch_folder()) / "input"
    with scratch.open("wb") as copy:
        shutil.copyfileobj(pipe, copy)
    return Location(name, str(scratch), is_copy=True)


def _remote(url: str) -> list[Location]:
    fsspec = require("fsspec", "cluster")
    shown = re.sub(r"(?<=://)[^/@]*@|\?[^/]*=.*", "", url)  # Neither password nor signature.
    try:
        system, path = fsspec.url_to_fs(url)
        if url.startswith(("http://", "https://")) or system.isfile(path):
            return [Location(shown, url)]
        if _WILDCARD.search(path):
            paths = _in_order(shown, filter(system.isfile, system.glob(path)))
        elif system.isdir(path):
            paths = _tables_in(path, system.find(path))
        else:
            raise FileNotFoundError("there is no such file")
    except FopuError:
        raise
    except (ImportError, ValueError, OSError) as error:
        raise FopuError(f"Cannot read {shown}: {error}") from error
    # Only the path is swapped, so that the host, the user and any chained URL stay as given.
    if path in url:
        return [
            Location(shown.replace(path, each, 1), url.replace(path, each, 1)) for each in paths
        ]
    return [Location(each, system.unstrip_protocol(each)) for each in paths]


def _tables_in(folder: str, paths: Iterable[str]) -> list[str]:
    """Leave out what Spark, Excel, Slack and file managers put beside the data."""

    def is_table(path: str) -> bool:
        parts = Path(os.path.relpath(path, folder or ".")).parts
        is_hidden = any(part.startswith((".", "_", "~$")) for part in parts)
        is_dump = path.endswith(".zst") and not format_suffix(path)
        return (is_dump or format_suffix(path) in _TABLE_SUFFIXES) and not is_hidden

    tables = _in_order(folder, filter(is_table, paths))
    days = [path for path in tables if _SLACK_DAY.fullmatch(Path(path).name)]
    if {Path(day).parent.parent / "users.json" for day in days} & set(map(Path, tables)):
        return sorted(days, key=lambda day: Path(day).name)  # day by day, across the channels
    return tables


def _in_order(argument: str, paths: Iterable[str]) -> list[str]:
    """By name, with part-2 before part-10: the order of the rows matters."""

    def numbers_by_value(path: str) -> str:
        return re.sub(r"\d+", lambda digits: digits[0].zfill(20), path)

    if found := sorted(paths, key=lambda path: (numbers_by_value(path), path)):
        return found
    raise FopuError(f"Found no table files in {argument}.")
