"""Markdown's emphasis, links and code, found by pulldown-cmark."""

import re
from collections.abc import Iterator
from typing import Any

import numpy as np
import pyromark

from fopu._text import Edit
from fopu._text.markup.edits import Shown, aside, end_of_link, inside_code, put_in, start_of_code

# The parser is not shown quotes, lists and indents. Deep nesting takes it quadratic time, and what
# it would take for indented code is mostly prose.
_LINE_PREFIX = re.compile(r"^(?:[ \t>]|(?:[-+*]|[0-9]{1,9}[.)])[ \t])++(?=\S)", re.MULTILINE)
_MARK_WIDTHS = {"Emphasis": 1, "Strong": 2}
_SPACE = re.compile(r"\s|\Z")


def edits(text: str, shown: Shown) -> list[Edit]:
    found: list[Edit] = []
    labels: list[tuple[int, dict[str, str]]] = []  # each open link, and where its label starts
    last_end = space = 0
    for event, start, end in _events(text):
        match event:
            case {"Start": "Emphasis" | "Strong" | "Strikethrough" as mark}:
                width = _MARK_WIDTHS.get(mark) or 1 + (text[start + 1] == "~")
                if space <= start:
                    space = next(_SPACE.finditer(text, start)).start()
                # CommonMark would take the stars of "f*ck this sh*t" for emphasis.
                if not (space < end and text[start] == "*" and _cuts_a_word(text, start, end)):
                    found += (start, start + width, ""), (end - width, end, "")
            case {"Start": {"Link": link} | {"Image": link}} if text[start] != "<":
                last_end = start + 1 + (text[start] == "!")
                labels.append((last_end, link))
                found.append((start, last_end, ""))
                continue
            case {"End": "Link" | "Image"} if text[start] != "<":
                label_start, link = labels.pop()
                found.append(end_of_link(text, label_start, last_end, end, link["dest_url"]))
                asides = [aside(text, it, last_end, end) for it in _inside(link, shown) if it]
                found += put_in(found[-1][1], asides)
            case {"Start": {"Link": _}}:  # <https://example.org>, which is no HTML tag
                found += (start, start + 1, " "), (end - 1, end, " ")
            case {"Code": _} | {"Start": {"CodeBlock": {"Fenced": _}}}:
                found += _code(text, start, end, is_block="Start" in event)
        last_end = end
    return sorted(found, key=lambda edit: edit[:2] if shown else edit)


def _inside(link: dict[str, str], shown: Shown) -> list[str]:
    """Its title, and what stands in place of an address."""
    no_address = shown is Shown.SOURCE and not re.match(r"\S*//|[#/]\S*$", link["dest_url"])
    return [link["title"], link["dest_url"] * no_address] if shown else []


def _events(text: str) -> Iterator[tuple[Any, int, int]]:
    """Each event, with its start and end in characters. The parser counts bytes."""
    flat = _LINE_PREFIX.sub(lambda prefix: "," * len(prefix[0]), text.replace("\r", "\n"))
    utf8 = np.frombuffer(flat.encode() + b" ", np.uint8)
    places = range(len(utf8)) if flat.isascii() else (np.cumsum(utf8 >> 6 != 2) - 1).tolist()
    options = pyromark.Options.ENABLE_STRIKETHROUGH
    for event, where in pyromark.events_with_range(flat, options=options):
        yield event, places[where["start"]], places[where["end"]]


def _cuts_a_word(text: str, start: int, end: int) -> bool:
    return text[start - 1 : start].isalpha() or text[end : end + 1].isalpha()


def _code(text: str, start: int, end: int, is_block: bool) -> list[Edit]:
    source, fence = text[start:end], text[start]
    first = end - len(source.lstrip(fence))
    last = max(first, start + len(source.rstrip(fence)))
    opening = start_of_code(text, start, first)
    return [opening, *inside_code(text, first, last), (last, end, "\n" if is_block else "")]
