"""Cutting a file's rows into batches that depend neither on its format nor on its blocks."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fopu._base.errors import FopuError
from fopu._files.tables.base import MAX_ROW_BYTES, Chunk, TableFile, too_long
from fopu._files.tables.batch import Batch
from fopu._files.tables.locations import Location
from fopu._files.tables.spelling import as_json

BATCH_ROWS = 2000
FEWEST_BATCH_ROWS = 200  # where rows are long
BATCH_BYTES = 4 << 20
MAX_BATCH_BYTES = 128 << 20


@dataclass(frozen=True)
class Selection:
    """Some columns of one file, under the names and types that all the files share."""

    file: TableFile
    location: Location
    file_number: int
    schema: pa.Schema
    own_names: dict[str, str]  # From the shared name to this file's, for the columns it has.

    @property
    def columns(self) -> list[str]:
        """What to ask the file for. Even with none of the columns, its rows count."""
        return list(self.own_names.values()) or self.file.schema.names[:1]

    def batches(self, chunks: Iterable[Chunk] | None = None) -> Iterator[Batch]:
        """All the file's rows, or those in `chunks`."""
        chunks = self.file.chunks(self.columns) if chunks is None else chunks
        conformed = (self._checked((self._conformed(table), lines)) for table, lines in chunks)
        for table, positions in in_batches(conformed, self.file.name):
            yield Batch(table, self.file.name, self.file.unit, positions, self.file_number)

    def _conformed(self, table: pa.Table) -> pa.Table:
        def column(field: pa.Field) -> pa.ChunkedArray:
            if field.name not in self.own_names:
                return pa.nulls(len(table), field.type)
            values = table[self.own_names[field.name]]
            if field.metadata and not self.file.schema.field(self.own_names[field.name]).metadata:
                return as_json(values)  # Another file has mixed types here.
            try:
                return values if values.type == field.type else values.cast(field.type)
            except pa.ArrowException as error:
                raise FopuError(
                    f"{self.file.name}: {field.name!r} holds {values.type}, unlike the other files."
                ) from error

        return pa.table(list(map(column, self.schema)), schema=self.schema)

    def _checked(self, chunk: Chunk) -> Chunk:
        table, positions = chunk
        for column in table.columns:
            if column.nbytes <= MAX_ROW_BYTES or pa.types.is_nested(column.type):
                continue
            lengths = np.asarray(pc.binary_length(column.cast(pa.large_binary())).fill_null(0))
            if lengths.max() > MAX_ROW_BYTES:
                raise too_long(f"{self.file.name}, {self.file.unit} {positions[lengths.argmax()]}")
        return chunk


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
