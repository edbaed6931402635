"""What forums and chats mark without a grammar: one pattern finds each of these."""

import re
from collections.abc import Iterator
from functools import lru_cache
from html import unescape

from fopu._text.markup.edits import MENTION, QUOTE_CLOSES, QUOTE_OPENS, Edit
from fopu._text.tokens import LINK

_CONTROLS = re.compile(f"[{QUOTE_OPENS}{QUOTE_CLOSES}]")
_ESCAPE = re.compile(r"\\([*_~`|<\[])")
_SPOILER = re.compile(r"\|\|[^|\n]++\|\||__[^_\n]++__")
_ENTITY = re.compile(r"&(?:[A-Za-z][A-Za-z0-9]{1,31}|#[0-9]{1,8}|#[xX][0-9A-Fa-f]{1,8});")
# Only marked lines are quoted, although CommonMark adds the line below: that is mostly the reply.
# Faces such as >_< and >:( are no quotes.
_QUOTED_LINE = re.compile(r"^( {0,3}>(?![_.:<=])[> ]*+).*", re.MULTILINE)
_ADDRESS = re.compile(
    r"(?:https?://|Https?://|HTTPS?://|www\.(?<!\wwww\.))(?:[\w.:%-]++@)?(?:www\.)?"
    r"(?P<host>[A-Za-z0-9-]++(?:\.[A-Za-z0-9-]++)++)(?:[/?#:](?:[!#-;=?-~]*[A-Za-z0-9/=])?)?"
)
# "you @sshole" and "you @idiot" are abuse, so a bare name counts only where a post addresses it.
_MENTION = re.compile(
    r"@(?<![\w@]@)(?:"
    r"(?<=<@)[!&]?[0-9]++(?=>)"  # Discord's <@123>
    r"|[\w.-]++[@:][\w-]++(?:\.[\w-]++)++|[^\W_]*+_\w*+"  # a name with a server or a "_"
    r"|(?<![^\n]@)\w++(?:[,:]? ++@\w++)*+(?![.@]\w)(?=[,:]? ++\S))"  # those that open a line
)
_unescape = lru_cache(256)(unescape)


def controls(text: str) -> Iterator[Edit]:
    """Blank the characters that stand for quotes here, so that a post cannot bring its own."""
    return ((*found.span(), " ") for found in _CONTROLS.finditer(text))


def escapes(text: str) -> Iterator[Edit]:
    for found in _ESCAPE.finditer(text):
        yield *found.span(), " " if found[1] in "<[" else found[1]


def spoilers(text: str) -> Iterator[Edit]:
    """||Spoilers|| and __underlining__, which chats allow inside a word."""
    for found in _SPOILER.finditer(text):
        yield found.start(), found.start() + 2, ""
        yield found.end() - 2, found.end(), ""


def entities(text: str) -> Iterator[Edit]:
    return ((found.start(), found.end(), _unescape(found[0])) for found in _ENTITY.finditer(text))


def quoted_lines(text: str) -> Iterator[Edit]:
    for found in _QUOTED_LINE.finditer(text):
        yield *found.span(1), QUOTE_OPENS
        yield found.end(), found.end(), QUOTE_CLOSES


def addresses(text: str) -> Iterator[Edit]:
    for found in _ADDRESS.finditer(text):
        yield *found.span(), f" {LINK}{found['host'].lower()} "


def mentions(text: str) -> Iterator[Edit]:
    return ((*found.span(), MENTION) for found in _MENTION.finditer(text))
