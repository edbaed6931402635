"""Cutting the input into tasks that are small enough to hold, and to do again if a worker dies."""

from collections.abc import Iterator
from dataclasses import replace

from fopu._files.tables.base import TableFile
from fopu._files.tables.batching import BATCH_ROWS, Part, Selection
from fopu._files.tables.parquet import ParquetFile

WHOLE_FILE_BYTES = 8 << 20
# A worker decodes a row group from its start, so in a larger one most of its work would be waste.
MOST_GROUP_ROWS = 1 << 17
_MOST_BATCHES = 4


def pieces(part: Part, slots: int) -> Iterator[Part]:
    """A large file that can be entered only at its start is read here, and sent batch by batch."""
    if not isinstance(part, Selection) or (file := part.file).location.is_copy:
        yield from part.batches()
    elif isinstance(file, ParquetFile) and max(file.group_rows, default=0) <= MOST_GROUP_ROWS:
        step = BATCH_ROWS * min(max(len(file.span) // (BATCH_ROWS * slots * 2), 1), _MOST_BATCHES)
        for start in file.span[::step]:
            yield replace(part, file=file.part(slice(start, start + step)))
    else:
        yield from [part] if file.unit == "line" and _is_small(file) else part.batches()


def _is_small(file: TableFile) -> bool:
    with file.location.open() as content:
        return len(content.read(WHOLE_FILE_BYTES + 1)) <= WHOLE_FILE_BYTES
