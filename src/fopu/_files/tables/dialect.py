"""How a delimited file is written: its separator, and what its quotes mean.

The sniffers of `csv`, DuckDB and CleverCSV misread padded fields, literal quotes or one column.
"""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import dropwhile, islice

import numpy as np

from fopu._base.errors import FopuError, warn
from fopu._files.tables.base import MAX_ROW_BYTES, Positions, Record
from fopu._files.tables.decoding import TextFile, read_block, read_line
from fopu._files.tables.layout import SAMPLE_ROWS, names_found

_SEPARATOR_NAMES = {"tab": "\t", "\\t": "\t", "comma": ",", "semicolon": ";", "pipe": "|"}
_EXCEL_HINT = re.compile(r'"?sep=([,\t;|])"?[,\t;|]*[\r\n]', re.IGNORECASE)
_SAMPLE_SIZE = 1 << 20
_BLOCKS_SEARCHED_FOR_ESCAPES = 64
_ESCAPE = re.compile(r"\\(.)", re.DOTALL)
_NAMED_ESCAPES = {"N": "", "0": "", "n": "\\\n", "r": "\\\r", "t": "\\\t"}  # \N is NULL


@dataclass(frozen=True)
class Dialect:
    separator: str
    quoted: bool = True  # Otherwise a quote is a character like any other.
    padded: bool = False  # A space follows each separator.
    escaped: bool = False  # A backslash makes the next character plain, as in MySQL's exports.

    def records(self, lines: Iterable[str], line: int = 1) -> Iterator[tuple[Record, int]]:
        """Each record, with the line of the next. A quote inside a bare field is forgiven."""
        csv.field_size_limit(max(csv.field_size_limit(), 4 * MAX_ROW_BYTES))
        reader = csv.reader(
            map(_with_plain_escapes, lines) if self.escaped else lines,
            delimiter=self.separator,
            escapechar="\\" if self.escaped else None,
            quoting=csv.QUOTE_MINIMAL if self.quoted else csv.QUOTE_NONE,
            skipinitialspace=self.padded,
            strict=True,
        )
        start = line
        for cells in reader:
            yield (start, cells), (start := line + reader.line_num)

    def record_bounds(self, block: bytes) -> Positions | None:
        """The line, from 0, at which each record starts, and last the number of lines.

        None unless each quote opens a field, closes one or is doubled, as RFC 4180 has it. Only
        then does a line end lie inside a field exactly when an odd number of quotes precedes it.
        """
        data = np.frombuffer(block if block.endswith(b"\n") else block + b"\n", np.uint8)
        ends = np.flatnonzero(data == ord("\n"))
        quotes = np.flatnonzero(data == ord('"')) if self.quoted else ends[:0]
        neighbours = data[np.concatenate([quotes[::2] - 1, quotes[1::2] + 1])]
        if len(quotes) % 2 or neighbours.tobytes().strip(f'"\r\n{self.separator}'.encode()):
            return None
        return np.append(0, np.flatnonzero(np.searchsorted(quotes, ends) % 2 == 0) + 1)


def sniff(
    file: TextFile, separator: str | None, expect: Sequence[str]
) -> tuple[Dialect, list[Record]]:
    """The dialect that best shows the expected names and even rows, and the first records."""
    with file.open() as text:
        opening = read_block(text, _SAMPLE_SIZE).decode()
    lines = io.StringIO(opening, newline="").readlines()
    hint = _EXCEL_HINT.match(opening)

    def sample(dialect: Dialect) -> list[Record]:
        found: list[Record] = []
        with suppress(csv.Error):  # A bad record is named once reading reaches it.
            records = (record for record, _ in dialect.records(lines) if record[1])
            found.extend(islice(records, bool(hint), SAMPLE_ROWS))
        return found

    def fit(dialect: Dialect) -> tuple[int, float]:
        rows = [cells for _, cells in sample(dialect)] or [[]]
        width, count = Counter(map(len, rows)).most_common(1)[0]
        named = max(names_found(row, expect) for row in rows if len(row) in (width, len(rows[0])))
        return named, count / len(rows) * (width > 1)

    if separator is not None:
        separators = _as_character(separator)
    else:
        usual = "\t" if file.suffix in (".tsv", ".tab") else ","
        separators = hint[1] if hint else usual + ",\t;|".replace(usual, "")
    with_escapes = _first_with_escaped_quote(file)
    dialects = [
        Dialect(each, padded=_is_padded(lines, each), escaped=_is_escaped(with_escapes, each))
        for each in separators
    ]
    best = max(dialects + [Dialect("\t", quoted=False)] * ("\t" in separators), key=fit)
    if best.separator == "\t" and not best.escaped:
        best = replace(best, quoted=not _has_literal_quotes(file))
    return best, sample(best)


def lines_within_limit(text: io.BufferedReader) -> Iterator[bytes]:
    """The lines that a record which is still open may run on into."""
    size = 0
    while size <= MAX_ROW_BYTES and (line := read_line(text)):
        size += len(line)
        yield line


def with_quotes_closed(block: bytes, text: io.BufferedReader) -> bytes:
    """The block, and the lines after it up to one that makes its quotes even in number."""
    parts = [block]
    if np.count_nonzero(np.frombuffer(block, np.uint8) == ord('"')) % 2:
        for line in lines_within_limit(text):
            parts.append(line)
            if line.count(b'"') % 2:
                break
    return b"".join(parts)


def _has_literal_quotes(file: TextFile) -> bool:
    """Tab-separated files come in two kinds: quoted like CSV, and with no quoting at all.

    The first lines that hold a quote tell which. In the second kind every line is a whole row.
    """
    with file.open() as text:
        blocks = iter(lambda: read_block(text, _SAMPLE_SIZE), b"")
        first = next((block for block in blocks if b'"' in block), b"")
        lines = re.sub(rb"\r\n?", b"\n", with_quotes_closed(first + next(blocks, b""), text))
    tabs = [line.count(b"\t") for line in lines.splitlines() if line.strip()]
    lines_are_rows = len(set(dropwhile(lambda count: count == 0, tabs))) == 1  # Below any titles.
    bounds = Dialect("\t").record_bounds(lines)
    if bounds is None:
        return lines_are_rows or not re.search(rb'(^|[\t\n])"[^"]*[\t\n][^"]*"', lines)
    if is_ambiguous := lines_are_rows and bool((np.diff(bounds) > 1).any()):
        warn(f"Each line of {file.name} is a whole row, so its quotes count as part of the text.")
    return is_ambiguous


def _first_with_escaped_quote(file: TextFile) -> bytes:
    """The first block that has a quote behind a backslash, from the start of a record."""
    with file.open() as text:
        for _ in range(_BLOCKS_SEARCHED_FOR_ESCAPES):
            block = with_quotes_closed(read_block(text, _SAMPLE_SIZE), text)
            if b'\\"' in block or not block:
                return block
    return b""


def _is_escaped(opening: bytes, separator: str) -> bool:
    """Whether the quotes are in order without the escaped ones, and not with them."""

    def is_in_order(content: bytes) -> bool:
        closed = content + b'"' * (content.count(b'"') % 2)  # It may end inside a field.
        return Dialect(separator).record_bounds(closed) is not None

    bare = re.sub(rb"(?s)\\.", b"x", opening)
    return b'"' in bare and is_in_order(bare) and not is_in_order(opening)


def _with_plain_escapes(line: str) -> str:
    return _ESCAPE.sub(lambda escape: _NAMED_ESCAPES.get(escape[1], escape[0]), line)


def _is_padded(lines: list[str], separator: str) -> bool:
    """Quoted fields are often left unpadded, and so is the header, given a few padded rows."""
    header, _, rows = re.sub(r'"[^"]*"', '"', "".join(lines[:SAMPLE_ROWS])).partition("\n")
    padded = rows.count(f"{separator} ") + 3 * (f"{separator} " in header)
    bare = len(re.findall(re.escape(separator) + r'[^\s"]', rows))
    return not separator.isspace() and padded > max(10 * bare, 2)


def _as_character(separator: str) -> str:
    character = _SEPARATOR_NAMES.get(separator.lower(), separator)
    if len(character) != 1 or not character.isascii() or character in '"\r\n\0':
        raise FopuError(f"The separator must be one ASCII character or 'tab', not {separator!r}.")
    return character
