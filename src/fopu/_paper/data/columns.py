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


def read_columns(files: Path | list[Path], parsers: Mapping[str, Parser]) -> list[Any]:
    """Texts come as Arrow arrays, the rest as NumPy's. A name may be a position, from 1."""
    with Source(files, expect=[name for name in parsers if not name.isdecimal()]) as source:
        found = list(map(source.find, parsers))
        batches = list(source.batches(found))
    if not batches:
        raise FopuError(f"{source.files[0].name} has no rows.")
    pairs = zip(found, parsers.values(), strict=True)
    return [_joined([parse(batch, name) for batch in batches]) for name, parse in pairs]


def has_column(path: Path, name: str) -> bool:
    with Source(path) as source:
        return source.find_optional(name) is not None


def numbers(batch: Batch, column: str) -> Floats:
    return _complete(batch.numbers(column), batch, column, "a number")


def true_labels(batch: Batch, column: str) -> Bools:
    """A list holds several people's votes, and is positive by a strict majority."""
    if not isinstance(batch.table[column].type, pa.ListType | pa.LargeListType):
        return _complete(batch.verdicts(column), batch, column, "a true label, 1 or 0") > 0
    votes = batch.table[column].to_pylist()
    shares = [sum(cast) / len(cast) if cast and set(cast) <= {0, 1} else np.nan for cast in votes]
    return _complete(np.array(shares), batch, column, "votes, each 1 or 0") > 0.5


def either(yes: str, no: str) -> Parser:
    """A parser of a column that holds one of two words. Adult's test file adds a full stop."""

    def meaning(cell: str | None) -> float | None:
        return {yes: 1.0, no: 0.0}.get((cell or "").strip(" .").lower())

    return lambda batch, column: batch.parsed(column, meaning, f"{yes} or {no}") == 1


def _complete(values: Floats, batch: Batch, column: str, expected: str) -> Floats:
    if (blank := np.isnan(values)).any():
        raise FopuError(f"{batch.place(int(blank.argmax()))}: {column!r} must hold {expected}.")
    return values


def _joined(pieces: list[Any]) -> Any:
    if isinstance(pieces[0], np.ndarray):
        return np.concatenate(pieces)
    return pa.concat_arrays([piece.cast(pa.large_string()) for piece in pieces])
