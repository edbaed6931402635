"""What each character counts as: case, accents, compatibility forms and look-alikes are folded.

Model files depend on these rules: a change here needs a new edition.
"""

import re
import threading
import unicodedata
import zlib
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from fopu._base.jit import kernel

# The rules by which text becomes features. A model keeps the edition that it first learned with.
Edition = Literal[1, 2, 3]
LATEST: Edition = 3

# A folded character is its code point, with its kind and a bit for capitals above it.
LETTER, DIGIT, MARK, LEET, UNSPACED, SYMBOL, STOP, SEPARATOR, INVISIBLE = range(1, 10)
KIND_SHIFT = 24
CAPITAL = 1 << 23
CODE_POINT = (1 << 21) - 1
LONGEST_FOLD = 4
ACCENT = LONGEST_FOLD  # the column of a table that stands for the accents that folding took away
FIRST_REGIONAL = 0x1F1E6  # the regional indicators A to Z, pairs of which are drawn as flags
BLANK = ord(" ") | SEPARATOR << KIND_SHIFT
LOOKAHEAD = 6  # blanks after a folded text
_ASCII_STRIDE = 256  # bytes that one vectorised look can pass over

# Cyrillic, Greek and a few other letters that pass for Latin ones. They are folded everywhere:
# within their own script that only renames letters.
_LOOK_ALIKES = str.maketrans(
    "авекмнорстухѕіјԁԛԝһӏүαβγεηικνορτυχωıɑɡɩօսոհ",
    "abekmhopctyxsijdqwhlyabyenikvoptuxwiagiounh",
)
# Persian keyboards and Arabic ones give different code points for the same two letters.
_SAME_LETTERS = str.maketrans("\u06cc\u06a9", "\u064a\u0643") | {
    FIRST_REGIONAL + place: ord("a") + place for place in range(26)
}
# What folding drops although it tells words apart: accents, the Arabic hamza, and letters that fold
# to another letter of their own alphabet, such as the Turkish dotless i.
_ACCENTS = re.compile("[\u0300-\u034e\u0653-\u0655ßıɑɩүһ]")  # noqa: RUF001
_DECORATED_LATIN = re.compile(
    r"(?:LATIN (?:SMALL LETTER|LETTER SMALL CAPITAL)|NEGATIVE \w+ LATIN CAPITAL LETTER) "
    r"([A-Z])(?: WITH .*)?"
)
_UNSPACED_SCRIPTS = ("CJK", "HIRAGANA", "KATAKANA", "THAI", "LAO", "KHMER", "MYANMAR", "TIBETAN")
_STOPS = ".?\n\r\u2028\u2029。।॥؟۔።"  # noqa: RUF001
# Accents, Hebrew and Arabic vowel points, the Arabic stretcher, and blank letters.
_DROPPED = re.compile(
    "[\u0300-\u036f\u0483-\u0489\u0591-\u05bd\u05bf-\u05c7\u0640\u064b-\u065f\u115f\u1160"
    "\u180b-\u180f\u1ab0-\u1aff\u1dc0-\u1dff\u20d0-\u20ff\u2800\ufe00-\ufe2f\U000e0100-\U000e01ef]"
)

# Filled as characters turn up, since folding all of Unicode would take seconds. 0 ends an entry.
_TABLES = {edition: np.zeros((0x110000, ACCENT + 1), np.uint32) for edition in (1, 2)}
_TABLES[3] = _TABLES[2]
_filling = threading.Lock()


def table_for(utf8: NDArray[np.uint8], edition: Edition) -> NDArray[np.uint32]:
    """The edition's table, with every character of this text in it."""
    if len(unseen := _unseen_characters(utf8, _TABLES[edition])):
        _fill(unseen, edition)
    return _TABLES[edition]


def _fill(code_points: NDArray[np.int64], edition: Edition) -> None:
    """Add these characters to the edition's table."""
    table = _TABLES[edition]
    with _filling:
        for code_point in set(code_points.tolist()):
            character = chr(code_point)
            if edition > 1:
                character = unicodedata.normalize("NFKD", character).translate(_SAME_LETTERS)
                table[code_point, ACCENT] = _accent(character)
            entries = entries_of(character)
            # Back to front: other threads take a first entry to mean that the rest is there.
            for place in reversed(range(len(entries))):
                table[code_point, place] = entries[place]


def entries_of(character: str) -> list[int]:
    plain = unicodedata.normalize("NFKD", character)
    capital = CAPITAL if plain.isupper() else 0
    parts = [_undisguised(part) for part in unicodedata.normalize("NFKD", plain.casefold())]
    kinds = [(part, _kind(part)) for part in parts]
    entries = [
        ord(part) | capital | kind << KIND_SHIFT for part, kind in kinds if kind != INVISIBLE
    ]
    return entries[:LONGEST_FOLD] or [INVISIBLE << KIND_SHIFT]


def _accent(decomposed: str) -> int:
    """A sum, so that a letter gives the same whether its accents are composed with it or not."""
    return sum(
        zlib.crc32(part.encode()) >> 8
        for part in decomposed.lower()
        if _ACCENTS.match(part) or " WITH " in unicodedata.name(part, "")
    )


def _undisguised(character: str) -> str:
    if decorated := _DECORATED_LATIN.fullmatch(unicodedata.name(character, "")):
        return decorated[1].lower()
    return character.translate(_LOOK_ALIKES)


def _kind(character: str) -> int:
    category = unicodedata.category(character)
    if character in _STOPS:
        return STOP
    if character in "@$!":
        return LEET
    if category == "Cf" or _DROPPED.match(character):
        return INVISIBLE
    if category[0] == "L":
        return UNSPACED if unicodedata.name(character, "").startswith(_UNSPACED_SCRIPTS) else LETTER
    # Unassigned characters are mostly emoji newer than this Python's tables.
    if category in ("So", "Cn") or character == "*":
        return SYMBOL
    return {"N": DIGIT, "M": MARK}.get(category[0], SEPARATOR)


@kernel
def _decode(utf8: NDArray[np.uint8], at: int) -> tuple[int, int]:
    """The multi-byte character at `at`, and its length in bytes."""
    lead = np.int64(utf8[at])
    length = 2 if lead < 0xE0 else 3 if lead < 0xF0 else 4
    code_point = lead & (0x7F >> length)
    for byte in utf8[at + 1 : at + length]:
        code_point = code_point << 6 | byte & 0x3F
    return min(int(code_point), 0x10FFFF), length


@kernel
def _unseen_characters(utf8: NDArray[np.uint8], table: NDArray[np.uint32]) -> NDArray[np.int64]:
    unseen, count = np.empty(len(utf8), np.int64), 0
    for start in range(0, len(utf8), _ASCII_STRIDE):
        stop, bits = min(start + _ASCII_STRIDE, len(utf8)), np.uint8(0)
        for at in range(np.uint64(start), np.uint64(stop)):
            bits |= utf8[at]
        for at in range(start, stop if bits >= 0x80 else start):
            if utf8[at] >= 0xC0:
                unseen[count], _ = _decode(utf8, at)
                count += table[unseen[count], 0] == 0
    return unseen[:count]


@kernel
def _is_regional(utf8: NDArray[np.uint8], at: int) -> bool:
    if not 0 <= at < len(utf8) or utf8[at] != 0xF0:
        return False
    return 0 <= _decode(utf8, at)[0] - FIRST_REGIONAL < 26


@kernel
def fold(
    utf8: NDArray[np.uint8],
    table: NDArray[np.uint32],
    edition: int,
    folded: NDArray[np.uint32],
    places: NDArray[np.int32],
    accents: NDArray[np.int64],
) -> int:
    """Write one text's folded characters and their places in it, then some blanks.

    `accents` gets a row (which folded character, which accent) for each, then one past the end.
    """
    at = count = place = accented = 0
    while at < len(utf8):
        if utf8[np.uint64(at)] < 0xC0:
            folded[np.uint64(count)] = table[utf8[np.uint64(at)] & 0x7F, 0]
            places[np.uint64(count)] = place
            at += 1
            count += 1
        else:
            code_point, length = _decode(utf8, at)
            # A flag is read as letters, but not as part of the word that it touches.
            regional = edition > 1 and 0 <= code_point - FIRST_REGIONAL < 26
            follows = regional and _is_regional(utf8, at - length)
            at += length
            precedes = regional and _is_regional(utf8, at)
            if precedes and not follows:
                folded[count], places[count] = BLANK, place
                count += 1
            for part in range(LONGEST_FOLD):
                entry = table[code_point, part]
                if entry == 0 or entry >> KIND_SHIFT == INVISIBLE:
                    break
                folded[count], places[count] = entry, place
                count += 1
            if follows and not precedes:
                folded[count], places[count] = BLANK, place
                count += 1
            # The dot of a Turkish capital I is no accent: its small letter is the plain i.
            dotted = code_point == 0x130 or (
                code_point == 0x307 and count > 0 and folded[count - 1] & CODE_POINT == ord("i")
            )
            if table[code_point, ACCENT] and not dotted:
                accents[accented, 0], accents[accented, 1] = count - 1, table[code_point, ACCENT]
                accented += 1
        place += 1
    accents[accented, 0] = count
    folded[count : count + LOOKAHEAD] = BLANK
    return count


_fill(np.arange(128), 1)
_fill(np.arange(128), 2)
