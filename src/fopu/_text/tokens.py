"""Texts as folded tokens, with the usual disguises (s p a c i n g, l33t, looong, st*rs) undone."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fopu._base.arrays import Bools
from fopu._base.jit import kernel
from fopu._text import folding
from fopu._text.folding import (
    BLANK,
    CAPITAL,
    CODE_POINT,
    DIGIT,
    KIND_SHIFT,
    LATEST,
    LEET,
    LETTER,
    MARK,
    STOP,
    UNSPACED,
    Edition,
)
from fopu._text.texts import Texts

# A token's traits, as bits. Above them is its count of stars, which may stand for letters.
OPENS_SENTENCE, SHOUTED = 1, 2
STARS_SHIFT, _MOST_STARS = 2, 63

# With a host or a handle after it, this sign makes one token. Its letters are drawn from the name's
# hash: it then weighs as much as a word, and shares nothing with other names or with any word.
LINK, _HOST_LETTERS = "\N{LINK SYMBOL}", 6

HASH_START = np.uint64(0xCBF29CE484222325)
_HASH_PRIME = np.uint64(0x100000001B3)
_EXCLAMATION, _QUESTION, _STAR, _LINK = folding.entries_of(f"!?*{LINK}")
_DOT, _HYPHEN, _AT, _UNDERSCORE = folding.entries_of(".-@_")
_UNLEET = np.arange(128, dtype=np.uint32)
_UNLEET[list(b"013457@$!")] = list(b"oieastasi")


class Tokens(NamedTuple):
    """A batch's tokens: words, and single signs (emoji, `!`, characters of unspaced scripts)."""

    text_starts: NDArray[np.int64]  # each text's first token, and one past the last
    starts: NDArray[np.int64]  # each token's first character, and one past the last
    characters: NDArray[np.uint32]
    hashes: NDArray[np.uint64]
    accents: NDArray[np.uint64]  # a hash of the accents that were folded away, or 0
    traits: NDArray[np.uint8]
    spans: NDArray[np.int32]  # (token, 2): where it stood, in the text's own characters


def tokenize(texts: Texts, edition: Edition = LATEST) -> Tokens:
    table = folding.table_for(texts.utf8, edition)
    return Tokens(*_tokenize(texts.offsets, texts.utf8, table, edition))


@kernel
def ranges(tokens: Tokens, chosen: Bools) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """The (first, stop) tokens of each text, and then of the sentences of each `chosen` text that
    has several; and where each text's sentences start among the latter.
    """
    texts = count = len(chosen)
    found = np.empty((texts + len(tokens.traits), 2), np.int64)
    starts = np.zeros(texts + 1, np.int64)
    for text in range(texts):
        first = found[text, 0] = tokens.text_starts[text]
        stop = found[text, 1] = tokens.text_starts[text + 1]
        for token in range(first + 1, stop + 1 if chosen[text] else first):
            if tokens.traits[token] & OPENS_SENTENCE if token < stop else first > found[text, 0]:
                found[count, 0], found[count, 1] = first, token
                first, count = token, count + 1
        starts[text + 1] = count - texts
    return found[:count], starts


@kernel
def extend_hash(state: np.uint64, value: int | np.unsignedinteger) -> np.uint64:
    """One step of FNV-1a."""
    return (state ^ np.uint64(value)) * _HASH_PRIME


@kernel
def _is_alphanumeric(entry: np.uint32) -> bool:
    return bool(entry >> KIND_SHIFT <= MARK)


@kernel
def _extent(folded: NDArray[np.uint32], first: int, edition: int) -> tuple[int, int]:
    """Where the token that opens at `first` ends, and its stride: 2 if it is s p e l l e d out."""
    entry, end = folded[first], first + 1
    if entry >> KIND_SHIFT == UNSPACED:
        while folded[end] >> KIND_SHIFT == MARK:
            end += 1
        return end, 1
    if entry >> KIND_SHIFT > UNSPACED or entry == _EXCLAMATION:
        while folded[end] == entry:
            end += 1
        return end, 1
    while True:
        while _is_alphanumeric(folded[np.uint64(end)]):
            end += 1
        if edition > 1 and folded[end] == _STAR and folded[end - 1] >> KIND_SHIFT == LETTER:
            after = end
            while folded[after] == _STAR:
                after += 1
            # One star after a word marks a footnote, and one between single letters spells it out.
            spelled = after == first + 2 and folded[after + 1] == _STAR
            if after > end + 1 or (folded[after] >> KIND_SHIFT == LETTER and not spelled):
                end = after
                continue
        if folded[end] >> KIND_SHIFT != LEET:
            break
        if folded[end] == _EXCLAMATION and not _is_alphanumeric(folded[end + 1]):
            break
        end += 1
    if end > first + 1 or folded[end] >> KIND_SHIFT == UNSPACED:
        return end, 1
    last = first
    while (
        folded[last + 1] == folded[end]
        and _is_alphanumeric(folded[last + 2])
        and not _is_alphanumeric(folded[last + 3])
    ):
        last += 2
    return (last + 1, 2) if last >= first + 4 else (end, 1)


@kernel
def _host(folded: NDArray[np.uint32], first: int, edition: int) -> tuple[int, np.uint64]:
    """Where the host or handle at `first` ends, and its hash. A host has a dot in it."""
    end, state = first, HASH_START
    is_handle = dotted = edition > 2 and folded[first] == _AT
    while (
        _is_alphanumeric(folded[end])
        or folded[end] in (_HYPHEN, _DOT)
        or (is_handle and folded[end] in (_AT, _UNDERSCORE))
    ):
        dotted |= folded[end] == _DOT and _is_alphanumeric(folded[end + 1])
        state, end = extend_hash(state, folded[end]), end + 1
    return (end, state) if dotted else (first, HASH_START)


@kernel
def _is_code(folded: NDArray[np.uint32], first: int, end: int, stride: int) -> bool:
    """Whether a token is like A55 or 100k: digits, and at one end no more letters than those."""
    digits = changes = 0
    for place in range(first, end, stride):
        is_digit = folded[place] >> KIND_SHIFT == DIGIT
        digits += is_digit
        changes += place > first and is_digit != (folded[place - stride] >> KIND_SHIFT == DIGIT)
    return changes == 1 and digits > 1 and 2 * digits * stride >= end - first


@kernel
def _undisguise(
    folded: NDArray[np.uint32],
    first: int,
    end: int,
    stride: int,
    edition: int,
    characters: NDArray[np.uint32],
    written: int,
) -> tuple[int, np.uint64, int, int]:
    """Write a token with letters for l33t, no stars inside, and at most two of a kind in a row.

    Returns the new count of characters written, the token's hash, and its capitals and stars.
    """
    letters = capitals = repeats = stars = 0
    for place in range(first, end, stride):
        letters += folded[place] >> KIND_SHIFT == LETTER
        capitals += folded[place] & CAPITAL != 0
    is_word = letters > 0 and not (edition > 1 and _is_code(folded, first, end, stride))
    state, last = HASH_START, np.uint32(0)
    for place in range(first, end, stride):
        if folded[place] == _STAR and letters:
            stars += 1
            continue
        character = np.uint32(folded[place] & CODE_POINT)
        if character <= ord("@") and is_word:
            character = _UNLEET[character]
        repeats = repeats + 1 if character == last else 0
        if repeats < 2:
            characters[written] = last = character
            state = extend_hash(state, character)
            written += 1
    return written, state, capitals, min(stars, _MOST_STARS)


@kernel
def _tokenize(
    offsets: NDArray[np.int64], utf8: NDArray[np.uint8], table: NDArray[np.uint32], edition: int
) -> tuple[Any, ...]:
    """The fields of `Tokens`."""
    growth = folding.LONGEST_FOLD // 2  # only characters of two bytes or more fold to several
    longest = 0
    for text in range(len(offsets) - 1):
        longest = max(longest, offsets[text + 1] - offsets[text])
    folded = np.empty(growth * longest + folding.LOOKAHEAD, np.uint32)
    places, accented = np.empty(len(folded), np.int32), np.empty((longest + 1, 2), np.int64)

    room = growth * len(utf8) + 1  # pages that are never written cost nothing
    text_starts, starts = np.zeros(len(offsets), np.int64), np.empty(room, np.int64)
    characters, hashes = np.empty(room, np.uint32), np.empty(room, np.uint64)
    traits, spans = np.empty(room, np.uint8), np.empty((room, 2), np.int32)
    accents = np.empty(room, np.uint64)
    token, written, starts[0] = np.uint64(0), 0, 0

    for text in range(len(offsets) - 1):
        own = utf8[offsets[text] : offsets[text + 1]]
        count = folding.fold(own, table, edition, folded, places, accented)
        at, trait, next_accent, link_end = 0, OPENS_SENTENCE, 0, 0
        while at < count:
            entry = folded[np.uint64(at)]
            kind = entry >> KIND_SHIFT
            if kind >= STOP and entry != _QUESTION:
                trait |= OPENS_SENTENCE if kind == STOP else 0
                at += 1
                continue

            # Most tokens are plain words, which this one pass settles.
            end, stride, state = at, 1, HASH_START
            last = second_last = np.uint32(0)
            capitals, stars, tripled = 0, 0, False
            letter = entry
            while letter >> KIND_SHIFT == LETTER:
                character = np.uint32(letter & CODE_POINT)
                characters[np.uint64(written + end - at)] = character
                state = extend_hash(state, character)
                capitals += letter & CAPITAL != 0
                tripled |= (character == last) & (character == second_last)
                second_last, last, end = last, character, end + 1
                letter = folded[np.uint64(end)]
            may_be_spelled = end == at + 1 and not _is_alphanumeric(folded[np.uint64(at + 3)])
            ends = letter >> KIND_SHIFT > LEET and letter != _STAR
            if end > at and ends and not tripled and not may_be_spelled:
                written += end - at
            elif entry == _LINK and edition > 1:
                end, state = _host(folded, at + 1, edition)
                for part in range(_HOST_LETTERS if end > at + 1 else 1):
                    characters[written] = state >> np.uint64(6 * part) | np.uint64(CAPITAL)
                    written += 1
                link_end = max(link_end, end)
                while edition > 2 and folded[link_end] != BLANK:
                    link_end += 1
            else:
                end, stride = _extent(folded, at, edition)
                written, state, capitals, stars = _undisguise(
                    folded, at, end, stride, edition, characters, written
                )
                if at < link_end and (folded[at:end] >> KIND_SHIFT == DIGIT).sum() > 1:
                    written = starts[token] + 1  # an id's many n-grams would drown the post's words

            accent = 0
            while accented[next_accent, 0] < end:
                place = accented[next_accent, 0] - at
                accent += accented[next_accent, 1] * (place // stride + 1) * (place >= 0)
                next_accent += 1

            hashes[token], accents[token] = state, accent
            traits[token] = trait | (SHOUTED if capitals > 1 else 0) | stars << STARS_SHIFT
            spans[token, 0], spans[token, 1] = places[np.uint64(at)], places[np.uint64(end - 1)] + 1
            token += np.uint64(1)
            starts[token] = written
            trait = OPENS_SENTENCE if entry in (_QUESTION, _EXCLAMATION) else 0
            at = end + (folded[np.uint64(end)] == BLANK)
        text_starts[text + 1] = token
    starts, characters = starts[: np.int64(token) + 1], characters[:written]
    words = hashes[:token], accents[:token], traits[:token], spans[:token]
    return text_starts, starts, characters, *words
