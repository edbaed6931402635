"""A post as a reader sees it, with its author's own words apart from what it quotes."""

import re
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fopu._text import Edit, Texts, edited
from fopu._text.folding import LATEST, Edition
from fopu._text.markup.edits import QUOTE_CLOSES, QUOTE_OPENS, Moved, Step
from fopu._text.markup.steps import Markup, candidates, steps

_QUOTE_EDGE = re.compile(f"[{QUOTE_OPENS}{QUOTE_CLOSES}]")
_WORD = re.compile(r"[^\W_]")
_NO_QUOTES = np.zeros(0, np.intp), Texts.of([])


class Visible(NamedTuple):
    own: Texts  # what each post is judged on
    quoting: NDArray[np.intp]  # the rows that have a quote, in order
    quotes: Texts  # all that each of those rows quotes


@dataclass(frozen=True, slots=True)
class Traced:
    """What one post is judged on, and where each character of that came from."""

    text: str
    sources: NDArray[np.int64]  # (character, 2): its start and end in the original

    def span(self, start: int, end: int) -> tuple[int, int]:
        """Where `text[start:end]`, which is not empty, stands in the original."""
        return int(self.sources[start:end, 0].min()), int(self.sources[start:end, 1].max())


def visible(texts: Texts, markup: Markup, edition: Edition = LATEST) -> Visible:
    if not (marked := candidates(texts, markup, edition)):
        return Visible(texts, *_NO_QUOTES)
    own, quotes, all_steps = {}, {}, steps(markup, edition)
    for row, signed in marked:
        text = texts.string(row)
        seen, quote = _read(text, all_steps, [], signed)
        if seen != text:
            own[row] = seen
        if quote:
            quotes[row] = quote
    return Visible(texts.replaced(own), np.array(list(quotes), np.intp), Texts.of(quotes.values()))


def trace(text: str, markup: Markup, edition: Edition = LATEST) -> Traced:
    text = Texts.of(text).string(0)
    history: list[list[Edit]] = []
    own, _ = _read(text, steps(markup, edition), history)
    sources = np.arange(len(text))[:, None] + np.arange(2)
    for edits in history:
        pieces: list[NDArray[np.int64]] = []
        at = 0
        for start, end, new in edits:
            if isinstance(new, Moved):
                pieces += sources[at:start], sources[new.origin : new.origin + len(new)]
            else:  # What is put in between two characters is traced to the one before it.
                source = sources[min(start, max(end - 1, 0)), 0], sources[max(end - 1, 0), 1]
                pieces += sources[at:start], np.full((len(new), 2), source)
            at = end
        sources = np.concatenate([*pieces, sources[at:]])
    return Traced(own, sources)


def _read(
    text: str, all_steps: tuple[Step, ...], history: list[list[Edit]], signed: int = -1
) -> tuple[str, str]:
    """The own words and the quotes. `history` gets the rounds of edits that led to the former.

    `signed` has a bit for each step whose sign may be in the text.
    """
    while signed and (place := (signed & -signed).bit_length() - 1) < len(all_steps):
        signs, find = all_steps[place]
        signed &= signed - 1
        if any(map(text.__contains__, signs)) and (edits := list(find(text))):
            history.append(edits)
            text, signed = edited(text, edits), -2 << place  # an edit may bring any later sign
    if not history or (QUOTE_OPENS not in text and QUOTE_CLOSES not in text):
        return text, ""

    history.append([(*edge.span(), "\n") for edge in _QUOTE_EDGE.finditer(text)])
    quoted, whole = _outermost_quotes(text), edited(text, history[-1])
    cuts = [(start, end, "\n") for start, end in quoted]
    own, quote = edited(whole, cuts), "".join(whole[start:end] for start, end in quoted).strip()
    if not _WORD.search(own):
        return whole, quote
    history.append(cuts)
    return own, quote


def _outermost_quotes(text: str) -> list[tuple[int, int]]:
    """Each quote's start and end. An unclosed one is ignored, or it would swallow the reply."""
    opened: list[int] = []
    quotes: list[tuple[int, int]] = []
    for edge in _QUOTE_EDGE.finditer(text):
        if edge[0] == QUOTE_OPENS:
            opened.append(edge.start())
        elif opened:
            start = opened.pop()
            while quotes and quotes[-1][0] > start:
                quotes.pop()
            quotes.append((start, edge.end()))
    return quotes
