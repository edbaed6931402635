"""What each character counts as: case, accents, compatibility forms and look-alikes are folded.

Model files depend on these rules: a change here needs a new format version.
"""

import re
import threading
import unicodedata

import numpy as np
from numpy.typing import NDArray

# A folded character is its code point, with its kind and a bit for capitals above it.
LETTER, DIGIT, MARK, LEET, UNSPACED, SYMBOL, STOP, SEPARATOR, INVISIBLE = range(1, 10)
KIND_SHIFT = 24
CAPITAL = 1 << 23
CODE_POINT = (1 << 21) - 1
LONGEST_FOLD = 4

# Cyrillic, Greek and a few other letters that pass for Latin ones. They are folded everywhere:
# within their own script that only renames letters.
_LOOK_ALIKES = str.maketrans(
    "авекмнорстухѕіјԁԛԝһӏүαβγεηικνορτυχωıɑɡɩօսոհ",
    "abekmhopctyxsijdqwhlyabyenikvoptuxwiagiounh",
)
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
TABLE = np.zeros((0x110000, LONGEST_FOLD), np.uint32)
_filling = threading.Lock()


def fill(code_points: NDArray[np.int64]) -> None:
    """Add these characters to `TABLE`."""
    with _filling:
        for code_point in set(code_points.tolist()):
            entries = _fold(chr(code_point))
            # Back to front: other threads take a first entry to mean that the rest is there.
            for place in reversed(range(len(entries))):
                TABLE[code_point, place] = entries[place]


def _fold(character: str) -> list[int]:
    plain = unicodedata.normalize("NFKD", character)
    capital = CAPITAL if plain.isupper() else 0
    parts = [_undisguised(part) for part in unicodedata.normalize("NFKD", plain.casefold())]
    kinds = [(part, _kind(part)) for part in parts]
    entries = [
        ord(part) | capital | kind << KIND_SHIFT for part, kind in kinds if kind != INVISIBLE
    ]
    return entries[:LONGEST_FOLD] or [INVISIBLE << KIND_SHIFT]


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


fill(np.arange(128))
