"""Compressed files: written as their names ask, and read as their first bytes show."""

import bz2
import gzip
import lzma
import re
import sys
import zlib
from collections.abc import Callable
from functools import partial
from pathlib import PurePosixPath
from typing import IO, Any

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

DAMAGE = EOFError, zlib.error, lzma.LZMAError, gzip.BadGzipFile, zstd.ZstdError
COMPRESSORS: dict[str, Callable[[IO[bytes]], Any]] = {
    ".gz": partial(gzip.GzipFile, "", "wb", 6, mtime=0),
    ".bz2": partial(bz2.open, mode="wb"),
    ".xz": partial(lzma.open, mode="wb"),
    ".zst": partial(zstd.open, mode="wb"),
}
_LONG_WINDOW = {zstd.DecompressionParameter.window_log_max.value: 31}  # Reddit's dumps need 2 GiB
_DECOMPRESSORS: dict[bytes, Callable[[IO[bytes]], Any]] = {
    rb"\x1f\x8b": gzip.open,
    rb"BZh[1-9]1AY&SY": bz2.open,
    rb"\xfd7zXZ\x00": lzma.open,
    rb"\x28\xb5\x2f\xfd|[\x50-\x5f]\x2a\x4d\x18": partial(zstd.open, options=_LONG_WINDOW),
}


def unpacked(file: IO[bytes]) -> IO[bytes]:
    opening = file.read(16)
    file.seek(0)
    fitting = (unpack(file) for mark, unpack in _DECOMPRESSORS.items() if re.match(mark, opening))
    return next(fitting, file)


def format_suffix(name: str) -> str:
    """`.csv` for `Posts.CSV.gz`."""
    path = PurePosixPath(name.lower())
    return path.with_suffix("").suffix if path.suffix in COMPRESSORS else path.suffix
