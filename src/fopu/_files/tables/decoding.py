"""Text in any encoding, as blocks of UTF-8."""

import codecs
import re
import warnings
from collections.abc import Iterator

import numpy as np
import pyarrow as pa

from fopu._base.errors import FopuError, FopuWarning
from fopu._files.tables.locations import Location

BLOCK_BYTES = 1 << 20

_BYTE_ORDER_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32-le",
    codecs.BOM_UTF32_BE: "utf-32-be",
    codecs.BOM_UTF16_LE: "utf-16-le",
    codecs.BOM_UTF16_BE: "utf-16-be",
    codecs.BOM_UTF8: "utf-8",
}
_CONTINUATION = re.compile(rb"[\x80-\xbf]{1,3}")
_NOT_ASCII = re.compile(rb"[\x80-\xff]+")


def utf8_blocks(location: Location, encoding: str | None) -> Iterator[bytes]:
    """A guess waits for the first block that is not ASCII, as only that holds any evidence."""
    with location.open() as file:
        block = file.read(BLOCK_BYTES)
        encoding = _known(encoding) if encoding else _announced(block)
        decoder = None
        line = 1
        is_first = True
        while block:
            following = file.read(BLOCK_BYTES)
            if rest_of_character := _CONTINUATION.match(following):
                block += rest_of_character[0]
                following = following[rest_of_character.end() :] or file.read(BLOCK_BYTES)
            if encoding in (None, "utf-8") and _is_utf8(block):
                encoding = encoding or (None if block.isascii() else "utf-8")
            else:
                encoding = encoding or _guess(block + following, location.name)
                decoder = decoder or codecs.getincrementaldecoder(encoding)()
                try:
                    is_final = not following or encoding == "utf-8"
                    block = decoder.decode(block, is_final).encode()
                except UnicodeError as error:
                    sound = block[: getattr(error, "start", 0)].decode(encoding, "ignore")
                    line += sound.count("\n")
                    raise FopuError(
                        f"{location.name}, line {line} is not valid {encoding}. "
                        "Mend that line, or name the file's encoding with --encoding."
                    ) from error
            line += int(np.count_nonzero(np.frombuffer(block, np.uint8) == ord("\n")))
            yield block.removeprefix(codecs.BOM_UTF8) if is_first else block
            block, is_first = following, False


def _is_utf8(block: bytes) -> bool:
    """Arrow checks several times faster than Python decodes, and lets other threads run."""
    buffers = [None, pa.py_buffer(np.array([0, len(block)], np.int32)), pa.py_buffer(block)]
    try:
        pa.Array.from_buffers(pa.string(), 1, buffers).validate(full=True)
    except pa.ArrowInvalid:
        return False
    return True


def _known(encoding: str) -> str:
    try:
        "a".encode(encoding)
    except (LookupError, UnicodeError):
        raise FopuError(f"{encoding!r} is not an encoding. Try utf-8, utf-16 or cp1252.") from None
    return codecs.lookup(encoding).name


def _announced(opening: bytes) -> str | None:
    """By a byte-order mark, or by the zero bytes that UTF-16 puts beside each Latin letter."""
    for mark, encoding in _BYTE_ORDER_MARKS.items():
        if opening.startswith(mark):
            return encoding
    even, odd = opening[0:512:2], opening[1:512:2]
    if odd.count(0) > len(odd) / 4 + 4 * even.count(0):
        return "utf-16-le"
    if even.count(0) > len(even) / 4 + 4 * odd.count(0):
        return "utf-16-be"
    return None


def _guess(sample: bytes, name: str) -> str:
    as_utf8 = codecs.getincrementaldecoder("utf-8")("replace").decode(sample)
    broken = as_utf8.count("\ufffd") - sample.count("\ufffd".encode())
    sound = len(as_utf8) - len(as_utf8.encode("ascii", "ignore")) - broken
    # Mostly sound means UTF-8 with a damaged line, which is better named than guessed around.
    if sound >= broken:
        return "utf-8"
    encoding = _legacy_encoding(sample)
    if encoding is None:
        raise FopuError(f"{name} is not text in a known encoding. Name one with --encoding.")
    message = f"{name} is not UTF-8, so it is read as {encoding}. --encoding names another."
    warnings.warn(message, FopuWarning, stacklevel=2)
    return encoding


def _legacy_encoding(sample: bytes) -> str | None:
    # Lone accents among ASCII letters are too little for a detector, and are most often Western.
    runs = _NOT_ASCII.findall(sample)
    if sum(map(len, runs)) < 1.5 * len(runs) and "\ufffd" not in sample.decode("cp1252", "replace"):
        return "cp1252"

    from charset_normalizer import from_bytes

    telling_lines = [line for line in sample.split(b"\n") if not line.isascii()]
    best = from_bytes(b"\n".join(telling_lines[:-1] or telling_lines)).best()
    return best.encoding if best else None
