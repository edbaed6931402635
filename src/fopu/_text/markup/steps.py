"""Which steps read which markup, in what order, and how a post shows that it needs one."""

import re
from collections.abc import Callable, Iterable
from functools import cache
from importlib import import_module
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fopu._base.arrays import Bools
from fopu._base.jit import kernel
from fopu._text import Texts
from fopu._text.markup import conventions
from fopu._text.markup.edits import QUOTE_CLOSES, QUOTE_OPENS, Edit

Markup = Literal["auto", "html", "markdown", "bbcode", "none"]
_Edits = Callable[[str], Iterable[Edit]]


class Step(NamedTuple):
    signs: tuple[str, ...]  # a text with none of these has nothing for the step
    edits: _Edits


def _parsed(language: str, evidence: str = "") -> _Edits:
    """A parser's edits, for texts that match `evidence`. It is imported for the first of them."""
    pattern, module = re.compile(evidence), cache(import_module)

    def edits(text: str) -> Iterable[Edit]:
        return module(f"fopu._text.markup.{language}").edits(text) if pattern.search(text) else ()

    return edits


_CONTROLS = Step((QUOTE_OPENS, QUOTE_CLOSES), conventions.controls)
_MARKDOWN = Step(
    ("*", "`", "~~", "](", "<h"),
    _parsed("markdown", r"\*[^\s*][^*]*+(?<!\s)\*|`[^`]++`|```|~~[^\s~][^~]*+~~|\]\(|<https?:"),
)
_ESCAPES = Step(("\\",), conventions.escapes)
_BBCODE = Step(("[/",), _parsed("bbcode"))
# Prose such as "a <b and c> d" or "<user>" has no closing tag, attribute or line break.
_LIKELY_HTML = Step(
    ("<",),
    _parsed(
        "html",
        r"<(?i:/[a-z][\w-]*+>|(?:br|hr|p|li|blockquote) ?/?>|[a-z]\w*+ [a-z-]++=|!--)",
    ),
)
_ENTITIES = Step(("&",), conventions.entities)
_CHAT = Step(("||", "__"), conventions.spoilers), Step((">",), conventions.quoted_lines)
_LINKS = Step(("://", "www"), conventions.addresses), Step(("@",), conventions.mentions)

# Forums let Markdown hold both BBCode and HTML. BBCode is read first, or its [*] would be taken for
# emphasis. HTML is read last, because Markdown's code shows tags as they are written.
_MIXED = _CONTROLS, _BBCODE, _MARKDOWN, _ESCAPES, _LIKELY_HTML, _ENTITIES, *_CHAT, *_LINKS
STEPS: dict[Markup, tuple[Step, ...]] = {
    "auto": _MIXED,
    "markdown": tuple(step for step in _MIXED if step is not _BBCODE),
    "html": (_CONTROLS, Step(("<",), _parsed("html")), _ENTITIES, *_LINKS),
    "bbcode": (_CONTROLS, Step(("[",), _parsed("bbcode")), _ENTITIES, *_LINKS),
    "none": (),
}


def candidates(texts: Texts, markup: Markup) -> list[int]:
    """The rows that may have a sign of one of the steps. Most plain posts never reach Python."""
    rows: list[int] = np.flatnonzero(_has_pair(texts.offsets, texts.utf8, _pairs(markup))).tolist()
    return rows


@cache
def _pairs(markup: Markup) -> Bools:
    """Whether a sign ends in each pair of bytes."""
    pairs = np.zeros((256, 256), np.bool_)
    for step in STEPS[markup]:
        for sign in step.signs:
            pairs[ord(sign[-2]) if sign[1:] else slice(None), ord(sign[-1])] = True
    return pairs.ravel()


@kernel
def _has_pair(offsets: NDArray[np.int64], utf8: NDArray[np.uint8], pairs: Bools) -> Bools:
    found = np.zeros(len(offsets) - 1, np.bool_)
    for text in range(len(found)):
        last, has = np.uint64(0), False
        for at in range(np.uint64(offsets[text]), np.uint64(offsets[text + 1])):
            has |= pairs[last << np.uint64(8) | np.uint64(utf8[at])]
            last = np.uint64(utf8[at])
        found[text] = has
    return found
