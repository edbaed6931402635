"""What every kind of markup is read into: edits to the text.

Whatever no edit covers stays as it was written, so markup that is not understood hides nothing.
"""

import re
from collections.abc import Iterator

# Replace `text[start:end]` with a string. A step gives its edits in order, with no overlap.
Edit = tuple[int, int, str]

# Control characters that stand around a quote until it is taken out of the text.
QUOTE_OPENS, QUOTE_CLOSES = "\x0e", "\x0f"
# Signs rather than words, so that they mean the same in every language and no word is taught.
MENTION, CODE = "@", "\N{KEYBOARD}"

_REST_OF_WORD = re.compile(r"[^\W_]*")
_SHOWN_ADDRESS = re.compile(r"(?:<[^<>]*+>)?(?:https?://|www\.)")  # Mastodon wraps it in a span
_OPENS_TAG = re.compile(r"[<\[]")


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
