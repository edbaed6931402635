"""What every kind of markup is read into: edits to the text.

Whatever no edit covers stays as it was written, so markup that is not understood hides nothing.
"""

import re
from collections.abc import Callable, Iterable, Iterator
from enum import IntEnum
from typing import NamedTuple, Self

from fopu._text import Edit

Match = re.Match[str]

# Control characters that stand around a quote until it is taken out of the text.
QUOTE_OPENS, QUOTE_CLOSES = "\x0e", "\x0f"
# Signs rather than words, so that they mean the same in every language and no word is taught.
MENTION, CODE = "@", "\N{KEYBOARD}"

_REST_OF_WORD = re.compile(r"[^\W_]*")
_SHOWN_ADDRESS = re.compile(r"(?:<[^<>]*+>)?(?:https?://|www\.)")  # Mastodon wraps it in a span
_OPENS_TAG = re.compile(r"[<\[]")
# Three words in a row, unless they are the values of a link's `rel`.
_PROSE = re.compile(r"(?:(?<![\w'*-])(?!no(?:fol|op|ref))[^\W\d_][\w'*]*+[,.!?]*+(?: ++|$)){3}")
_QUOTE_EDGES = str.maketrans(QUOTE_OPENS + QUOTE_CLOSES, "  ")
_BREAK = "\N{LINE SEPARATOR}"  # it ends a sentence, but not a quoted line


class Step(NamedTuple):
    signs: Iterable[str]  # a text with none of these has nothing for the step
    edits: Callable[[str], Iterable[Edit]]  # in order, with no overlap


def replacing(signs: Iterable[str], pattern: str, new: str | Callable[[Match], str]) -> Step:
    """The step that replaces each match, as `re.sub` would."""
    matches = re.compile(pattern).finditer

    def edits(text: str) -> list[Edit]:
        return [(*it.span(), new if isinstance(new, str) else new(it)) for it in matches(text)]

    return Step(signs, edits)


class Shown(IntEnum):
    """How much of a post its readers may see."""

    TEXT = 0  # as edition 2 had it
    LABELS = 1  # also images' descriptions and links' titles
    SOURCE = 2  # also comments and the like, since the post may be shown as it was typed


class Moved(str):
    """Words that stood elsewhere in the text."""

    origin: int

    def __new__(cls, words: str, origin: int) -> Self:
        moved = super().__new__(cls, words)
        moved.origin = origin
        return moved


def is_prose(words: str) -> bool:
    """Whether what stands inside a tag is meant for people."""
    return _PROSE.search(words) is not None


def aside(text: str, words: str, start: int, end: int) -> str:
    """Words out of the markup at `text[start:end]`, which keep their place if they can."""
    words = words.translate(_QUOTE_EDGES)
    origin = text.find(words, start, end)
    return Moved(words, origin) if origin >= 0 else words


def put_in(place: int, asides: list[str]) -> list[Edit]:
    """Each as a sentence of its own."""
    return [(place, place, part) for words in asides for part in (_BREAK, words, _BREAK)]


def end_of_link(text: str, label_start: int, start: int, end: int, address: str) -> Edit:
    """Put a link's address for its closing markup, unless the label shows an address already."""
    if "//" not in address or _SHOWN_ADDRESS.match(text, label_start, start):
        return start, end, ""
    # A link on part of a word must not cut that word in two.
    rest = _REST_OF_WORD.match(text, end)
    assert rest is not None
    return start, rest.end(), f"{rest[0]} https://{address.partition('//')[2]} "


def start_of_code(text: str, start: int, end: int) -> Edit:
    """Mark code, except inside a word. Its words stay, because a reader sees them."""
    return start, end, "" if text[start - 1 : start].isalnum() else f"{CODE} "


def inside_code(text: str, start: int, end: int) -> Iterator[Edit]:
    """Keep later steps from reading tags in code, where they are shown as written."""
    return ((*found.span(), " ") for found in _OPENS_TAG.finditer(text, start, end))
