"""Which steps read which markup, in what order, and how a post shows that it needs one."""

import re
from collections.abc import Callable, Iterable
from functools import cache
from importlib import import_module
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fopu._base.jit import kernel
from fopu._text import Texts
from fopu._text.folding import Edition
from fopu._text.markup import conventions, disguises
from fopu._text.markup.edits import QUOTE_CLOSES, QUOTE_OPENS, Edit, Shown

Markup = Literal["auto", "html", "markdown", "bbcode", "none"]
_Edits = Callable[[str], Iterable[Edit]]
_Bits = NDArray[np.uint16]


class Step(NamedTuple):
    signs: tuple[str, ...]  # a text with none of these has nothing for the step
    edits: _Edits


def _parsed(language: str, shown: Shown, evidence: str = "") -> _Edits:
    """A parser's edits, for texts that match `evidence`. It is imported for the first of them."""
    pattern, module = re.compile(evidence), cache(import_module)

    def edits(text: str) -> Iterable[Edit]:
        if not pattern.search(text):
            return ()
        found: Iterable[Edit] = module(f"fopu._text.markup.{language}").edits(text, shown)
        return found

    return edits


_MARKDOWN = r"\*[^\s*][^*]*+(?<!\s)\*|`[^`]++`|```|~~[^\s~][^~]*+~~|\]\(|<https?:"
# Prose such as "a <b and c> d" or "<user>" has no closing tag, attribute or line break.
_LIKELY_HTML = r"<(?i:/[a-z][\w-]*+>|(?:br|hr|p|li|blockquote) ?/?>|[a-z]\w*+ [a-z-]++=|!--)"

_COLOURS = Step((*disguises.CONTROLS, "§"), disguises.colours)
_DRAWN = (
    Step(tuple(disguises.BLANKS), disguises.blanks),
    Step(tuple(disguises.TURNS), disguises.turned_lines),
)
_ENTITIES = Step(("&",), conventions.entities)
_CHAT = Step(("||", "__"), conventions.spoilers), Step((">",), conventions.quoted_lines)


@cache
def steps(markup: Markup, edition: Edition) -> tuple[Step, ...]:
    if edition > 2:
        shown = Shown.SOURCE if markup == "auto" else Shown.LABELS
        first, drawn = [_COLOURS], [*_DRAWN]
        coded = [Step(("[/",), conventions.post_codes)]
        last = [
            Step(("<@", "<#"), conventions.slack_mentions),
            Step(("://", "www"), conventions.addresses),
            Step(("@",), conventions.mentions),
        ]
    else:
        shown, coded, drawn = Shown.TEXT, [], []
        first = [Step((QUOTE_OPENS, QUOTE_CLOSES), conventions.controls)]
        last = [Step(("://", "www"), conventions.hosts), Step(("@",), conventions.names)]
    if markup == "none":
        return (*first, *drawn) if edition > 2 else ()
    if markup == "html":
        return *first, Step(("<",), _parsed("html", shown)), _ENTITIES, *drawn, *last
    if markup == "bbcode":
        return *first, *coded, Step(("[",), _parsed("bbcode", shown)), _ENTITIES, *drawn, *last
    # Forums let Markdown hold both BBCode and HTML. BBCode is read first, or its [*] would be taken
    # for emphasis. HTML is read last, because Markdown's code shows tags as they are written.
    return (
        *first,
        *([*coded, Step(("[/",), _parsed("bbcode", shown))] if markup == "auto" else []),
        Step(("*", "`", "~~", "](", "<h"), _parsed("markdown", shown, _MARKDOWN)),
        Step(("\\",), conventions.escapes),
        Step(("<",), _parsed("html", shown, _LIKELY_HTML)),
        _ENTITIES,
        *drawn,
        *_CHAT,
        *last,
    )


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
