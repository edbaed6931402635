"""Tell a real quote from abuse that is dressed as one, by whether anyone wrote it before."""

from bisect import bisect_left
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np

from fopu._text import Texts, Tokens, tokenize
from fopu._text.markup import Markup, visible
from fopu._text.tokens import OPENS_SENTENCE

BYTES_REMEMBERED = 16 << 20
_MOST_MISSES = 20  # each costs a search of all that is remembered
_STRETCH, _WORD_BYTES = 2000, 4


class Written:
    """The own words of recent posts. They are read only once a quote is looked up in them."""

    def __init__(self, markup: Markup) -> None:
        self._markup, self._bytes = markup, 0
        self._stretches: deque[_Stretch] = deque()

    def add(self, texts: Texts, numbers: Sequence[int]) -> None:
        """The posts' `numbers` rise, within a call and from one to the next."""
        held = self._stretches
        while held and self._bytes - held[0].size > BYTES_REMEMBERED:
            self._bytes -= held.popleft().size
        for start in range(0, len(texts), _STRETCH):
            rows = slice(start, start + _STRETCH)
            held.append(_Stretch(texts[rows], numbers[rows], self._markup))
        self._bytes += len(texts.utf8)

    def unwritten(self, quote: str, before: float) -> str:
        """The sentences of `quote` that stand in no recent post with a number below `before`."""
        tokens, missing = tokenize(Texts.of(quote)), list[str]()
        words, firsts = _packed(tokens), np.flatnonzero(tokens.traits & OPENS_SENTENCE).tolist()
        for first, stop in pairwise([*firsts, len(tokens.hashes)]):
            sentence = words[first * _WORD_BYTES : stop * _WORD_BYTES]
            if len(missing) >= _MOST_MISSES or not self._holds(sentence, before):
                missing.append(quote[tokens.spans[first, 0] : tokens.spans[stop - 1, 1]])
        return "\n".join(missing)

    def _holds(self, sentence: bytes, before: float) -> bool:
        searched = 0
        for stretch in reversed(self._stretches):
            if stretch.numbers[0] < before and searched <= BYTES_REMEMBERED:
                if stretch.holds(sentence, before):
                    return True
                searched += stretch.size
        return False


@dataclass
class _Stretch:
    texts: Texts
    numbers: Sequence[int]
    markup: Markup

    @property
    def size(self) -> int:
        return len(self.texts.utf8)

    def holds(self, sentence: bytes, before: float) -> bool:
        words, starts = self._words
        end = starts[bisect_left(self.numbers, before)] * _WORD_BYTES
        return words.find(sentence, 0, end) >= 0

    @cached_property
    def _words(self) -> tuple[bytes, list[int]]:
        tokens = tokenize(visible(self.texts, self.markup).own)
        return _packed(tokens), tokens.text_starts.tolist()


def _packed(tokens: Tokens) -> bytes:
    return tokens.hashes.astype(np.uint32).tobytes()
