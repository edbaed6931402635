"""What forums and chats mark without a grammar: one pattern finds each of these."""

import re
from collections.abc import Iterator
from functools import lru_cache
from html import unescape
from urllib.parse import unquote

from fopu._text import Edit
from fopu._text.markup.edits import MENTION, QUOTE_CLOSES, QUOTE_OPENS, replacing
from fopu._text.tokens import LINK

_SPOILER = re.compile(r"\|\|[^|\n]++\|\||__[^_\n]++__")
_ENTITY = r"&(?:[A-Za-z][A-Za-z0-9]{1,31}|#[0-9]{1,8}|#[xX][0-9A-Fa-f]{1,8});"
# Only marked lines are quoted, although CommonMark adds the line below: that is mostly the reply.
# Faces such as >_< and >:( are no quotes.
_QUOTED_LINE = re.compile(r"^( {0,3}>(?![_.:<=])[> ]*+).*", re.MULTILINE)
_ADDRESS = re.compile(
    r"(?:https?://|Https?://|HTTPS?://|www\.(?<!\wwww\.))(?P<user>[\w.:%-]++@)?(?:www\.)?"
    r"(?P<host>[A-Za-z0-9-]++(?:\.[A-Za-z0-9-]++)++)(?:[/?#:](?:[!#-;=?-~]*[A-Za-z0-9/=])?)?"
)
# "you @sshole" and "you @idiot" are abuse, so a bare name counts only where a post addresses it.
_MENTION = re.compile(
    r"@(?<![\w@]@)(?:"
    r"(?<=<@)[!&]?[0-9]++(?=>)"  # Discord's <@123>
    r"|[\w.-]++[@:][\w-]++(?:\.[\w-]++)++|[^\W_]*+_\w*+"  # a name with a server or a "_"
    r"|(?<![^\n]@)\w++(?:[,:]? ++@\w++)*+(?![.@]\w)(?=[,:]? ++\S))"  # those that open a line
)
_POST_CODE = re.compile(r"(?::[uom])?:(?P<code>[a-z0-9]{5,10})(?=\])")
_CODED_TAG = re.compile(rf"\[/[\w*]++{_POST_CODE.pattern}")
_BEFORE_AN_ADDRESSEE = re.compile(r"(?:^[ @]*|<)\Z", re.MULTILINE)
_MOST_WORDS_IN_A_NAME = 2
_unescape = lru_cache(256)(unescape)

ESCAPES = replacing("\\", r"\\([*_~`|<\[])", lambda found: " " if found[1] in "<[" else found[1])
ENTITIES = replacing("&", _ENTITY, lambda found: _unescape(found[0]))
SLACK_NAMES = replacing(["<@", "<#"], r"<[@#][UWC][A-Z0-9]{6,12}(?:\|[\w.-]*+)?>", f" {MENTION} ")
# Edition 2 keeps only the host of an address, and reads no name.
HOSTS = replacing(["://", "www"], _ADDRESS.pattern, lambda it: f" {LINK}{it['host'].lower()} ")
NAMES = replacing("@", _MENTION.pattern, MENTION)


def spoilers(text: str) -> Iterator[Edit]:
    """||Spoilers|| and __underlining__, which chats allow inside a word."""
    for found in _SPOILER.finditer(text):
        yield found.start(), found.start() + 2, ""
        yield found.end() - 2, found.end(), ""


def quoted_lines(text: str) -> Iterator[Edit]:
    for found in _QUOTED_LINE.finditer(text):
        yield *found.span(1), QUOTE_OPENS
        yield found.end(), found.end(), QUOTE_CLOSES


def post_codes(text: str) -> Iterator[Edit]:
    """phpBB stores each tag with its post's code, as in [b:1a2b3c4d]."""
    if closing := _CODED_TAG.search(text):
        for found in _POST_CODE.finditer(text):
            if found["code"] == closing["code"]:
                yield *found.span(), ""


def addresses(text: str) -> Iterator[Edit]:
    """The host becomes one token. The path stays, and so does a host that spells a sentence."""
    for found in _ADDRESS.finditer(text):
        host, (start, end), path = found["host"].lower(), found.span(), found.end("host")
        words = host.replace("-", ".").split(".")[:-1]
        spelled = " ".join(words) if len(words) > _MOST_WORDS_IN_A_NAME + 1 else ""
        yield start, path, " ".join(["", *filter(None, [found["user"], spelled]), LINK + host])
        if "%" in text[path:end]:
            yield path, end, "+".join(unquote(text[path:end]).split())
        yield end, end, " "


def mentions(text: str) -> Iterator[Edit]:
    """Whom a post addresses is not read, or a harassed member's name would come to mean abuse.

    A handle further on may be where spam sends its readers, so it becomes a token, as a host does.
    """
    for found in _MENTION.finditer(text):
        start, name = found.start(), found[0]
        if any(word.count("_") >= _MOST_WORDS_IN_A_NAME for word in name.split()):
            yield start, start + 1, f"{MENTION} "
        elif _BEFORE_AN_ADDRESSEE.search(text, max(start - 8, 0), start):
            yield *found.span(), MENTION
        else:
            yield *found.span(), f"{LINK}{name.lower()} "
