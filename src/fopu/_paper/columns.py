"""Whole columns of a file, each parsed as what it should hold."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import pyarrow as pa

from fopu._base.arrays import Bools, Floats
from fopu._base.errors import FopuError
from fopu._files.tables import Batch, Source

Parser: TypeAlias = Callable[[Batch, str], Any]


def read_columns(path: Path, parsers: Mapping[str, Parser]) -> pa.Table:
    """A column is named by its header, or by its position from 1."""
    with Source(path, expect=[name for name in parsers if not name.isdecimal()]) as source:
        found = {name: source.find(name) for name in parsers}
        tables = [
            pa.table({name: parse(batch, found[name]) for name, parse in parsers.items()})
            for batch in source.batches(list(found.values()))
        ]
    if not tables:
        raise FopuError(f"{path} has no rows.")
    return pa.concat_tables(tables)


def has_column(path: Path, name: str) -> bool:
    with Source(path) as source:
        return source.find_optional(name) is not None


def numbers(batch: Batch, column: str) -> Floats:
    return _complete(batch.numbers(column), batch, column, "a number")


def true_labels(batch: Batch, column: str) -> Bools:
    return _complete(batch.verdicts(column), batch, column, "a true label, 1 or 0").astype(np.bool_)


def either(yes: str, no: str) -> Parser:
    """A parser of a column that holds one of two words."""

    def meaning(cell: str | None) -> float | None:
        return {yes: 1.0, no: 0.0}.get((cell or "").strip().lower())

    return lambda batch, column: batch.parsed(column, meaning, f"{yes} or {no}") == 1


def _complete(values: Floats, batch: Batch, column: str, expected: str) -> Floats:
    if (blank := np.isnan(values)).any():
        raise FopuError(f"{batch.place(int(blank.argmax()))}: {column!r} must hold {expected}.")
    return values
