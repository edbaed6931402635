"""A text file in any encoding as UTF-8, in lines of bounded length."""

import codecs
import json
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from io import BufferedReader, TextIOWrapper
from itertools import filterfalse, islice
from typing import IO

import pyarrow as pa

from fopu._base.errors import FopuError, warn
from fopu._files.tables.base import MAX_ROW_BYTES, too_long
from fopu._files.tables.locations import Location

BLOCK_BYTES = 1 << 20

_LINE_END = re.compile(rb"\r\n?|\n")
_PASSAGE = re.compile(rb"(?s)[^\r\n]{1,500}[\x80-\xff]*.?")  # It ends between two characters.
_SAMPLE_PASSAGES = 200
_SAMPLE_FROM_MIB = 64
# The detector's names are the web's, which mean more characters than Python's do.
_SUPERSETS = {"GBK": "gb18030", "Shift_JIS": "cp932", "EUC-KR": "cp949", "Big5": "cp950"}


class _LineTooLongError(Exception):
    pass


@dataclass(frozen=True)
class TextFile(Location):
    encoding: str = "utf-8"

    @contextmanager
    def open(self) -> Iterator[BufferedReader]:
        """Whoever parses the bytes also checks them, and a `UnicodeError` gets its line here."""
        try:
            with super().open() as file:
                stream = pa.PythonFile(file, "r")
                text = BufferedReader(pa.transcoding_input_stream(stream, self.encoding, "utf-8"))
                if text.peek().startswith(codecs.BOM_UTF8):
                    text.read(len(codecs.BOM_UTF8))
                with text:
                    yield text
        except _LineTooLongError:
            raise too_long(self._first_bad_line()) from None
        except UnicodeError as error:
            raise FopuError(
                f"{self._first_bad_line()} is not valid {self.encoding}. "
                "Mend that line, or name the file's encoding with --encoding."
            ) from error

    def _first_bad_line(self) -> str:
        """Read again, line by line, so that sound files do not pay for the count."""
        number = 1
        try:
            with super().open() as file, TextIOWrapper(file, self.encoding) as text:
                while 0 < len(text.readline(MAX_ROW_BYTES + 1).encode()) <= MAX_ROW_BYTES:
                    number += 1
        except UnicodeDecodeError as error:
            number += error.object[: error.start].count(b"\n")
        except UnicodeError:  # UTF-16 without its byte-order mark, which has no one place.
            pass
        return f"{self.name}, line {number}"


def as_text(location: Location, encoding: str | None) -> TextFile:
    codec = _codec(encoding or _detect(location))
    if not encoding and not codec.startswith("utf"):
        warn(
            f"{location.name} is not UTF-8, so it is read as {codec}, which is a guess. "
            "If its letters come out wrong, name the right one with --encoding. "
            "If it should be UTF-8, --encoding utf-8 finds a damaged line."
        )
    return TextFile(**vars(location), encoding=codec)


def read_line(text: BufferedReader) -> bytes:
    """Unlike `readline`, this also stops at the lone carriage return that old Macs write."""
    line = bytearray()
    end = None
    while not end and (ahead := text.peek()):
        end = _LINE_END.search(ahead)
        line += text.read(end.end() if end else len(ahead))
        if len(line) > MAX_ROW_BYTES:
            raise _LineTooLongError
    if line.endswith(b"\r") and text.peek().startswith(b"\n"):
        line += text.read(1)
    return bytes(line)


def read_block(text: BufferedReader, size: int | None = None) -> bytes:
    """About `size` bytes, in whole lines."""
    return text.read(size or BLOCK_BYTES) + read_line(text)


def _detect(location: Location) -> str:
    from chardetng_py import detect

    with location.open() as file:
        # JSON's rule goes by the byte-order mark or the first zeros, and so suits any text.
        if (wide := json.detect_encoding(file.read(4))) != "utf-8":
            return wide
        file.seek(0)
        found = detect(b"".join(islice(_sample(file), _SAMPLE_PASSAGES)), allow_utf8=True)
    return _SUPERSETS.get(found, found)


def _sample(file: IO[bytes]) -> Iterator[bytes]:
    """Passages of plain ASCII say nothing about the encoding, and would drown those that do."""
    for _ in range(_SAMPLE_FROM_MIB):
        if not (block := file.read(1 << 20)).isascii():
            yield from filterfalse(bytes.isascii, _PASSAGE.findall(block))


def _codec(encoding: str) -> str:
    try:
        "a".encode(encoding)
    except (LookupError, UnicodeError):
        raise FopuError(f"{encoding!r} is not an encoding. Try utf-8, utf-16 or cp1252.") from None
    return codecs.lookup(encoding).name.removesuffix("-sig")
