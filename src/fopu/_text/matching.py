"""Finding a lexicon's terms among tokens, in compiled code.

The terms form a trie that is stored as a hash table of their prefixes.
"""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fopu._base.errors import FopuError
from fopu._base.jit import kernel
from fopu._text import Texts, Tokens, tokenize
from fopu._text.folding import Edition
from fopu._text.tokens import HASH_START, OPENS_SENTENCE, extend_hash

# Most words are ruled out by a single look-up of their first few letters.
_FIRST_LOOK = 3
_BETWEEN_WORDS = ord(" ")


class Matches(NamedTuple):
    groups: NDArray[np.uint64]  # for each text, a bit for each group that it mentions
    lengths: NDArray[np.int32]  # for each token, the tokens in the term that opens there, or 0
    term_groups: NDArray[np.uint64]  # for each token, that term's groups


class Trie(NamedTuple):
    keys: NDArray[np.uint64]
    whole: NDArray[np.uint64]  # the groups of a term that ends here
    stem: NDArray[np.uint64]  # the groups of a term that ends here in `*`

    def find(self, tokens: Tokens) -> Matches:
        words = tokens.starts, tokens.characters, tokens.hashes, tokens.traits
        return Matches(*_find(self.keys, self.whole, self.stem, tokens.text_starts, *words))


def build_trie(terms_by_group: Sequence[Sequence[str]], edition: Edition) -> Trie:
    terms = [(term, bit) for bit, group in enumerate(terms_by_group) for term in group]
    tokens = tokenize(Texts.of([term.removesuffix("*") for term, _ in terms]), edition)
    prefixes, ends = _prefix_hashes(tokens.text_starts, tokens.starts, tokens.characters)
    whole: dict[int, int] = defaultdict(int)
    stem: dict[int, int] = defaultdict(int)
    for (term, bit), start, end in zip(terms, [0, *ends], ends, strict=False):
        if start == end or "*" in term.removesuffix("*"):
            raise FopuError(
                f"{term!r} is no lexicon term: give words, with at most a `*` at the end."
            )
        if term.endswith("*") and term.isascii() and end - start < _FIRST_LOOK:
            raise FopuError(f"{term!r} would match too much: put three letters before the `*`.")
        (stem if term.endswith("*") else whole)[int(prefixes[end - 1])] |= 1 << bit

    size = 1 << (4 * len(prefixes)).bit_length()
    trie = Trie(*np.zeros((3, size), np.uint64))
    _insert(trie.keys, prefixes)
    for column, groups_by_key in ((trie.whole, whole), (trie.stem, stem)):
        slots = _insert(trie.keys, np.array(list(groups_by_key), np.uint64))
        column[slots] = list(groups_by_key.values())
    return trie


@kernel
def _slot(keys: NDArray[np.uint64], key: np.uint64) -> np.uint64:
    """Where `key` is, or else the empty slot where it would go."""
    last = np.uint64(len(keys) - 1)
    slot = (key ^ key >> np.uint64(29)) & last
    while keys[slot] != 0 and keys[slot] != key:
        slot = (slot + np.uint64(1)) & last
    return slot


@kernel
def _insert(keys: NDArray[np.uint64], new: NDArray[np.uint64]) -> NDArray[np.int64]:
    slots = np.empty(len(new), np.int64)
    for index in range(len(new)):
        slots[index] = _slot(keys, new[index])
        keys[slots[index]] = new[index]
    return slots


@kernel
def _prefix_hashes(
    text_starts: NDArray[np.int64], starts: NDArray[np.int64], characters: NDArray[np.uint32]
) -> tuple[NDArray[np.uint64], NDArray[np.int64]]:
    """The hash of each term up to each of its characters, and where each term's hashes end."""
    prefixes = np.empty(len(characters), np.uint64)
    for term in range(len(text_starts) - 1):
        state = HASH_START
        for token in range(text_starts[term], text_starts[term + 1]):
            for at in range(starts[token], starts[token + 1]):
                prefixes[at] = state = extend_hash(state, characters[at])
            state = extend_hash(state, _BETWEEN_WORDS)
    return prefixes, starts[text_starts[1:]]


@kernel
def _find(
    keys: NDArray[np.uint64],
    whole: NDArray[np.uint64],
    stem: NDArray[np.uint64],
    text_starts: NDArray[np.int64],
    starts: NDArray[np.int64],
    characters: NDArray[np.uint32],
    hashes: NDArray[np.uint64],
    traits: NDArray[np.uint8],
) -> tuple[NDArray[np.uint64], NDArray[np.int32], NDArray[np.uint64]]:
    groups = np.zeros(len(text_starts) - 1, np.uint64)
    lengths, term_groups = np.zeros(len(traits), np.int32), np.zeros(len(traits), np.uint64)
    # Words that open no term, as far as they fit: most words are repeats of these.
    ruled_out = np.zeros(1 << 13 if len(hashes) > 10_000 else 1, np.uint64)
    for text in range(len(groups)):
        for first in range(text_starts[text], text_starts[text + 1]):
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
                    found |= stem[slot]
                    if at == starts[token + 1] - 1:
                        found |= whole[slot]
                if token == first and not alive and not found:
                    ruled_out[memo] = word
                if found:
                    lengths[first] = token - first + 1
                    term_groups[first] |= found
                    groups[text] |= found
                state = extend_hash(state, _BETWEEN_WORDS)
                token += 1
                alive = (
                    alive and token < text_starts[text + 1] and not traits[token] & OPENS_SENTENCE
                )
    return groups, lengths, term_groups
