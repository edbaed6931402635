"""Parquet, streamed page by page even where the whole file is one row group."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from copy import copy
from itertools import accumulate, pairwise
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from fopu._base.errors import FopuError
from fopu._files.tables.base import Chunk, TableFile, listed, too_long

_ROWS_PER_READ = 2000
_DELTA_ROWS_PER_READ = 50
_BYTES_PER_READ = 8 << 20
_MOST_BYTES_PER_READ = 64 << 20  # If every row should repeat the longest value.


class ParquetFile(TableFile):
    unit = "row"

    def _survey(self) -> pa.Schema:
        with self._open() as file:
            outer = file.schema_arrow.remove_metadata()
            groups = map(file.metadata.row_group, range(file.num_row_groups))
            self.group_rows: list[int] = [group.num_rows for group in groups]
            in_lists = [leaf.path.split(".") for leaf in file.schema if leaf.max_repetition_level]
        self.rows = sum(self.group_rows)
        self.span = range(self.rows)
        text_key = self.expect[0].rpartition(".")[2] if self.expect else None
        self.warn_of_nested_posts({path[0] for path in in_lists if path[-1] == text_key})
        if len(set(outer.names)) < len(outer):
            raise FopuError(f"{self.name} has two columns of one name: {listed(outer.names)}.")
        inner, wanted = _flat(pa.Table.from_batches([], outer)).schema, {*self.expect}
        return pa.schema([*outer, *(it for it in inner if it.name in wanted - {*outer.names})])

    def part(self, rows: slice) -> Self:
        """A file of these rows alone, which reads no other row group."""
        part = copy(self)
        part.span = self.span[rows]
        return part

    def chunks(self, columns: list[str]) -> Iterator[Chunk]:
        start, stop = self.span.start, self.span.stop
        with self._open() as file, self._open(as_dictionaries=file.schema) as dictionaries:
            for group, (row, end) in enumerate(pairwise(accumulate(self.group_rows, initial=0))):
                if max(row, start) >= min(end, stop):
                    continue
                if not (step := _rows_per_read(dictionaries, group, columns)):
                    raise too_long(f"{self.name}, one of rows {row + 1} to {end},")
                for read in file.iter_batches(step, [group], columns, use_threads=False):
                    first, last = max(row, start), min(row + len(read), stop)
                    if first < last:
                        read.validate(full=True)  # Parquet does not check that text is UTF-8.
                        table = pa.table(read).slice(first - row, last - first)
                        yield _selected(table, columns), np.arange(first, last) + 1
                    if (row := row + len(read)) >= stop:
                        return

    @contextmanager
    def _open(self, as_dictionaries: Sequence[pq.ColumnSchema] = ()) -> Iterator[pq.ParquetFile]:
        paths = [column.path for column in as_dictionaries]
        with self.location.open() as content:
            try:
                yield pq.ParquetFile(
                    content, read_dictionary=paths, buffer_size=1 << 20, pre_buffer=False
                )
            except (pa.ArrowException, OSError, UnicodeError) as error:
                reason = str(error).strip().partition("\n")[0]
                raise FopuError(f"{self.name} is not a sound Parquet file: {reason}") from error


def _flat(table: pa.Table) -> pa.Table:
    """With a column such as `object.content` for each field of a struct."""
    while any(map(pa.types.is_struct, table.schema.types)):
        table = table.flatten()
    return table


def _selected(table: pa.Table, columns: list[str]) -> pa.Table:
    outer = set(table.column_names)
    return pa.table({name: (table if name in outer else _flat(table))[name] for name in columns})


def _rows_per_read(file: pq.ParquetFile, group: int, columns: list[str]) -> int:
    """Parquet stores a repeated value once, so a group's size does not bound its rows' size."""
    stored = file.metadata.row_group(group)
    prefixes = tuple(f"{name}." for name in columns)
    fitting = _BYTES_PER_READ * stored.num_rows // max(stored.total_byte_size, 1)
    most_rows = int(np.clip(fitting, 1, _ROWS_PER_READ))
    unpacked = 1
    for at, leaf in enumerate(map(stored.column, range(stored.num_columns))):
        if not f"{leaf.path_in_schema}.".startswith(prefixes):
            continue
        longest = max(file.schema.column(at).length, 8)
        if "DELTA_BYTE_ARRAY" in leaf.encodings:  # Each value may repeat the one before.
            most_rows = min(most_rows, _DELTA_ROWS_PER_READ)
        elif leaf.physical_type == "BYTE_ARRAY" and "DICTIONARY" in str(leaf.encodings):
            reads = file.iter_batches(min(most_rows, 100), [group], [leaf.path_in_schema], False)
            longest += next(filter(None, (_longest_entry(read[0]) for read in reads)), 0)
        unpacked += longest * leaf.num_values
    return int(min(most_rows, _MOST_BYTES_PER_READ * stored.num_rows // unpacked))


def _longest_entry(values: pa.Array) -> int:
    """In the dictionary, which comes whole with the first value."""
    while pa.types.is_nested(values.type):
        values = values.field(0) if pa.types.is_struct(values.type) else values.values
    if not pa.types.is_dictionary(values.type):
        return 0
    return pc.max(pc.binary_length(values.dictionary)).as_py() or 0
