"""JSON Lines and JSON. A first pass finds every key, as a rare one may first appear at the end."""

import json
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.json

from fopu._base.errors import FopuError
from fopu._files.tables.base import (
    HOLDS_JSON,
    MAX_ROW_BYTES,
    Chunk,
    ReadOptions,
    check_width,
    too_long,
)
from fopu._files.tables.decoding import utf8_blocks
from fopu._files.tables.json_records import (
    MAX_DOCUMENT_BYTES,
    JsonRecord,
    Scanner,
    records_in_array,
    records_in_sequence,
    wrapped_rows,
)
from fopu._files.tables.locations import Location

_ROWS_PER_CHUNK = 200
# Arrow's parser recurses without a limit, so a line with more brackets than this goes to Python's.
_MOST_BRACKETS = 200
_PLAIN_TYPES = {bool: pa.bool_(), int: pa.int64(), float: pa.float64(), str: pa.string()}


class JsonFile:
    def __init__(self, location: Location, options: ReadOptions, expect: Sequence[str]) -> None:
        self.name = location.name
        self._location = location
        self._encoding = options.encoding
        self._expect = expect
        self._shape = self._find_shape()
        self.unit = "row" if self._shape == "wrapped" else "line"
        self.rows: int | None = None
        self.schema = self._find_schema()

    def chunks(self, columns: list[str]) -> Iterator[Chunk]:
        schema = pa.schema([self.schema.field(name) for name in columns])
        if self._shape != "lines":
            yield from _chunks_of(self._records(), schema)
            return
        is_flat = not any(field.metadata for field in schema)
        for line, block in self._whole_lines():
            if is_flat and (table := _read_with_arrow(block, schema)) is not None:
                yield table, line + np.arange(len(table))
            else:
                yield from _chunks_of(self._records_in(block, line), schema)

    def _scanner(self) -> Scanner:
        return Scanner(utf8_blocks(self._location, self._encoding), self.name)

    def _find_shape(self) -> str:
        scanner = self._scanner()
        if scanner.peek() == "[":
            return "array"
        if not scanner.peek():
            raise FopuError(f"{self.name} is empty.")
        is_lines = self._location.suffix in (".jsonl", ".ndjson")
        line, first = scanner.record(MAX_ROW_BYTES if is_lines else MAX_DOCUMENT_BYTES)
        is_one_line = scanner.line == line
        if not scanner.peek() and wrapped_rows(first, self._expect, self.name) is not None:
            return "wrapped"
        return "lines" if is_one_line and scanner.line > line else "sequence"

    def _find_schema(self) -> pa.Schema:
        kinds: dict[str, set[type]] = defaultdict(set)

        def note(records: Iterable[JsonRecord]) -> None:
            for _, record in records:
                for key, value in record.items():
                    is_huge = type(value) is int and abs(value) >= 1 << 63
                    kinds[key].add(list if is_huge else type(value))
                check_width(list(kinds), self.name)

        if self._shape != "lines":
            note(self._records())
        else:
            for line, block in self._whole_lines():
                if (table := _read_with_arrow(block, None)) is None:
                    note(self._records_in(block, line))
                    continue
                for field in table.schema:
                    kinds[field.name].add(_kind_of(field.type))
                check_width(list(kinds), self.name)
        if not kinds:
            raise FopuError(f"{self.name} is empty.")
        if any(key != _encodable(key) for key in kinds):
            raise FopuError(f"{self.name} has a key that is not valid Unicode.")
        return pa.schema([_field(name, seen - {type(None)}) for name, seen in kinds.items()])

    def _records(self) -> Iterator[JsonRecord]:
        scanner = self._scanner()
        if self._shape == "wrapped":
            _, document = scanner.record(MAX_DOCUMENT_BYTES)
            return enumerate(wrapped_rows(document, self._expect, self.name) or [], 1)
        return records_in_array(scanner) if self._shape == "array" else records_in_sequence(scanner)

    def _records_in(self, block: bytes, line: int) -> Iterator[JsonRecord]:
        return records_in_sequence(Scanner(iter([block]), self.name, line))

    def _whole_lines(self) -> Iterator[tuple[int, bytes]]:
        pending, line = b"", 1
        for block in utf8_blocks(self._location, self._encoding):
            whole, line_feed, pending = (pending + block).rpartition(b"\n")
            if line_feed:
                yield line, whole
                line += whole.count(b"\n") + 1
            if len(pending) > MAX_ROW_BYTES:
                raise too_long(f"{self.name}, line {line}")
        yield line, pending


def _read_with_arrow(block: bytes, schema: pa.Schema | None) -> pa.Table | None:
    """None unless each line is one object that Arrow can type."""
    data = np.frombuffer(block, np.uint8)
    starts = np.concatenate([[0], np.flatnonzero(data == ord("\n")) + 1])
    if starts[-1] == len(data) or (data[starts] != ord("{")).any():
        return None
    brackets = np.flatnonzero((data == ord("{")) | (data == ord("[")))
    if np.diff(np.searchsorted(brackets, [*starts, len(data)])).max() > _MOST_BRACKETS:
        return None
    others = "infer" if schema is None else "ignore"
    try:
        table = pyarrow.json.read_json(
            pa.BufferReader(block),
            pyarrow.json.ReadOptions(use_threads=False, block_size=len(block) + 1),
            pyarrow.json.ParseOptions(explicit_schema=schema, unexpected_field_behavior=others),
        )
        table.validate(full=True)
    except (pa.ArrowException, UnicodeError):
        return None
    # Arrow reads an integer beyond 64 bits as a float, and would lose the digits of an id.
    floats = [column for column in table.columns if column.type == pa.float64()]
    if any((np.abs(column.to_numpy()) >= 2.0**63).any() for column in floats):
        return None
    return table if len(table) == len(starts) else None


def _kind_of(type_: pa.DataType) -> type:
    if pa.types.is_null(type_):
        return type(None)
    if pa.types.is_nested(type_):
        return list
    return next((kind for kind, plain in _PLAIN_TYPES.items() if plain == type_), str)


def _field(name: str, kinds: set[type]) -> pa.Field:
    if kinds == {int, float}:
        return pa.field(name, pa.float64())
    if kinds & {list, dict} or len(kinds) > 1:
        return pa.field(name, pa.string(), metadata=HOLDS_JSON)
    return pa.field(name, _PLAIN_TYPES[next(iter(kinds), str)])


def _chunks_of(records: Iterable[JsonRecord], schema: pa.Schema) -> Iterator[Chunk]:
    def chunk(some: list[JsonRecord]) -> Chunk:
        columns = [_column([row.get(field.name) for _, row in some], field) for field in schema]
        return pa.table(columns, schema=schema), np.array([line for line, _ in some], np.int64)

    pending: list[JsonRecord] = []
    for record in records:
        pending.append(record)
        if len(pending) == _ROWS_PER_CHUNK:
            yield chunk(pending)
            pending = []
    yield chunk(pending)


def _column(values: list[Any], field: pa.Field) -> pa.Array:
    if field.metadata:
        values = [None if v is None else json.dumps(v, ensure_ascii=False) for v in values]
    elif field.type == pa.float64():
        values = [None if value is None else float(value) for value in values]
    try:
        return pa.array(values, field.type)
    except UnicodeEncodeError:
        return pa.array([value and _encodable(value) for value in values], field.type)


def _encodable(text: str) -> str:
    """JSON allows half an emoji, which sites that cut posts short do leave behind."""
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
