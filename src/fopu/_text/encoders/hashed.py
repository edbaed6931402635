"""Hashed words, word pairs and character n-grams.

Model files depend on these features: a change here needs a new edition.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fopu._base.arrays import Bools, Features, Floats, SparseRows, State, Vectors, gathered
from fopu._base.jit import kernel
from fopu._core.passages import Passages
from fopu._text import Tokens
from fopu._text.contacts import Contacts
from fopu._text.tokens import SHOUTED, STARS_SHIFT, ranges

_BITS = 19
_SHIFT = np.uint64(64 - _BITS)
_CONTACT_COLUMNS = 1 << 16
_MIX, _JOIN = np.uint64(0x9E3779B97F4A7C15), np.uint64(0xD6E8FEB86659FD93)
_EDGE, _TERM, _SHOUT, _LENGTH, _LOUDNESS, _BLANK = (np.uint64(key) for key in range(1, 7))
_FEATURES_PER_WORD = {"hashed": 14.0, "words": 2.0}
_STYLE_VALUE = 0.2
# A star breaks most of a word's features, so one feature of the hidden word makes up for them.
_GUESS_VALUE = 10.0
_ALPHABET = 26
_VECTOR_LENGTH = 0.4
# What a lexicon term's features are worth, where an ordinary word's are worth 1: the term itself,
# its pairs with its neighbours, and one feature that all terms share. It has no n-grams, of which a
# word has enough to decide a score alone.
_BLIND = 0.0, 0.0, 0.5
_IN_CONTEXT = 1.4, 4.0, 0.0  # "gay" counts for little, and "so gay" for what the stream shows
_UNSEEN = 0.0, 0.0, 0.0  # in a sentence that is scored alone, and so has no context


@dataclass(frozen=True)
class Hashed:
    """Each word, and its pair with the word before. With `characters`, also its pair with the word
    before that, and the 3- to 5-grams inside it. A feature counts once in a text.

    Unless it is `literal`, as in format 1, a word also has features that outlast a disguise.
    `contacts` have columns of their own, for which the models of formats 1 and 2 have no room.
    """

    characters: bool = True
    literal: bool = False
    contacts: bool = True

    @property
    def width(self) -> int:
        return (1 << _BITS) + _CONTACT_COLUMNS * bool(self.contacts)

    @property
    def name(self) -> str:
        return "hashed" if self.characters else "words"

    def rows(
        self,
        tokens: Tokens,
        terms: NDArray[np.int32],
        contacts: Contacts,
        chosen: Bools,
        blind: bool,
    ) -> tuple[SparseRows, Passages]:
        """Of the texts, and of the `chosen` ones' sentences. `terms` has each term's length."""
        options = blind, self.characters, bool(self.literal), (width := self.width)
        starts, columns, values, sentences = _rows(tokens, terms, contacts, chosen, *options)
        apart = SparseRows(starts[len(chosen) :], columns, values, width)
        passages = Passages(apart, sentences, chosen, _FEATURES_PER_WORD[self.name])
        return SparseRows(starts[: len(chosen) + 1], columns, values, width), passages

    def state(self) -> State:
        return {"kind": self.name, "literal": self.literal, "contacts": self.contacts}


def without_alibis(rows: Any, has_contacts: Bools, score: Callable[[Any], Floats]) -> SparseRows:
    """Drop a row's contacts if they lower its `score`, or a popular link would excuse abuse."""
    some = rows[chosen := np.flatnonzero(has_contacts)]
    _, entries = gathered(rows.starts, chosen)
    is_contact = (some.columns - (1 << _BITS)) // _CONTACT_COLUMNS == 0
    is_lowered = score(some) < score(replace(some, values=some.values * ~is_contact))
    values = rows.values.copy()
    values[entries[is_contact & np.repeat(is_lowered, np.diff(some.starts))]] = 0
    return SparseRows(rows.starts, rows.columns, values, rows.width)


def joined(rows: SparseRows, vectors: Features) -> SparseRows:
    """Each row with its vector after it, at a length that is the same for any encoder."""
    dense = np.asarray(vectors, np.float32)
    dense = dense * (_VECTOR_LENGTH / np.linalg.norm(dense, axis=1, keepdims=True).clip(1e-9))
    size, width = dense.shape
    ends = np.repeat(rows.starts[1:], width)
    return SparseRows(
        rows.starts + width * np.arange(size + 1),
        np.insert(rows.columns, ends, np.tile(rows.width + np.arange(width), size)),
        np.insert(rows.values, ends, dense.ravel()),
        rows.width + width,
    )


@kernel
def _addend(character: int | np.unsignedinteger) -> np.uint64:
    """A character's hash for adding up: the sum tells which characters, but not their order."""
    mixed = np.uint64(character) * _MIX
    return mixed ^ mixed >> np.uint64(32)


@kernel
def _rows(
    tokens: Tokens,
    terms: NDArray[np.int32],
    contacts: Contacts,
    chosen: Bools,
    blind: bool,
    with_characters: bool,
    literal: bool,
    width: int,
) -> tuple[NDArray[np.int64], NDArray[np.int32], Vectors, NDArray[np.int64]]:
    _, starts, characters, hashes, accents, traits, _ = tokens
    spans, sentences = ranges(tokens, chosen)
    room = 1 + len(contacts.keys)
    for first, stop in spans:
        room += 2 + 7 * (stop - first) + 3 * with_characters * (starts[stop] - starts[first])
        for token in range(first, stop):
            room += _ALPHABET * (traits[token] >> STARS_SHIFT == 1)
    row_starts = np.zeros(len(spans) + 1, np.int64)
    columns, values = np.empty(room, np.int32), np.empty(room, np.float32)
    seen = np.zeros(width >> 6, np.uint64)
    one = np.uint64(1)

    def put_at(column: np.uint64, value: float, count: np.uint64) -> np.uint64:
        """Write a feature. The next overwrites it unless it is new to the row and has a value."""
        word, bit = column >> np.uint64(6), np.uint64(value != 0) << (column & np.uint64(63))
        columns[count], values[count] = column, value
        before = seen[word]
        seen[word] = before | bit
        return count + np.uint64(bit & ~before != 0)

    def put(key: np.uint64, value: float, count: np.uint64) -> np.uint64:
        return put_at(key * _MIX >> _SHIFT, value, count)

    count, contact = np.uint64(0), 0
    for row, (first, stop) in enumerate(spans):
        is_text = row < len(chosen)
        term_word, term_pairs, any_term = (_BLIND if blind else _IN_CONTEXT) if is_text else _UNSEEN
        last = second_last = _EDGE
        since_term, words, shouted, token = 3, 1, 0, first
        guesses = np.uint64(0)
        while token < stop:
            word, is_term = hashes[token], terms[token] > 0
            since_term = 0 if is_term else since_term + 1
            count = put(word, term_word if is_term else 1.0, count)
            count = put(last * _JOIN + word, term_pairs if since_term < 2 else 1.0, count)
            if with_characters:
                near = since_term == 0 or since_term == 2
                count = put(second_last * _JOIN * _JOIN + word, term_pairs if near else 1.0, count)
            if is_term:
                count = put(_TERM, any_term, count)
            elif traits[token] & SHOUTED:
                count = put(word * _JOIN + _SHOUT, 1.0, count)
                shouted += 1
            start, end = np.uint64(starts[token]), np.uint64(starts[token + 1])
            stars = np.uint64(traits[token] >> STARS_SHIFT)
            if (accents[token] or stars) and not is_term:
                # As it was written, which tells apart the words that fold to the same letters.
                count = put((word + accents[token]) * _MIX + stars, 1.0, count)
            if with_characters and not is_term and not literal:
                # The last five characters, with a blank at each end of the word. In an n-gram
                # only the first has a fixed place, so that most outlast swapped letters.
                back1 = initial = _addend(characters[start])
                back2, back3, back4 = _addend(_BLANK), np.uint64(0), np.uint64(0)
                anagram = initial * _JOIN  # the first letter, and the rest in any order
                for at in range(start + one, end + one):
                    new = _addend(characters[at]) if at < end else _addend(_BLANK)
                    count = put(back2 * _JOIN + back1 + new, 1.0, count)
                    if back3:
                        count = put(back3 * _JOIN + back2 + back1 + new, 1.0, count)
                    if back4:
                        count = put(back4 * _JOIN + back3 + back2 + back1 + new, 1.0, count)
                    back4, back3, back2, back1 = back3, back2, back1, new
                    anagram += new
                if end - start > 4:  # of a shorter word, one of the n-grams is the anagram
                    count = put(anagram, 1.0, count)
                length = end - start + stars
                if length > 3:
                    # Its first letter, last letter and length are all that "f**k" shows of a word.
                    outline = (initial * _MIX + back2) * _JOIN + length
                    count = put(outline, _GUESS_VALUE if stars > 1 else 1.0, count)
                if stars == 1:
                    # Try each letter in place of the star. Most of the resulting words have no
                    # weight, and together they are one guess, so they do not add to the row's size.
                    guesses -= count
                    for letter in range(ord("a"), ord("a") + _ALPHABET):
                        count = put(anagram + _addend(letter), _GUESS_VALUE, count)
                    guesses += count
            elif with_characters and not is_term:
                # The hashes of the last 1 to 5 characters, with a blank at each end of the word.
                gram1 = np.uint64(characters[start])
                gram2 = gram3 = gram4 = _BLANK * _JOIN + gram1
                for at in range(start + one, end + one):
                    new = np.uint64(characters[at]) if at < end else _BLANK
                    gram5, gram4 = gram4 * _JOIN + new, gram3 * _JOIN + new
                    gram3, gram2, gram1 = gram2 * _JOIN + new, gram1 * _JOIN + new, new
                    # Early in a word the longer ones repeat the shorter, and so are dropped.
                    count = put(gram5, 1.0, put(gram4, 1.0, put(gram3, 1.0, count)))
            second_last, last = last, word
            words += 1
            token += max(terms[token], 1)

        # Dividing by the L2 norm would give a short text's few words too much weight, and dividing
        # by nothing a long text's many. This lies between.
        begin = np.uint64(row_starts[row])
        scale = np.float32(0.565 * (np.float64(count - begin - guesses) + 50) ** -0.4)
        # A link says as much in a long post as in a short one.
        while contact < len(contacts.rows) and contacts.rows[contact] == row:
            place = (_addend(contacts.keys[contact]) * _JOIN >> _SHIFT) % np.uint64(
                _CONTACT_COLUMNS
            )
            count = put_at(np.uint64(width - 1) - place, contacts.values[contact] / scale, count)
            contact += 1
        for entry in range(begin, count):
            seen[np.uint32(columns[entry]) >> 6] = 0
            values[entry] *= scale
        for style, level in (
            (_LENGTH, 1.5 * np.log2(words)),
            (_LOUDNESS, 5 * np.sqrt(shouted / words)),
        ):
            columns[count] = (style * _JOIN + np.uint64(level)) * _MIX >> _SHIFT
            values[count] = _STYLE_VALUE
            count += one
        row_starts[row + 1] = count
    return row_starts, columns[:count], values[:count], sentences
