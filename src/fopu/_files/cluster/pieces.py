"""Cutting the input into tasks that are small enough to hold, and to do again if a worker dies."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from fopu._files.tables import Batch, Selection
from fopu._files.tables.batching import BATCH_ROWS
from fopu._files.tables.parquet import ParquetFile

WHOLE_FILE_BYTES = 8 << 20
# A worker decodes a row group from its start, so in a larger one most of its work would be waste.
MOST_GROUP_ROWS = 1 << 17
_MOST_BATCHES = 4


@dataclass(frozen=True)
class FilePiece:
    """What a worker reads for itself: a range of a Parquet file's rows, or a whole small file."""

    selection: Selection
    rows: tuple[int, int] | None = None

    def batches(self) -> Iterator[Batch]:
        file = self.selection.file
        if self.rows and isinstance(file, ParquetFile):
            return self.selection.batches(file.chunks_between(self.selection.columns, *self.rows))
        return self.selection.batches()


def pieces(inputs: Iterable[Selection | Batch], slots: int) -> Iterator[FilePiece | Batch]:
    """A file that can be entered only at its start is read here, and sent batch by batch."""
    for each in inputs:
        if isinstance(each, Batch):
            yield each
        elif each.location.is_copy:
            yield from each.batches()
        elif isinstance(each.file, ParquetFile):
            yield from _parquet_pieces(each, each.file.group_rows, slots)
        elif each.file.unit == "line" and not each.location.exceeds(WHOLE_FILE_BYTES):
            yield FilePiece(each)
        else:
            yield from each.batches()


def _parquet_pieces(
    selection: Selection, group_rows: list[int], slots: int
) -> Iterator[FilePiece | Batch]:
    if max(group_rows, default=0) > MOST_GROUP_ROWS:
        yield from selection.batches()
        return
    rows = sum(group_rows)
    step = BATCH_ROWS * min(max(rows // (BATCH_ROWS * slots * 2), 1), _MOST_BATCHES)
    for start in range(0, rows, step):
        yield FilePiece(selection, (start, start + step))
