"""The objects in a JSON file, each with its line: in one array, one after another, or wrapped."""

import json
import re
from collections.abc import Iterator, Sequence
from typing import Any, TypeAlias

from fopu._base.errors import FopuError
from fopu._files.tables.base import MAX_ROW_BYTES, listed, too_long
from fopu._files.tables.layout import names_found

MAX_DOCUMENT_BYTES = 64 << 20

JsonRecord: TypeAlias = tuple[int, dict[str, Any]]

_DECODER = json.JSONDecoder(strict=False)
_SPACE = re.compile(r"[ \t\r\n\ufeff]*")


class Scanner:
    """Decodes one value at a time, holding little more than that value in memory."""

    def __init__(self, blocks: Iterator[bytes], name: str, line: int = 1) -> None:
        self._blocks = blocks
        self._name = name
        self._text = ""
        self._at = 0
        self.line = line

    def peek(self) -> str:
        """The next character that is not a space, or "" at the end."""
        while True:
            if spaces := _SPACE.match(self._text, self._at):
                self._advance(spaces.end())
            if self._at < len(self._text) or not self._read_more():
                return self._text[self._at : self._at + 1]

    def skip(self, character: str) -> bool:
        if found := self.peek() == character:
            self._at += 1
        return found

    def record(self, limit: int = MAX_ROW_BYTES) -> JsonRecord:
        if self.peek() != "{":
            raise self.error('expected an object for each row, such as {"text": ...}')
        while True:
            try:
                value, end = _DECODER.raw_decode(self._text, self._at)
            except json.JSONDecodeError as error:
                is_cut = error.pos > len(self._text) - 16 or error.msg.startswith("Unterminated")
                if is_cut and len(self._text) - self._at > limit:
                    raise self._too_long(limit) from error
                if not (is_cut and self._read_more()):
                    raise self.error(f"not valid JSON ({error.msg.lower()})") from error
            except (RecursionError, ValueError) as error:
                raise self.error("the JSON is nested too deeply, or has a huge number") from error
            else:
                line = self.line
                self._advance(end)
                return line, value

    def error(self, problem: str) -> FopuError:
        return FopuError(f"{self._name}, line {self.line}: {problem}.")

    def _too_long(self, limit: int) -> FopuError:
        if limit == MAX_ROW_BYTES:
            return too_long(f"{self._name}, line {self.line}")
        return self.error(f"one JSON object is over the limit of {limit >> 20} MiB; use JSON Lines")

    def _advance(self, to: int) -> None:
        self.line += self._text.count("\n", self._at, to)
        self._at = to

    def _read_more(self) -> bool:
        """At least double what is pending, so that a long value is not parsed many times."""
        pending = [self._text[self._at :]]
        added = 0
        for block in self._blocks:
            pending.append(block.decode())
            added += len(pending[-1])
            if added > len(pending[0]):
                break
        self._text, self._at = "".join(pending), 0
        return added > 0


def records_in_sequence(scanner: Scanner) -> Iterator[JsonRecord]:
    while scanner.peek():
        yield scanner.record()
        scanner.skip(",")


def records_in_array(scanner: Scanner) -> Iterator[JsonRecord]:
    while scanner.skip("["):
        while not scanner.skip("]"):
            if not scanner.peek():
                raise scanner.error("the file ends before its array does")
            yield scanner.record()
            scanner.skip(",")
    if scanner.peek():
        raise scanner.error("there is more after the end of the array")


def wrapped_rows(
    document: dict[str, Any], expect: Sequence[str], name: str
) -> list[dict[str, Any]] | None:
    """The rows in an object that wraps a table, as APIs and pandas write. None if it is one row."""
    values = list(document.values())
    if isinstance(document.get("columns"), list) and _is_list_of(list, document.get("data")):
        columns = list(map(str, document["columns"]))
        if all(len(row) == len(columns) for row in document["data"]):
            return [dict(zip(columns, row, strict=True)) for row in document["data"]]
    if names_found(list(document), expect) or not expect:
        if _is_list_of(list, values) and len(set(map(len, values))) == 1:
            return [dict(zip(document, row, strict=True)) for row in zip(*values, strict=True)]
        if _is_list_of(dict, values) and all(each.keys() == values[0].keys() for each in values):
            return [{key: document[key][row] for key in document} for row in values[0]]
        if expect:
            return None
    lists = {key: rows for key, rows in document.items() if _is_list_of(dict, rows)}
    tables = [key for key in lists if names_found(list(lists[key][0]), expect)] or list(lists)
    if len(tables) > 1:
        raise FopuError(f"{name} holds several lists of rows: {listed(tables)}. Keep one.")
    if tables:
        return list(lists[tables[0]])
    if not _is_list_of(dict, values):
        return None
    if all(names_found(list(each), expect) for each in values):
        return values
    return wrapped_rows(values[0], expect, name) if len(values) == 1 else None


def _is_list_of(kind: type, value: object) -> bool:
    return isinstance(value, list) and bool(value) and all(isinstance(v, kind) for v in value)
