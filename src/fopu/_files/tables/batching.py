"""Cutting a file's rows into batches that depend neither on its format nor on its blocks."""

from collections.abc import Generator, Iterable, Iterator
from dataclasses import dataclass
from itertools import starmap
from typing import TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fopu._base.errors import FopuError
from fopu._files.tables.base import MAX_ROW_BYTES, Chunk, Positions, TableFile, too_long
from fopu._files.tables.batch import Batch
from fopu._files.tables.spelling import as_json

BATCH_ROWS = 2000
FEWEST_BATCH_ROWS = 200  # where rows are long
BATCH_BYTES = 4 << 20
MAX_BATCH_BYTES = 128 << 20


@dataclass(frozen=True)
class Selection:
    """Some columns of one file, under the names and types that all the files share."""

    file: TableFile
    file_number: int
    schema: pa.Schema
    own_names: dict[str, str]  # From the shared name to this file's, for the columns it has.

    def batches(self) -> Iterator[Batch]:
        file = self.file
        columns = [self.own_names[name] for name in self.schema.names if name in self.own_names]
        chunks = file.chunks(columns or file.schema.names[:1])  # With none, its rows still count.
        for table, positions in in_batches(starmap(self._conformed, chunks), file.name):
            yield Batch(table, file.name, file.unit, positions, self.file_number)

    def _conformed(self, table: pa.Table, positions: Positions) -> Chunk:
        table = pa.table([self._column(table, field) for field in self.schema], schema=self.schema)
        for column in table.columns:
            if column.nbytes > MAX_ROW_BYTES and not pa.types.is_nested(column.type):
                lengths = np.asarray(pc.binary_length(column.cast(pa.large_binary())).fill_null(0))
                if lengths[row := lengths.argmax()] > MAX_ROW_BYTES:
                    raise too_long(f"{self.file.name}, {self.file.unit} {positions[row]}")
        return table, positions

    def _column(self, table: pa.Table, field: pa.Field) -> pa.ChunkedArray:
        if (name := self.own_names.get(field.name)) is None:
            return pa.nulls(len(table), field.type)
        if field.metadata and not self.file.schema.field(name).metadata:
            return as_json(table[name])  # Another file has mixed types here.
        try:
            return table[name].cast(field.type)
        except pa.ArrowException as error:
            held = f"{field.name!r} holds {table[name].type}"
            raise FopuError(f"{self.file.name}: {held}, unlike the other files.") from error


# Rows of one file, read or still to be read. Either has `batches()` and a `file_number`.
Part: TypeAlias = Selection | Batch


def batches_of(parts: Iterable[Part]) -> Generator[Batch, None, None]:
    return (batch for part in parts for batch in part.batches())


def in_batches(chunks: Iterable[Chunk], name: str) -> Iterator[Chunk]:
    pending, positions = None, np.empty(0, np.int64)
    for table, more in chunks:
        pending = table if pending is None else pa.concat_tables([pending, table])
        positions = np.concatenate([positions, more])
        while len(pending) >= (FEWEST_BATCH_ROWS if pending.nbytes > BATCH_BYTES else BATCH_ROWS):
            rows = min(BATCH_ROWS, len(pending) // FEWEST_BATCH_ROWS * FEWEST_BATCH_ROWS)
            yield pending[:rows].combine_chunks(), positions[:rows]
            pending, positions = pending[rows:], positions[rows:]
        if pending.nbytes > MAX_BATCH_BYTES:
            raise FopuError(
                f"{name} has {len(pending)} consecutive rows that exceed the limit of "
                f"{MAX_BATCH_BYTES >> 20} MiB for {FEWEST_BATCH_ROWS} rows."
            )
    if pending is not None and len(pending):
        yield pending.combine_chunks(), positions
