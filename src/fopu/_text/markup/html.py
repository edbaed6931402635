"""HTML tags, found by turbohtml's tokenizer.

No tree is built: that takes quadratic time on deep nesting, and loses where each tag stood.
"""

from itertools import zip_longest

from turbohtml import TokenType, tokenize

from fopu._text.markup.edits import (
    MENTION,
    QUOTE_CLOSES,
    QUOTE_OPENS,
    Edit,
    end_of_link,
    start_of_code,
)

# Discourse puts quotes and link previews in an aside, and Matrix the answered message in mx-reply.
_QUOTES = frozenset(("blockquote", "aside", "mx-reply"))
_BLOCKS = frozenset(
    "article br caption center dd details div dl dt figcaption figure footer h1 h2 h3 h4 h5 h6 "  # noqa: SIM905
    "header hr li ol p pre section summary table td th tr ul".split()
)
_UNSEEN = frozenset(("script", "style", "title"))
_TEXT, _START_TAG = TokenType.TEXT, TokenType.START_TAG


def edits(text: str) -> list[Edit]:
    # On a single line, a token's column is its place in the text.
    tokens = list(tokenize(text.replace("\n", " ").replace("\r", " "), capture_source=True))
    found: list[Edit] = []
    link = None  # of the open link: its first edit's place in `found`, and its tag
    unseen = False  # whether this token is what a script or the like holds
    for token, following in zip_longest(tokens, tokens[1:]):
        kind, tag = token.type, token.tag
        if kind is _TEXT and not unseen:
            continue
        start, opens, source = token.col, kind is _START_TAG, token.source
        end = start + len(source) if source else following.col if following else len(text)
        unseen = opens and tag in _UNSEEN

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
            if "mention" in classes and "hashtag" not in classes:
                found[first:] = [(opening.col, end, f" {MENTION} ")]
            else:
                found.append(end_of_link(text, found[first][1], start, end, address))
        else:
            link = (len(found), token) if tag == "a" and opens else link
            found.append((start, end, ""))
    return found
