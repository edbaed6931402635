"""A verdict is a precedent for later copies and near-copies of its post.

A text is known by the hashes of its pairs of neighbouring words. Two texts are near-copies if they
share most of their pairs. Candidates are found by MinHash bands, and then compared in full.
"""

from collections.abc import Iterable, Iterator
from itertools import islice, pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fopu._base.arrays import Keys, State
from fopu._base.jit import kernel
from fopu._text import Texts, Tokens, tokenize
from fopu._text.markup import visible
from fopu._text.markup.reading import Visible

MOST_PRECEDENTS = 50_000

_LEAST_LIKENESS = 0.7  # Dice's coefficient
_BANDS = 16  # of two hashes each; they find 99.6% of the pairs that are just alike enough
_MOST_IN_A_BAND = 32  # the newest that are compared
# A fingerprint is a hash of the post's quote, its bands, and its pairs in rising order.
_QUOTE, _PAIRS = 0, 1 + _BANDS
_MIX = np.uint64(0x9E3779B97F4A7C15)
_GONE = -1
_HALF = np.uint64(32)

_Cells = NDArray[np.uint32]


class Precedent(NamedTuple):
    post: str  # its id
    upheld: bool
    fingerprint: bytes


class Match(NamedTuple):
    row: int
    precedent: Precedent
    whole: bool  # it is the precedent's text, with words added in one place at most
    added: str  # the words that were added to the precedent's text


class Precedents:
    """An immutable set. Of several that match a text, the most alike decides, then the newest."""

    def __init__(self) -> None:
        self._all: list[Precedent] = []  # with those that were replaced since, to keep the numbers
        self._numbers: dict[str, int] = {}  # of those that stand, by post, oldest first
        self._cells: _Cells = np.zeros(0, np.uint32)
        self._starts: NDArray[np.int64] = np.zeros(1, np.int64)
        self._verdicts: NDArray[np.int8] = np.zeros(0, np.int8)  # 1, 0 or _GONE
        self._index: Keys = np.zeros(0, np.uint64)

    def amended(self, changes: Iterable[Precedent]) -> "Precedents":
        """A copy in which each of these replaces its post's earlier precedent.

        One with no fingerprint only removes the earlier one.
        """
        new = Precedents()
        new._all, new._numbers, gone = self._all.copy(), self._numbers.copy(), []
        for each in changes:
            if each.post in new._numbers:
                gone.append(new._numbers.pop(each.post))
            if each.fingerprint:
                new._numbers[each.post] = len(new._all)
                new._all.append(each)
        oldest = list(islice(new._numbers, max(len(new._numbers) - MOST_PRECEDENTS, 0)))
        gone += map(new._numbers.pop, oldest)
        if len(new._all) > 2 * len(new):
            return Precedents().amended(new)

        added = new._all[len(self._all) :]
        cells = np.frombuffer(b"".join([each.fingerprint for each in added]), "<u4").copy()
        starts = np.cumsum([0, *(len(each.fingerprint) // 4 for each in added)])
        bands = np.sort(_band_index(cells, starts)) + np.uint64(len(self._all))
        new._index = np.insert(self._index, np.searchsorted(self._index, bands), bands)
        new._cells = np.concatenate([self._cells, cells])
        new._starts = np.concatenate([self._starts, starts[1:] + self._starts[-1]])
        new._verdicts = np.append(self._verdicts, np.array([it.upheld for it in added], np.int8))
        new._verdicts[gone] = _GONE
        return new

    def __iter__(self) -> Iterator[Precedent]:
        return (self._all[number] for number in self._numbers.values())

    def __len__(self) -> int:
        return len(self._numbers)

    def matches(self, seen: Visible, tokens: Tokens) -> Iterator[Match]:
        """`seen` is read with the markup "auto", and `tokens` are those of `seen.own`."""
        cells, starts, in_order = _fingerprint(seen, tokens)
        found = _likest(cells, starts, self._cells, self._starts, self._verdicts, self._index)
        for row in np.flatnonzero(found >= 0).tolist():
            precedent = self._all[found[row]]
            theirs = set(np.frombuffer(precedent.fingerprint, "<u4")[_PAIRS:].tolist())
            first, stop = tokens.text_starts[row : row + 2]
            own = in_order[first + row : stop + row + 1].tolist()
            text = seen.own.string(row)
            added = [
                text[start:end]
                for (start, end), sides in zip(
                    tokens.spans[first:stop].tolist(), pairwise(own), strict=True
                )
                if theirs.isdisjoint(sides)
            ]
            # Had a word been taken out or changed, the pairs on both of its sides would be gone.
            whole = len(theirs.difference(own)) <= (1 if added else 0)
            yield Match(row, precedent, whole, " ".join(added))

    def state(self) -> State:
        standing = list(self)
        return {
            "posts": np.frombuffer("\0".join(each.post for each in standing).encode(), np.uint8),
            "upheld": np.array([each.upheld for each in standing], np.bool_),
            "starts": np.cumsum([0, *(len(each.fingerprint) // 4 for each in standing)]),
            "cells": np.frombuffer(b"".join(each.fingerprint for each in standing), "<u4"),
        }

    @classmethod
    def restore(cls, state: State) -> "Precedents":
        cells, starts = state["cells"].astype("<u4"), state["starts"].astype(np.int64)
        if starts[0] or starts[-1] != len(cells) or (np.diff(starts) <= _PAIRS).any():
            raise ValueError("its precedents are out of range")
        posts = state["posts"].tobytes().decode().split("\0") if len(cells) else []
        prints = (cells[start:stop].tobytes() for start, stop in pairwise(starts.tolist()))
        upheld = state["upheld"].astype(np.bool_).tolist()
        return cls().amended(Precedent(*each) for each in zip(posts, upheld, prints, strict=True))


def fingerprints(texts: object) -> list[bytes]:
    """That of a text with no words is empty."""
    seen = visible(Texts.of(texts), "auto")
    cells, starts, _ = _fingerprint(seen, tokenize(seen.own))
    return [cells[start:stop].astype("<u4").tobytes() for start, stop in pairwise(starts.tolist())]


def _fingerprint(seen: Visible, tokens: Tokens) -> tuple[_Cells, NDArray[np.int64], _Cells]:
    quotes = np.zeros(len(seen.own), np.uint32)
    if len(seen.quoting):
        quotes[seen.quoting] = seen.quotes.keys() >> _HALF | np.uint64(1)
    return _hash_pairs(tokens.text_starts, tokens.hashes ^ tokens.accents, quotes)


@kernel
def _mixed(value: np.uint64) -> np.uint64:
    value = (value ^ value >> _HALF) * _MIX
    return (value ^ value >> _HALF) * _MIX


@kernel
def _hash_pairs(
    text_starts: NDArray[np.int64], words: Keys, quotes: _Cells
) -> tuple[_Cells, NDArray[np.int64], _Cells]:
    """The fingerprints, where each starts, and each text's pairs in their own order."""
    texts = len(quotes)
    in_order = np.empty(len(words) + texts, np.uint32)
    cells = np.empty(len(in_order) + _PAIRS * texts, np.uint32)
    starts, least = np.zeros(texts + 1, np.int64), np.empty(2 * _BANDS, np.uint64)
    for text in range(texts):
        first, stop, at = text_starts[text], text_starts[text + 1], starts[text]
        starts[text + 1] = at
        if first == stop:
            continue
        least[:], before = ~np.uint64(0), np.uint64(0)
        for token in range(first, stop + 1):
            word = words[token] if token < stop else np.uint64(0)
            pair = _mixed(before * _MIX + word) >> _HALF
            in_order[token + text], before = pair, word
            for draw in range(len(least)):
                least[draw] = min(least[draw], _mixed(pair + (np.uint64(draw) << _HALF)))
        cells[at + _QUOTE] = quotes[text]
        for band in range(_BANDS):
            cells[at + 1 + band] = _mixed(least[2 * band] * _MIX + least[2 * band + 1]) >> _HALF
        end = at + _PAIRS
        for pair in np.sort(in_order[first + text : stop + text + 1]):
            if end == at + _PAIRS or cells[end - 1] != pair:
                cells[end] = pair
                end += 1
        starts[text + 1] = end
    return cells, starts, in_order


@kernel
def _band_index(cells: _Cells, starts: NDArray[np.int64]) -> Keys:
    """Each band's hash, above the number of its fingerprint."""
    index = np.empty((len(starts) - 1) * _BANDS, np.uint64)
    for at in range(len(index)):
        number = at // _BANDS
        index[at] = np.uint64(cells[starts[number] + 1 + at % _BANDS]) << _HALF | np.uint64(number)
    return index


@kernel
def _likeness(one: _Cells, other: _Cells) -> float:
    shared = left = right = 0
    while left < len(one) and right < len(other):
        shared += one[left] == other[right]
        left, right = left + (one[left] <= other[right]), right + (other[right] <= one[left])
    return 2 * shared / (len(one) + len(other))


@kernel
def _likest(
    cells: _Cells,
    starts: NDArray[np.int64],
    known: _Cells,
    known_starts: NDArray[np.int64],
    verdicts: NDArray[np.int8],
    index: Keys,
) -> NDArray[np.int64]:
    """For each fingerprint, the number of the known one that it is a copy of, or -1."""
    found = np.full(len(starts) - 1, -1)
    for text in range(len(found)):
        own, best = cells[starts[text] : starts[text + 1]], _LEAST_LIKENESS
        for band in own[1:_PAIRS]:
            stop = np.searchsorted(index, (np.uint64(band) << _HALF) + np.uint64(0xFFFFFFFF))
            for entry in index[max(stop - _MOST_IN_A_BAND, 0) : stop]:
                number = np.int64(entry & np.uint64(0xFFFFFFFF))
                if entry >> _HALF != band or number == found[text] or verdicts[number] == _GONE:
                    continue
                theirs = known[known_starts[number] : known_starts[number + 1]]
                # A post may have been upheld for its quote, which says nothing against its words.
                if verdicts[number] and theirs[_QUOTE] and theirs[_QUOTE] != own[_QUOTE]:
                    continue
                likeness = _likeness(own[_PAIRS:], theirs[_PAIRS:])
                if likeness > best or (likeness == best and number > found[text]):
                    found[text], best = number, likeness
    return found
