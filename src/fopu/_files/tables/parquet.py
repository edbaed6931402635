"""Parquet, streamed page by page even where the whole file is one row group."""

from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from fopu._base.errors import FopuError
from fopu._files.tables.base import Chunk, check_width, listed
from fopu._files.tables.locations import Location

_ROWS_PER_READ = 2000
_BYTES_PER_READ = 8 << 20


class ParquetFile:
    unit = "row"

    def __init__(self, location: Location) -> None:
        self.name = location.name
        self._location = location
        with self._open() as file:
            self.schema = file.schema_arrow.remove_metadata()
            groups = map(file.metadata.row_group, range(file.num_row_groups))
            self.group_rows: list[int] = [group.num_rows for group in groups]
            names = self.schema.names
        self.rows: int | None = sum(self.group_rows)
        check_width(names, self.name)
        if len(set(names)) < len(names):
            raise FopuError(f"{self.name} has two columns of one name: {listed(names)}.")

    def chunks(self, columns: list[str]) -> Iterator[Chunk]:
        return self.chunks_between(columns, 0, sum(self.group_rows))

    def chunks_between(self, columns: list[str], start: int, stop: int) -> Iterator[Chunk]:
        """The rows from `start` up to `stop`, counted from 0, without reading other row groups."""
        with self._open() as file:
            group_end = 0
            for group, rows in enumerate(self.group_rows):
                row, group_end = group_end, group_end + rows
                if group_end <= start or row >= stop:
                    continue
                size = max(file.metadata.row_group(group).total_byte_size, 1)
                step = int(np.clip(_BYTES_PER_READ * rows // size, 1, _ROWS_PER_READ))
                for read in file.iter_batches(step, [group], columns, use_threads=False):
                    first, last = max(row, start), min(row + len(read), stop)
                    if first < last:
                        read.validate(full=True)  # Parquet does not check that text is UTF-8.
                        table = pa.table(read).select(columns).slice(first - row, last - first)
                        yield table, np.arange(first, last) + 1
                    row += len(read)
                    if row >= stop:
                        return

    @contextmanager
    def _open(self) -> Iterator[pq.ParquetFile]:
        with self._location.open() as content:
            try:
                yield pq.ParquetFile(content, buffer_size=1 << 20, pre_buffer=False)
            except (pa.ArrowException, OSError, UnicodeError) as error:
                reason = str(error).strip().partition("\n")[0]
                raise FopuError(f"{self.name} is not a sound Parquet file: {reason}") from error
