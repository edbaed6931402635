"""Hashed words, word pairs and character n-grams.

Model files depend on these features: a change here needs a new format version.
"""

from dataclasses import asdict, dataclass

import numpy as np
from numpy.typing import NDArray

from fopu._arrays import SparseRows, State, Vectors
from fopu._errors import FopuError
from fopu._jit import kernel
from fopu._text import Tokens
from fopu._text.tokens import SHOUTED

KN = np.array([1.0, 1.0, 1.0, 1.0, 0.0, 0.0, 0.4, 50, 0.2])
_MIX = np.uint64(0x9E3779B97F4A7C15)
_JOIN = np.uint64(0xD6E8FEB86659FD93)
_EDGE, _TERM, _SHOUT, _LENGTH, _LOUDNESS = (np.uint64(key) for key in range(1, 6))


@dataclass(frozen=True)
class Hashed:
    """Words, pairs of words and, with `characters`, the 3- to 5-grams inside words."""

    characters: bool = True
    bits: int = 20

    def __post_init__(self) -> None:
        if not isinstance(self.bits, int) or not 10 <= self.bits <= 24:
            raise FopuError(f"bits must be from 10 to 24, not {self.bits!r}.")

    @property
    def name(self) -> str:
        return "hashed" if self.characters else "words"

    @property
    def width(self) -> int:
        return 1 << self.bits

    def rows(self, tokens: Tokens, hidden: NDArray[np.int32], blind=False) -> SparseRows:
        arrays = _rows(tokens.text_starts, tokens.starts, tokens.characters, tokens.hashes, tokens.traits, hidden, self.characters, self.bits, KN)
        return SparseRows(*arrays, self.width)

    def state(self) -> State:
        return {"kind": "hashed", **asdict(self)}


@kernel
def _rows(text_starts, starts, characters, hashes, traits, hidden, grams, bits, kn):
    columns = np.empty(7 * len(hashes) + 3 * len(characters) + 4 * len(text_starts), np.int32)
    values = np.empty(len(columns), np.float32)
    rows = np.zeros(len(text_starts), np.int64)
    seen = np.zeros(1 << bits, np.uint8)
    shift = np.uint64(64 - bits)
    n = 0

    def put(key, value, n):
        if value == 0:
            return n
        column = key * _MIX >> shift
        columns[n] = column
        values[n] = value
        n += 1 - seen[column]
        seen[column] = 1
        return n

    for text in range(len(text_starts) - 1):
        previous = before = _EDGE
        gp = gb = _EDGE
        skip = loud = 0
        for token in range(text_starts[text], text_starts[text + 1]):
            if skip:
                skip -= 1
                continue
            word = hashes[token]
            term = hidden[token] > 0
            generic = _TERM if term else word
            skip = max(hidden[token] - 1, 0)
            n = put(word, kn[0] if term else 1.0, n)
            n = put(previous * _JOIN + word, kn[2] if term or gp == _TERM else 1.0, n)
            n = put(before * _JOIN * _JOIN + word, kn[3] if term or gb == _TERM else 1.0, n)
            if term:
                n = put(_TERM, kn[4], n)
            if term or gp == _TERM:
                n = put(gp * _JOIN + generic, kn[5], n)
            if traits[token] & SHOUTED:
                loud += not term
                n = put(word * _JOIN + _SHOUT, kn[0] if term else 1.0, n)
            before, previous = previous, word
            gb, gp = gp, generic
            v = kn[1] if term else 1.0
            if grams:
                one, two, three, four = np.uint64(32), np.uint64(0), np.uint64(0), np.uint64(0)
                for at in range(starts[token], starts[token + 1] + 1):
                    c = np.uint64(characters[at] if at < starts[token + 1] else 32)
                    five, four, three, two, one = four * _JOIN + c, three * _JOIN + c, two * _JOIN + c, one * _JOIN + c, c
                    k = at - starts[token]
                    if k >= 1:
                        n = put(three, v, n)
                    if k >= 2:
                        n = put(four, v, n)
                    if k >= 3:
                        n = put(five, v, n)
        z = ((n - rows[text] + kn[7]) / 300) ** -kn[6] / np.sqrt(300)
        for entry in range(rows[text], n):
            seen[columns[entry]] = 0
            values[entry] *= z
        length = text_starts[text + 1] - text_starts[text] + 1
        for key in (_LENGTH * _JOIN + np.uint64(np.log2(length) * 1.5), _LOUDNESS * _JOIN + np.uint64(np.sqrt(loud / length) * 5)):
            columns[n], values[n] = key * _MIX >> shift, kn[8]
            n += 1
        rows[text + 1] = n
    return rows, columns[:n], values[:n]
