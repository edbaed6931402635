"""JSON Lines and JSON. A first pass finds every key, as a rare one may first appear at the end."""

import io
import json
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.json

from fopu._base.cells import name_key
from fopu._base.errors import FopuError, warn
from fopu._files.tables import json_records
from fopu._files.tables.base import HOLDS_JSON, MAX_ROW_BYTES, Chunk, TableFile
from fopu._files.tables.decoding import TextFile, read_block
from fopu._files.tables.json_records import Row, objects
from fopu._files.tables.spelling import whole_characters

_MAX_DOCUMENT_BYTES = 64 << 20
_ROWS_PER_CHUNK = 200
_PLAIN_TYPES = {bool: pa.bool_(), int: pa.int64(), float: pa.float64(), str: pa.string()}


class _LongInteger:
    """Stands for an integer that a float would round."""


class JsonFile(TableFile):
    location: TextFile

    def chunks(self, columns: list[str]) -> Iterator[Chunk]:
        schema = pa.schema([self.schema.field(name) for name in columns])
        if not self._is_row_per_line or any(f.metadata or "." in f.name for f in schema):
            yield from self._by_python(self._rows(), schema)
            return
        with self.location.open() as text:
            line = 1
            while block := read_block(text):
                if (table := _by_arrow(block, schema)) is None:
                    yield from self._by_python(objects(io.BytesIO(block), self.name, line), schema)
                else:
                    yield table, line + np.arange(len(table))
                line += block.count(b"\n")

    def _wrapped_rows(self) -> list[Row] | None:
        is_lines = self.location.suffix in (".jsonl", ".ndjson")
        with self.location.open() as text:
            limit = MAX_ROW_BYTES if is_lines else _MAX_DOCUMENT_BYTES
            first = list(islice(objects(text, self.name, limit=limit), 2))
        is_one = len(first) == 1
        return json_records.wrapped_rows(first[0][1], self.expect, self.name) if is_one else None

    def _rows(self) -> Iterator[tuple[int, Row]]:
        if self.unit == "row":
            yield from enumerate(self._wrapped_rows() or [], 1)
        else:
            with self.location.open() as text:
                yield from objects(text, self.name)

    def _values(self, rows: Sequence[Row], column: str) -> list[Any]:
        if name_key(column) in map(name_key, self.expect):
            return [json_records.joined(json_records.value_at(row, column)) for row in rows]
        return [row.get(column) for row in rows]

    def _survey(self) -> pa.Schema:
        with self.location.open() as text:
            is_array = text.read(1 << 16).lstrip().startswith(b"[")
        self.unit = "line" if is_array or self._wrapped_rows() is None else "row"
        self._is_lines = self.unit == "line" and not is_array
        kinds: dict[str, set[type]] = defaultdict(set)
        nested_posts: set[str] = set()
        count, is_row_per_line = 0, self._is_lines
        for lines, rows in _in_chunks(self._rows()):
            is_row_per_line &= lines == tuple(range(count + 1, count + 1 + len(rows)))
            count += len(rows)
            keys = dict.fromkeys(chain.from_iterable(rows))
            self.check_width([*kinds.keys() | keys])
            for column in keys | {name: None for name in self.expect if "." in name}:
                values = self._values(rows, column)
                if (found := _kinds_of(values)) or column in keys:
                    kinds[column] |= found
                if found & {list, dict} and json_records.holds_posts(column, values, self.expect):
                    nested_posts.add(column)
        if not kinds:
            raise FopuError(f"{self.name} is empty.")
        if any(key != whole_characters(key) for key in kinds):
            raise FopuError(f"{self.name} has a key that is not valid Unicode.")
        self.warn_of_nested_posts(nested_posts)
        self._is_row_per_line = is_row_per_line and count > 1
        return pa.schema(map(_field, kinds, kinds.values()))

    def _by_python(self, rows: Iterable[tuple[int, Row]], schema: pa.Schema) -> Iterator[Chunk]:
        for lines, some in _in_chunks(rows):
            values = [self._values(some, name) for name in schema.names]
            mended = values if self._is_lines else list(map(json_records.mended, values))
            if mended != values:
                warn(f"{self.name} has mangled accents, as Meta's exports do. They are mended.")
            columns = list(map(_column, mended, schema))
            yield pa.table(columns, schema=schema), np.array(lines, np.int64)


def _by_arrow(lines: bytes, schema: pa.Schema) -> pa.Table | None:
    """None where Arrow is stricter than Python: on half an emoji, say, or a trailing comma."""
    try:
        table = pyarrow.json.read_json(
            pa.BufferReader(lines),
            pyarrow.json.ReadOptions(use_threads=False, block_size=len(lines) + 1),
            pyarrow.json.ParseOptions(explicit_schema=schema, unexpected_field_behavior="ignore"),
        )
        table.validate(full=True)
    except (pa.ArrowException, UnicodeError):
        return None
    return table


def _in_chunks(rows: Iterable[tuple[int, Row]]) -> Iterator[tuple[Any, ...]]:
    """Some lines' numbers, and their rows."""
    rows = iter(rows)
    while some := list(islice(rows, _ROWS_PER_CHUNK)):
        yield tuple(zip(*some, strict=True))


def _kinds_of(values: list[Any]) -> set[type]:
    kinds = set(map(type, values)) - {type(None)}
    largest = max(abs(each) for each in values if type(each) is int) if int in kinds else 0
    if largest > 2**53:
        kinds.add(_LongInteger if largest < 2**63 else object)
    return kinds


def _field(name: str, kinds: set[type]) -> pa.Field:
    """Values that no one Arrow type holds exactly are kept as JSON."""
    if kinds in ({int, float}, {int, _LongInteger}):
        return pa.field(name, pa.float64() if float in kinds else pa.int64())
    if len(kinds) > 1 or kinds & {list, dict}:
        return pa.field(name, pa.string(), metadata=HOLDS_JSON)
    return pa.field(name, _PLAIN_TYPES[next(iter(kinds), str)])


def _column(values: list[Any], field: pa.Field) -> pa.Array:
    if field.metadata:
        values = [None if v is None else json.dumps(v, ensure_ascii=False) for v in values]
    try:
        return pa.array(values, field.type)
    except UnicodeEncodeError:
        return pa.array([value and whole_characters(value) for value in values], field.type)
