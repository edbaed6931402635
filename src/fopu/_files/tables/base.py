"""What every format's reader shares: options, limits, and how names are compared."""

import warnings
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Protocol, TypeAlias

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from fopu._base.errors import FopuError, FopuWarning

MAX_ROW_BYTES = 8 << 20
MAX_COLUMNS = 4096

# Marks a column whose strings are JSON, so that a JSON writer gives the values back as they were.
HOLDS_JSON = {b"fopu": b"json"}

Positions: TypeAlias = NDArray[np.int64]
# Some rows, and the number of each one's line or row in its file.
Chunk: TypeAlias = tuple[pa.Table, Positions]


@dataclass(frozen=True)
class ReadOptions:
    """What the user says about the files. Whatever is None is worked out from each file."""

    encoding: str | None = None
    separator: str | None = None
    header: bool | None = None


class TableFile(Protocol):
    """One file in one format. It holds nothing open, so it can be read again, and elsewhere."""

    name: str
    unit: str  # What positions count: "line" or "row".
    schema: pa.Schema
    rows: int | None  # None unless the format states the number without being read.

    def chunks(self, columns: list[str]) -> Iterator[Chunk]:
        """The rows in order, with at least these columns."""


def too_long(place: str) -> FopuError:
    return FopuError(
        f"{place} is longer than the limit of {MAX_ROW_BYTES >> 20} MiB. Shorten or remove it."
    )


def check_width(columns: Sequence[object], file_name: str) -> None:
    if len(columns) > MAX_COLUMNS:
        raise FopuError(f"{file_name} has more columns than the limit of {MAX_COLUMNS:,}.")


def warn_of_nested_posts(columns: set[str], file_name: str) -> None:
    if columns:
        message = f"{file_name}: the posts nested in {listed(sorted(columns))} are left out."
        warnings.warn(f"{message} Give each a row of its own.", FopuWarning, stacklevel=2)


def listed(values: Iterable[object], at_most: int = 12) -> str:
    """A few values for a message, quoted and cut short."""
    shown = [repr(text if len(text) <= 40 else f"{text[:37]}...") for text in map(str, values)]
    return ", ".join(shown[:at_most]) + (", ..." if len(shown) > at_most else "")
