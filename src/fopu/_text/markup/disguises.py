"""What a chat draws otherwise than it was typed: colour codes, blanks and reversed lines."""

import re
from collections.abc import Iterator

from fopu._text import Edit
from fopu._text.markup.edits import Match, Step, replacing

_CONTROLS = "".join(map(chr, [*range(9), *range(14, 32), 127]))
# Braille's empty cell and Hangul's fillers.
_BLANKS = "\u2800\u3164\u115f\u1160\uffa0"
# The marks that start an override, or a stretch that runs from right to left.
_TURNS = "\u202b\u202d\u202e\u2067"

_COLOUR = (
    r"\x03(?:\d\d?(?:,\d\d?)?)?|\x04[0-9A-Fa-f]{6}(?:,[0-9A-Fa-f]{6})?"  # IRC
    r"|\x1b\[[0-9;]{0,30}m"  # terminals, and Discord's code blocks
    rf"|[{_CONTROLS}]"
    r"|(?<![\w§])§(?P<word>[A-Za-z]\w++)(?!§)|§[0-9A-FK-ORXa-fk-orx]"  # Minecraft
)
_TURNED_LINE = re.compile(rf"^[^\n{_TURNS}]*+[{_TURNS}].*", re.MULTILINE)
_DIRECTION_MARK = re.compile("[\u200e\u200f\u202a-\u202e\u2066-\u2069]")
_RIGHT_TO_LEFT = "\u0590-\u08ff\ufb1d-\ufdff\ufe70-\ufefc"
_RIGHT_TO_LEFT_RUN = re.compile(f"[{_RIGHT_TO_LEFT}](?:[ {_RIGHT_TO_LEFT}]*[{_RIGHT_TO_LEFT}])?")


def _uncoloured(found: Match) -> str:
    # "§cidiot" starts with a colour in Minecraft, and elsewhere "§fool" is shown as typed.
    return f"{word[1:]} {word}" if (word := found["word"]) else ""


def _turned_lines(text: str) -> Iterator[Edit]:
    for found in _TURNED_LINE.finditer(text):
        yield *found.span(), _as_drawn(found[0])
    # An override ends with its line in a chat, but runs on to the end of an HTML paragraph.
    _, override, rest = text.rpartition("\u202e")
    if override and "\u202c" not in rest and (below := rest.partition("\n")[2].strip()):
        yield len(text), len(text), f"\n{below[::-1]}"


def _as_drawn(line: str) -> str:
    """Its letters in the order in which they are read off the screen."""
    from bidi import get_display

    drawn = _DIRECTION_MARK.sub("", get_display(line, base_dir="L"))
    return _RIGHT_TO_LEFT_RUN.sub(lambda run: run[0][::-1], drawn)


COLOURS = replacing(f"{_CONTROLS}§", _COLOUR, _uncoloured)
DRAWN = replacing(_BLANKS, f"[{_BLANKS}]", " "), Step(_TURNS, _turned_lines)
