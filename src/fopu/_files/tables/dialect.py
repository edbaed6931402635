"""Working out how a delimited file is written."""

import csv
import re
import warnings
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import dropwhile, islice

from fopu._base.errors import FopuError, FopuWarning
from fopu._files.tables.base import MAX_ROW_BYTES, too_long
from fopu._files.tables.layout import SAMPLE_ROWS, Record, names_found
from fopu._files.tables.records import Dialect, RecordParser, regular_stretch

_SEPARATORS = ",\t;|"
_SEPARATOR_NAMES = {"tab": "\t", "\\t": "\t", "comma": ",", "semicolon": ";", "pipe": "|"}
_EXCEL_HINT = re.compile(rb'"?sep=([,\t;|])"?[,\t;|]*[\r\n]', re.IGNORECASE)
_SAMPLE_BYTES = 1 << 18


class Opening:
    """The start of a file: enough to hold its titles, its header and a few rows."""

    def __init__(self, blocks: Iterator[bytes], name: str) -> None:
        self.content = b""
        self.is_whole = False
        for block in blocks:
            self.content += block
            if len(self.content) >= _SAMPLE_BYTES and self._has_rows():
                return
            if len(self.content) > MAX_ROW_BYTES:
                if b"\n" not in self.content and b"\r" not in self.content:
                    raise too_long(f"{name}, line 1")
                return
        self.is_whole = True

    def records(self, dialect: Dialect) -> list[Record]:
        """Up to the first bad record, which is named once reading reaches it."""
        found: list[Record] = []
        with suppress(csv.Error):
            parser = RecordParser(self.content, dialect, 1, self.is_whole)
            found.extend(islice(parser, SAMPLE_ROWS))
        return found[1:] if _EXCEL_HINT.match(self.content) else found

    def _has_rows(self) -> bool:
        return max(self.content.count(b"\n"), self.content.count(b"\r")) >= 10


def find_dialect(
    opening: Opening, separator: str | None, suffix: str, expect: Sequence[str]
) -> Dialect:
    if separator is not None:
        candidates = _as_character(separator)
    elif hint := _EXCEL_HINT.match(opening.content):
        candidates = hint[1].decode()
    else:
        usual = "\t" if suffix in (".tsv", ".tab") else ","
        present = [each for each in _SEPARATORS if each.encode() in opening.content]
        candidates = "".join(dict.fromkeys([usual, *present]))

    def fit(dialect: Dialect) -> tuple[int, float]:
        rows = [cells for _, cells in opening.records(dialect)]
        if not rows:
            return 0, 0.0
        width, count = Counter(map(len, rows)).most_common(1)[0]
        named = max(names_found(cells, expect) for cells in rows if len(cells) == width)
        return max(named, names_found(rows[0], expect)), count / len(rows) * (width > 1)

    dialects = [Dialect(each, padded=_is_padded(opening, each)) for each in candidates]
    if "\t" in candidates:
        dialects.append(Dialect("\t", quoted=False))
    return replace(max(dialects, key=fit), quoted=True)


def has_literal_quotes(blocks: Iterator[bytes], name: str) -> bool:
    """Tab-separated files come in two kinds: quoted like CSV, and with no quoting at all.

    The first lines that hold a quote tell which. In the second kind every line is a whole row.
    """
    lines = b""
    for block in blocks:
        has_quote = b'"' in lines
        lines = (lines if has_quote else lines[lines.rfind(b"\n") + 1 :]) + block
        if (has_quote and len(lines) > _SAMPLE_BYTES) or len(lines) > MAX_ROW_BYTES:
            lines = lines[: lines.rfind(b"\n") + 1]
            is_last = False
            break
    else:
        is_last = True
    tabs = [line.count(b"\t") for line in lines.splitlines() if line.strip()]
    lines_are_rows = len(set(dropwhile(lambda count: count == 0, tabs))) == 1  # Below any titles.
    stretch = regular_stretch(lines, Dialect("\t"), is_last)
    if stretch is None:
        return lines_are_rows or not re.search(rb'(^|[\t\n])"[^"]*[\t\n][^"]*"', lines)
    if is_ambiguous := lines_are_rows and len(stretch.starts) < len(tabs):
        message = f"Each line of {name} is a whole row, so its quotes are read as part of the text."
        warnings.warn(message, FopuWarning, stacklevel=2)
    return is_ambiguous


def _is_padded(opening: Opening, separator: str) -> bool:
    if separator.isspace():
        return False
    lines = opening.content[:_SAMPLE_BYTES].splitlines()[:SAMPLE_ROWS]
    outside_quotes = re.sub(rb'"[^"]*"', b"x", b"\n".join(lines))
    padded = outside_quotes.count(f"{separator} ".encode())
    return padded > 10 * len(re.findall(re.escape(separator).encode() + rb"\S", outside_quotes))


def _as_character(separator: str) -> str:
    character = _SEPARATOR_NAMES.get(separator.lower(), separator)
    if len(character) != 1 or not character.isascii() or character in '"\r\n\0':
        raise FopuError(f"The separator must be one ASCII character or 'tab', not {separator!r}.")
    return character
