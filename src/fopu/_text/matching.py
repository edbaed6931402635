"""Finding a lexicon's terms among tokens, in compiled code.

The terms form a trie that is stored as a hash table of their prefixes.
"""

from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fopu._base.arrays import Bools, Keys
from fopu._base.errors import FopuError
from fopu._base.jit import kernel
from fopu._text import Texts, Tokens, edited, tokenize
from fopu._text.folding import Edition
from fopu._text.tokens import HASH_START, OPENS_SENTENCE, extend_hash

# Most words are ruled out by a single look-up of their first few letters.
_FIRST_LOOK = 3
_BETWEEN_WORDS = ord(" ")
# The rows of a trie: its keys, the groups of a term that ends there, and of one that ends in `*`.
_KEYS, _WHOLE, _STEM = range(3)


class Matches(NamedTuple):
    members: Bools  # (text, group): which groups each text mentions
    lengths: NDArray[np.int32]  # for each token, the tokens in the term that opens there, or 0
    groups: Keys  # for each token, a bit for each of that term's groups


class Matcher:
    """For texts whose markup is gone, as one edition reads them."""

    def __init__(self, groups: Sequence[Sequence[str]], edition: Edition) -> None:
        self._groups, self._edition = len(groups), edition
        terms = [(term, bit) for bit, group in enumerate(groups) for term in group]
        tokens = tokenize(Texts.of([term.removesuffix("*") for term, _ in terms]), edition)
        self._trie = np.zeros((3, 1 << (4 * len(tokens.characters)).bit_length()), np.uint64)
        letters, slots = np.diff(tokens.starts[tokens.text_starts]), _grow(self._trie, tokens)
        for (term, bit), count, slot in zip(terms, letters, slots, strict=True):
            if not count or "*" in term.removesuffix("*"):
                raise FopuError(
                    f"{term!r} is no lexicon term: give words, with at most a `*` at the end."
                )
            if term.endswith("*") and term.isascii() and count < _FIRST_LOOK:
                raise FopuError(f"{term!r} would match too much: put three letters before the `*`.")
            self._trie[_STEM if term.endswith("*") else _WHOLE, slot] |= np.uint64(1 << bit)

    def find(self, tokens: Tokens) -> Matches:
        return Matches(*_find(self._trie, self._groups, tokens))

    def spans(self, text: str) -> list[tuple[int, int, int]]:
        """Each term's start, end and groups. A term that lies inside another is left out."""
        _, lengths, groups = self.find(tokens := tokenize(Texts.of(text), self._edition))
        spans, free = [], 0
        for first in np.flatnonzero(lengths).tolist():
            if first >= free:
                free = first + int(lengths[first])
                start, end = int(tokens.spans[first, 0]), int(tokens.spans[free - 1, 1])
                spans.append((start, end, int(groups[first])))
        return spans

    def replaced(self, texts: Texts, stand_in: Callable[[str], str]) -> list[str]:
        """The texts, with each term's `stand_in` in its place."""
        strings, found = texts.strings(), self.find(tokenize(texts, self._edition))
        for row in np.flatnonzero(found.members.any(axis=1)):
            spans = self.spans(text := strings[row])
            strings[row] = edited(text, ((at, end, stand_in(text[at:end])) for at, end, _ in spans))
        return strings


matcher_of = lru_cache(16)(Matcher)  # models mostly share one lexicon


@kernel
def _slot(keys: Keys, key: np.uint64) -> np.uint64:
    """Where `key` is, or else the empty slot where it would go."""
    last = np.uint64(len(keys) - 1)
    slot = (key ^ key >> np.uint64(29)) & last
    while keys[slot] != 0 and keys[slot] != key:
        slot = (slot + np.uint64(1)) & last
    return slot


@kernel
def _grow(trie: Keys, terms: Tokens) -> Keys:
    """Put in each term's hash up to each of its characters. Returns the slots where they end."""
    ends = np.zeros(len(terms.text_starts) - 1, np.uint64)
    for term in range(len(ends)):
        state = HASH_START
        for token in range(terms.text_starts[term], terms.text_starts[term + 1]):
            for character in terms.characters[terms.starts[token] : terms.starts[token + 1]]:
                state = extend_hash(state, character)
                ends[term] = _slot(trie[_KEYS], state)
                trie[_KEYS, ends[term]] = state
            state = extend_hash(state, _BETWEEN_WORDS)
    return ends


@kernel
def _find(trie: Keys, groups: int, tokens: Tokens) -> tuple[Bools, NDArray[np.int32], Keys]:
    text_starts, starts, characters, hashes, _, traits, _ = tokens
    keys, members = trie[_KEYS], np.zeros((len(text_starts) - 1, groups), np.bool_)
    lengths, term_groups = np.zeros(len(traits), np.int32), np.zeros(len(traits), np.uint64)
    # Words that open no term, as far as they fit: most words are repeats of these.
    ruled_out = np.zeros(1 << 13 if len(hashes) > 10_000 else 1, np.uint64)
    for text in range(len(members)):
        stop = text_starts[text + 1]
        for first in range(text_starts[text], stop):
            word = hashes[np.uint64(first)]
            memo = word >> np.uint64(32) & np.uint64(len(ruled_out) - 1)
            if ruled_out[memo] == word:
                continue
            state, token, alive = HASH_START, first, True
            first_look = min(starts[first] + _FIRST_LOOK, starts[first + 1]) - 1
            while alive:
                found = np.uint64(0)
                for at in range(starts[token], starts[token + 1]):
                    state = extend_hash(state, characters[np.uint64(at)])
                    if at < first_look:
                        continue
                    slot = _slot(keys, state)
                    if keys[slot] == 0:
                        alive = False
                        break
                    found |= trie[_STEM, slot]
                    if at == starts[token + 1] - 1:
                        found |= trie[_WHOLE, slot]
                if token == first and not alive and not found:
                    ruled_out[memo] = word
                if found:
                    lengths[first] = token - first + 1
                    term_groups[first] |= found
                    for group in range(groups):
                        members[text, group] |= found >> np.uint64(group) & np.uint64(1) != 0
                state = extend_hash(state, _BETWEEN_WORDS)
                token += 1
                alive = alive and token < stop and not traits[token] & OPENS_SENTENCE
    return members, lengths, term_groups
