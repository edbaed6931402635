"""A verdict is a precedent for later copies of its post, and for nothing else.

A copy shows the same words, links and quotes, whatever its markup, letter case or disguises. One
changed word can turn a post's meaning round, so any other post is left to the model.
"""

import hashlib
from collections.abc import Iterable, Iterator
from itertools import islice, pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fopu._base.arrays import Keys, State
from fopu._base.jit import kernel
from fopu._text import Texts, Tokens, tokenize
from fopu._text.contacts import contacts_in
from fopu._text.markup import Visible, visible

MOST_PRECEDENTS = 50_000
FINGERPRINT_BYTES = 16

# Fewer words than this, such as "thanks", take their meaning from the thread.
_WORDS_THAT_STAND_ALONE = 6
_MIX, _HALF = np.uint64(0x9E3779B97F4A7C15), np.uint64(32)

_Cells = NDArray[np.uint32]


class Precedent(NamedTuple):
    post: str  # its id
    upheld: bool
    fingerprint: bytes


class Precedents:
    """An immutable set. Of several verdicts on one text, the newest decides."""

    def __init__(self, standing: Iterable[Precedent] = ()) -> None:
        self._by_post = {each.post: each for each in standing}  # oldest first
        self._by_text = {each.fingerprint: each for each in self}

    def amended(self, changes: Iterable[Precedent]) -> "Precedents":
        """A copy in which each of these replaces its post's earlier precedent.

        One with no fingerprint only removes the earlier one.
        """
        standing = self._by_post.copy()
        for each in changes:
            standing.pop(each.post, None)
            if each.fingerprint:
                standing[each.post] = each
        return Precedents(islice(standing.values(), max(len(standing) - MOST_PRECEDENTS, 0), None))

    def __iter__(self) -> Iterator[Precedent]:
        return iter(self._by_post.values())

    def __len__(self) -> int:
        return len(self._by_post)

    def matches(self, seen: Visible) -> Iterator[tuple[int, Precedent, bool]]:
        """Each copy's row, its precedent, and whether it means the same in any thread."""
        tokens = tokenize(seen.own)
        for row, fingerprint in enumerate(_fingerprints(seen, tokens)):
            if precedent := self._by_text.get(fingerprint):
                yield row, precedent, _stands_alone(seen, tokens, row)

    def state(self) -> State:
        return {
            "posts": np.frombuffer("\0".join(self._by_post).encode(), np.uint8),
            "upheld": np.array([each.upheld for each in self], np.bool_),
            "fingerprints": np.frombuffer(b"".join(each.fingerprint for each in self), np.uint8),
        }

    @classmethod
    def restore(cls, state: State) -> "Precedents":
        prints = map(bytes, state["fingerprints"].astype(np.uint8).reshape(-1, FINGERPRINT_BYTES))
        upheld = state["upheld"].astype(np.bool_).tolist()
        posts = state["posts"].tobytes().decode().split("\0") if upheld else []
        return cls(Precedent(*each) for each in zip(posts, upheld, prints, strict=True))


def fingerprints(texts: object) -> list[bytes]:
    """One hash of each whole text, the same for every model. A text with no words has none."""
    seen = visible(Texts.of(texts), "auto")
    return list(_fingerprints(seen, tokenize(seen.own)))


def digest(quote: int, pairs: _Cells) -> bytes:
    """Pairs of words chain into their text, so only this hash of them all is ever stored."""
    content = quote.to_bytes(4, "little") + pairs.astype("<u4", copy=False).tobytes()
    return hashlib.blake2b(content, digest_size=FINGERPRINT_BYTES).digest()


def _fingerprints(seen: Visible, tokens: Tokens) -> Iterator[bytes]:
    quotes = np.zeros(len(seen.own), np.uint32)
    if len(seen.quoting):
        quotes[seen.quoting] = seen.quotes.keys() >> _HALF | np.uint64(1)
    pairs, starts = _pairs(tokens.text_starts, tokens.hashes ^ tokens.accents)
    for quote, (start, stop) in zip(quotes.tolist(), pairwise(starts.tolist()), strict=True):
        yield digest(quote, pairs[start:stop]) if stop > start else b""


def _stands_alone(seen: Visible, tokens: Tokens, row: int) -> bool:
    first, stop = tokens.text_starts[row : row + 2]
    # A sign, or one character of a script without spaces, is about half a word.
    words = np.minimum(np.diff(tokens.starts[first : stop + 1]), 2).sum() / 2
    return bool(words >= _WORDS_THAT_STAND_ALONE or len(contacts_in(seen.own[row : row + 1]).keys))


@kernel
def _mixed(value: np.uint64) -> np.uint64:
    value = (value ^ value >> _HALF) * _MIX
    return (value ^ value >> _HALF) * _MIX


@kernel
def _pairs(text_starts: NDArray[np.int64], words: Keys) -> tuple[_Cells, NDArray[np.int64]]:
    """The distinct hashes of each text's pairs of words, rising, and where each text's start."""
    pairs = np.empty(len(words) + len(text_starts), np.uint32)
    starts = np.zeros(len(text_starts), np.int64)
    for text in range(len(starts) - 1):
        first, stop, at = text_starts[text], text_starts[text + 1], starts[text]
        before, count = np.uint64(0), stop - first + (stop > first)
        for place in range(count):
            word = words[first + place] if first + place < stop else np.uint64(0)
            pairs[at + place], before = _mixed(before * _MIX + word) >> _HALF, word
        distinct = np.unique(pairs[at : at + count])
        pairs[at : at + len(distinct)], starts[text + 1] = distinct, at + len(distinct)
    return pairs, starts
