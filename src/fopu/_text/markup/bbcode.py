"""BBCode tags, found by the tokenizer of the `bbcode` package."""

from collections.abc import Iterator
from itertools import zip_longest

from bbcode import Parser

from fopu._text import Edit
from fopu._text.markup.edits import (
    MENTION,
    QUOTE_CLOSES,
    QUOTE_OPENS,
    Shown,
    aside,
    end_of_link,
    inside_code,
    is_prose,
    put_in,
    start_of_code,
)

_CODE = ("code", "icode", "php", "noparse", "plain")
_MENTIONS = ("user", "mention")
_BLOCKS = (
    *("list", "ul", "ol", "li", "*", "table", "tr", "td", "th", "hr"),
    *("center", "left", "right", "indent", "details", "heading"),
)
_INLINE = (
    *("b", "i", "u", "s", "strike", "sub", "sup", "color", "size", "font", "highlight"),
    *("spoiler", "ispoiler", "email", "img", "attach", "media", "video", "youtube"),
)

_PARSER = Parser(install_defaults=False)
for _name in ("quote", "url", *_CODE, *_MENTIONS, *_BLOCKS, *_INLINE):
    _PARSER.add_simple_formatter(_name, "")


def edits(text: str, shown: Shown) -> Iterator[Edit]:
    end, code = 0, None
    label_start, address = 0, ""
    # The tokenizer would shorten each "\r\n", and so lose its place in the text.
    tokens = _PARSER.tokenize(text.replace("\r", " "))
    for (kind, tag, options, source), following in zip_longest(tokens, tokens[1:]):
        start, end, opens = end, end + len(source), kind == Parser.TOKEN_TAG_START
        if code and (opens or tag != code):
            yield from inside_code(text, start, end)
        elif tag in _CODE:
            code = tag if opens else None
            yield start_of_code(text, start, end) if opens else (start, end, "")
        elif tag == "quote":
            yield start, end, QUOTE_OPENS if opens else QUOTE_CLOSES
        elif tag == "url" and not opens:
            yield end_of_link(text, label_start if address else start, start, end, address)
            address = ""
        elif tag:
            if tag == "url":
                label_start, address = end, options.get("url", "")
            # An address between these tags must not run on into the word after it.
            yield start, end, "\n" if tag in _BLOCKS else " " if tag == "img" else ""
        elif following and following[0] == Parser.TOKEN_TAG_END and following[1] in _MENTIONS:
            yield start, end, source if shown and is_prose(source) else f" {MENTION} "
        if shown is Shown.SOURCE and opens and not code and " " in source:
            held = (it.partition(", post:")[0] for it in options.values())  # as Discourse adds
            yield from put_in(end, [aside(text, it, start, end) for it in held if is_prose(it)])
