"""Which steps read which markup, in what order, and how a post shows that it needs one."""

import re
from collections.abc import Iterable
from functools import cache
from importlib import import_module
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from fopu._base.jit import kernel
from fopu._text import Edit, Texts
from fopu._text.folding import Edition
from fopu._text.markup import conventions
from fopu._text.markup.disguises import COLOURS, DRAWN
from fopu._text.markup.edits import QUOTE_CLOSES, QUOTE_OPENS, Shown, Step, replacing

Markup = Literal["auto", "html", "markdown", "bbcode", "none"]
_Bits = NDArray[np.uint16]

_MARKDOWN_SIGNS = "*", "`", "~~", "](", "<h"
_MARKDOWN = r"\*[^\s*][^*]*+(?<!\s)\*|`[^`]++`|```|~~[^\s~][^~]*+~~|\]\(|<https?:"
# Prose such as "a <b and c> d" or "<user>" has no closing tag, attribute or line break.
_LIKELY_HTML = r"<(?i:/[a-z][\w-]*+>|(?:br|hr|p|li|blockquote) ?/?>|[a-z]\w*+ [a-z-]++=|!--)"
# Either of the first steps blanks these, so that a post cannot bring its own.
_QUOTE_EDGES = QUOTE_OPENS + QUOTE_CLOSES
_CHAT = Step(["||", "__"], conventions.spoilers), Step(">", conventions.quoted_lines)


@cache
def steps(markup: Markup, edition: Edition) -> tuple[Step, ...]:
    if edition > 2:
        shown = Shown.SOURCE if markup == "auto" else Shown.LABELS
        first, drawn, coded = COLOURS, [*DRAWN], [Step(["[/"], conventions.post_codes)]
        links = Step(["://", "www"], conventions.addresses)
        last = [conventions.SLACK_NAMES, links, Step("@", conventions.mentions)]
    else:
        shown, last = Shown.TEXT, [conventions.HOSTS, conventions.NAMES]
        first, drawn, coded = replacing(_QUOTE_EDGES, f"[{_QUOTE_EDGES}]", " "), [], []
    if markup == "none":
        return (first, *drawn) if edition > 2 else ()
    markdown = [
        _parser(_MARKDOWN_SIGNS, "markdown", shown, _MARKDOWN),
        conventions.ESCAPES,
        _parser("<", "html", shown, _LIKELY_HTML),
    ]
    # Forums let Markdown hold both BBCode and HTML. BBCode is read first, or its [*] would be taken
    # for emphasis. HTML is read last, because Markdown's code shows tags as they are written.
    parsers = {
        "html": [_parser("<", "html", shown)],
        "bbcode": [*coded, _parser("[", "bbcode", shown)],
        "markdown": markdown,
        "auto": [*coded, _parser(["[/"], "bbcode", shown), *markdown],
    }
    chat = _CHAT if markup in ("auto", "markdown") else ()
    return first, *parsers[markup], conventions.ENTITIES, *drawn, *chat, *last


def _parser(signs: Iterable[str], language: str, shown: Shown, evidence: str = "") -> Step:
    """A parser's step, for texts that match `evidence`. It is imported for the first of them."""
    shows, module = re.compile(evidence).search, cache(import_module)

    def edits(text: str) -> Iterable[Edit]:
        return module(f"fopu._text.markup.{language}").edits(text, shown) if shows(text) else ()

    return Step(signs, edits)


def candidates(texts: Texts, markup: Markup, edition: Edition) -> list[list[int]]:
    """The rows that may have a step's sign, with a bit for each such step.

    Most plain posts never reach Python.
    """
    found: list[list[int]] = _signed(texts.offsets, texts.utf8, _pairs(markup, edition)).tolist()
    return found


@cache
def _pairs(markup: Markup, edition: Edition) -> _Bits:
    """For each pair of bytes, the steps that have a sign which ends in it."""
    pairs = np.zeros((256, 256), np.uint16)
    for place, step in enumerate(steps(markup, edition)):
        for sign in map(str.encode, step.signs):
            pairs[sign[-2] if sign[1:] else slice(None), sign[-1]] |= 1 << place
    return pairs.ravel()


@kernel
def _signed(offsets: NDArray[np.int64], utf8: NDArray[np.uint8], pairs: _Bits) -> NDArray[np.int64]:
    found, count = np.empty((len(offsets) - 1, 2), np.int64), 0
    for text in range(len(found)):
        last, bits = np.uint64(0), np.uint16(0)
        for at in range(np.uint64(offsets[text]), np.uint64(offsets[text + 1])):
            bits |= pairs[last << np.uint64(8) | np.uint64(utf8[at])]
            last = np.uint64(utf8[at])
        found[count, 0], found[count, 1] = text, bits
        count += bits != 0
    return found[:count]
