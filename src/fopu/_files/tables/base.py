"""What every format's reader shares."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from fopu._base.errors import FopuError, warn
from fopu._files.tables.locations import Location

MAX_ROW_BYTES = 8 << 20
MAX_COLUMNS = 4096

# Marks a column whose strings are JSON, so that a JSON writer gives the values back as they were.
HOLDS_JSON = {b"fopu": b"json"}

Positions: TypeAlias = NDArray[np.int64]
# Some rows, and the number of each one's line or row in its file.
Chunk: TypeAlias = tuple[pa.Table, Positions]
# The line or row at which a record starts, and its cells.
Record: TypeAlias = tuple[int, list[Any]]


@dataclass(frozen=True)
class ReadOptions:
    """What the user says about the files. Whatever is None is worked out from each file."""

    encoding: str | None = None
    separator: str | None = None
    header: bool | None = None


class TableFile:
    """One file in one format. It holds nothing open, so it can be read again, and elsewhere."""

    schema: pa.Schema
    unit = "line"  # What positions count.
    rows: int | None = None  # Known where the format states it.

    def __init__(self, location: Location, options: ReadOptions, expect: Sequence[str]) -> None:
        self.location, self.options, self.expect = location, options, expect
        self.name = location.name
        self.schema = self._survey()
        self.check_width(self.schema)

    def _survey(self) -> pa.Schema:
        """Read as much as it takes to know the columns."""
        raise NotImplementedError

    def chunks(self, columns: list[str]) -> Iterator[Chunk]:
        """The rows in order, with at least these columns."""
        raise NotImplementedError

    def chunk(self, records: Sequence[Record]) -> Chunk:
        """Records with a cell for each column, as a table."""
        columns = [[cells[at] for _, cells in records] for at in range(len(self.schema))]
        return pa.table(columns, schema=self.schema), np.array([at for at, _ in records], np.int64)

    def check_width(self, columns: Sequence[object]) -> None:
        if len(columns) > MAX_COLUMNS:
            raise FopuError(f"{self.name} has more columns than the limit of {MAX_COLUMNS:,}.")

    def warn_of_nested_posts(self, columns: set[str]) -> None:
        if names := listed(sorted(columns)):
            warn(f"{self.name}: the posts nested in {names} are left out. Give each its own row.")


def too_long(place: str) -> FopuError:
    limit = f"{MAX_ROW_BYTES >> 20} MiB"
    return FopuError(f"{place} is longer than the limit of {limit}. Shorten or remove it.")


def listed(values: Iterable[object], at_most: int = 12) -> str:
    """A few values for a message, quoted and cut short."""
    shown = [repr(text if len(text) <= 40 else f"{text[:37]}...") for text in map(str, values)]
    return ", ".join(shown[:at_most]) + (", ..." if len(shown) > at_most else "")
