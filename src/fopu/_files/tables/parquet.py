"""Parquet, streamed page by page even where the whole file is one row group."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from fopu._base.errors import FopuError
from fopu._files.tables.base import Chunk, check_width, listed, too_long, warn_of_nested_posts
from fopu._files.tables.locations import Location

_ROWS_PER_READ = 2000
_DELTA_ROWS_PER_READ = 50
_BYTES_PER_READ = 8 << 20
_MOST_BYTES_PER_READ = 64 << 20  # If every row should repeat the longest value.


class ParquetFile:
    unit = "row"

    def __init__(self, location: Location, expect: Sequence[str]) -> None:
        self.name = location.name
        self._location = location
        with self._open() as file:
            self.schema = file.schema_arrow.remove_metadata()
            groups = map(file.metadata.row_group, range(file.num_row_groups))
            self.group_rows: list[int] = [group.num_rows for group in groups]
            names = self.schema.names
            for field in _flat(pa.Table.from_batches([], self.schema)).schema:
                if field.name in expect and field.name not in names:
                    self.schema = self.schema.append(field)
            in_lists = [leaf.path.split(".") for leaf in file.schema if leaf.max_repetition_level]
        text_key = expect[0].rpartition(".")[2] if expect else None
        warn_of_nested_posts({path[0] for path in in_lists if path[-1] == text_key}, self.name)
        self.rows: int | None = sum(self.group_rows)
        check_width(names, self.name)
        if len(set(names)) < len(names):
            raise FopuError(f"{self.name} has two columns of one name: {listed(names)}.")

    def chunks(self, columns: list[str]) -> Iterator[Chunk]:
        return self.chunks_between(columns, 0, sum(self.group_rows))

    def chunks_between(self, columns: list[str], start: int, stop: int) -> Iterator[Chunk]:
        """The rows from `start` up to `stop`, counted from 0, without reading other row groups."""
        with self._open() as file, self._open(as_dictionaries=file.schema) as dictionaries:
            group_end = 0
            for group, rows in enumerate(self.group_rows):
                row, group_end = group_end, group_end + rows
                if group_end <= start or row >= stop or not rows:
                    continue
                if not (step := _rows_per_read(dictionaries, group, columns)):
                    raise too_long(f"{self.name}, one of rows {row + 1} to {group_end},")
                for read in _gathered(file.iter_batches(step, [group], columns, use_threads=False)):
                    first, last = max(row, start), min(row + len(read), stop)
                    if first < last:
                        read.validate(full=True)  # Parquet does not check that text is UTF-8.
                        table = pa.table(read).slice(first - row, last - first)
                        yield _selected(table, columns), np.arange(first, last) + 1
                    row += len(read)
                    if row >= stop:
                        return

    @contextmanager
    def _open(self, as_dictionaries: Sequence[pq.ColumnSchema] = ()) -> Iterator[pq.ParquetFile]:
        paths = [column.path for column in as_dictionaries]
        with self._location.open() as content:
            try:
                yield pq.ParquetFile(
                    content, read_dictionary=paths, buffer_size=1 << 20, pre_buffer=False
                )
            except (pa.ArrowException, OSError, UnicodeError) as error:
                reason = str(error).strip().partition("\n")[0]
                raise FopuError(f"{self.name} is not a sound Parquet file: {reason}") from error


def _gathered(reads: Iterator[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
    """Join the reads that were small only for fear of long values, as many chunks are slow."""
    for first in reads:
        some, rows, size = [first], len(first), first.get_total_buffer_size()
        while rows < _ROWS_PER_READ // 2 and size < _BYTES_PER_READ and (more := next(reads, None)):
            some.append(more)
            rows, size = rows + len(more), size + more.get_total_buffer_size()
        yield pa.concat_batches(some) if len(some) > 1 else first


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
