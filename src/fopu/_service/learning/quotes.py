"""Tell a real quote from abuse that is dressed as one, by whether anyone wrote it before."""

from itertools import compress

import numpy as np
import sqlalchemy as sa
from numpy.typing import NDArray

from fopu._base.arrays import Bools, Keys
from fopu._base.jit import kernel
from fopu._service.storage.database import Database
from fopu._service.storage.schema import posts
from fopu._text import Texts, tokenize
from fopu._text.markup import visible

POSTS_REMEMBERED = 100_000  # at least; at most twice as many
_PHRASE = 3  # words
_BITS = 28  # with two bits for a phrase, about 1 in 100 new ones is taken for known when it is full
_READ_AT_ONCE = 5_000
_MIX = np.uint64(0x9E3779B97F4A7C15)


class Written:
    """A Bloom filter of the phrases in posts' own words. It is filled only when it is asked."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._bits = np.zeros(0, np.uint8)
        self._first = self._last = 0

    def unmatched(self, quote: str, post: int) -> str:
        """The words of `quote` that stand in no phrase of a post before `post`."""
        self._read_until(post - 1)
        tokens = tokenize(Texts.of(quote))
        unknown = ~_covered(self._bits, tokens.hashes)
        return " ".join(quote[start:end] for start, end in compress(tokens.spans.tolist(), unknown))

    def _read_until(self, last: int) -> None:
        if not len(self._bits) or last < self._last or last - self._first > 2 * POSTS_REMEMBERED:
            self._bits = np.zeros(2**_BITS // 8, np.uint8)
            self._first = self._last = max(last - POSTS_REMEMBERED, 0)
        while self._last < last:
            stop = min(self._last + _READ_AT_ONCE, last)
            listing = sa.select(posts.c.text).where(posts.c.key.between(self._last + 1, stop))
            with self._database.read() as connection:
                texts = [text.decode() for text in connection.scalars(listing) if text]
            tokens = tokenize(visible(Texts.of(texts), "auto").own)
            _add(self._bits, tokens.text_starts, tokens.hashes)
            self._last = stop


@kernel
def _places(words: Keys) -> tuple[np.uint64, np.uint64]:
    key = np.uint64(len(words))
    for word in words:
        key = (key ^ key >> np.uint64(32) ^ word) * _MIX
    return key >> np.uint64(64 - _BITS), (key ^ key >> np.uint64(29)) * _MIX >> np.uint64(
        64 - _BITS
    )


@kernel
def _add(bits: NDArray[np.uint8], text_starts: NDArray[np.int64], words: Keys) -> None:
    for text in range(len(text_starts) - 1):
        for first in range(text_starts[text], text_starts[text + 1]):
            for stop in range(first + 1, min(first + _PHRASE, text_starts[text + 1]) + 1):
                for place in _places(words[first:stop]):
                    bits[place >> np.uint64(3)] |= np.uint8(1 << np.int64(place & np.uint64(7)))


@kernel
def _covered(bits: NDArray[np.uint8], words: Keys) -> Bools:
    covered, length = np.zeros(len(words), np.bool_), min(_PHRASE, len(words))
    for first in range(len(words) - length + 1):
        known = True
        for place in _places(words[first : first + length]):
            known &= (bits[place >> np.uint64(3)] >> np.int64(place & np.uint64(7))) & 1 == 1
        if known:
            covered[first : first + length] = True
    return covered
