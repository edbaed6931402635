"""HTML tags, found by turbohtml's tokenizer.

No tree is built: that takes quadratic time on deep nesting, and loses where each tag stood.
"""

import re
from itertools import zip_longest

from turbohtml import Token, TokenType, tokenize

from fopu._text import Edit
from fopu._text.markup.edits import (
    MENTION,
    QUOTE_CLOSES,
    QUOTE_OPENS,
    Shown,
    aside,
    end_of_link,
    is_prose,
    put_in,
    start_of_code,
)

# Discourse puts quotes and link previews in an aside, and Matrix the answered message in mx-reply.
_QUOTES = frozenset(("blockquote", "aside", "mx-reply"))
_BLOCKS = frozenset(
    "article br caption center dd details div dl dt figcaption figure footer h1 h2 h3 h4 h5 h6 "  # noqa: SIM905
    "header hr li ol p pre section summary table td th tr ul".split()
)
_UNSEEN = frozenset(("script", "style", "title"))
_LABELS = frozenset(("alt", "title", "aria-label"))
_SPACE, _TAG = re.compile(r"\s"), re.compile(r"<[^<>]*+>")
_TEXT, _START_TAG = TokenType.TEXT, TokenType.START_TAG


def edits(text: str, shown: Shown) -> list[Edit]:
    # On a single line, a token's column is its place in the text.
    tokens = list(tokenize(text.replace("\n", " ").replace("\r", " "), capture_source=True))
    found: list[Edit] = []
    link = None  # of the open link: its first edit's place in `found`, and its tag
    unseen = False  # whether this token is what a script or the like holds
    asides: list[str] = []  # they wait for the end of the word, which their tag may be inside
    for token, following in zip_longest(tokens, tokens[1:]):
        kind, tag = token.type, token.tag
        if kind is _TEXT and not unseen and not asides:
            continue
        start, opens, source = token.col, kind is _START_TAG, token.source
        end = start + len(source) if source else following.col if following else len(text)
        if kind is _TEXT and not unseen:
            if space := _SPACE.search(text, max(start, found[-1][1]), end):
                found += put_in(space.start(), asides)
                asides = []
            continue
        unseen = opens and tag in _UNSEEN
        if asides and (tag in _BLOCKS or tag in _QUOTES):
            found += put_in(start, asides)
            asides = []
        if shown and (opens or not tag):
            asides += [aside(text, words, start, end) for words in _inside(token, shown)]

        if tag in _BLOCKS:
            found.append((start, end, "\n"))
        elif tag in _QUOTES:
            found.append((start, end, QUOTE_OPENS if opens else QUOTE_CLOSES))
        elif tag == "code" and opens:
            found.append(start_of_code(text, start, end))
        elif tag == "img":
            is_emoji = "emoji" in (token.attr("class") or "")
            found.append((start, start, f" {token.attr('alt') or ''} " if is_emoji else " "))
            address = "" if is_emoji else token.attr("src") or ""
            found.append(end_of_link(text, start, start, end, address))
        elif tag == "a" and not opens and link:
            (first, opening), link = link, None
            classes = (opening.attr("class") or "").split()
            address = "" if "hashtag" in classes else opening.attr("href") or ""
            is_name = "mention" in classes and "hashtag" not in classes
            if is_name and not (shown and is_prose(_TAG.sub("", text[found[first][1] : start]))):
                found[first:] = [(opening.col, end, f" {MENTION} ")]
            else:
                found.append(end_of_link(text, found[first][1], start, end, address))
        else:
            link = (len(found), token) if tag == "a" and opens else link
            found.append((start, end, ""))
    return found + put_in(len(text), asides)


def _inside(token: Token, shown: Shown) -> list[str]:
    """The words that a tag, a comment or a script holds for a reader."""
    if token.type is not _START_TAG:
        return [token.data] if shown is Shown.SOURCE and token.data else []
    attributes = token.attrs or []
    is_emoji = token.tag == "img" and "emoji" in (token.attr("class") or "")
    labels = {value: None for name, value in attributes if name in _LABELS and value}
    if is_emoji:
        labels.pop(token.attr("alt") or "", None)  # it is read in the emoji's place
    if shown is Shown.LABELS:
        return list(labels)
    others = [value for name, value in attributes if name not in _LABELS and value and " " in value]
    bare = " ".join([token.tag or "", *(name for name, value in attributes if not value)])
    return [*labels, *filter(is_prose, [*others, bare])]
