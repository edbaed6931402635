"""From a table as it is, with categories, strings, dates and gaps, to numbers.

That takes two steps. `codes` gives one number for each cell, and `features` spreads a few rows of
those over many columns. So a large table is never held in its wide form.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fopu._base.arrays import Floats, State
from fopu._base.errors import FopuError

_MOST_CATEGORIES = 100
_FEWEST_ROWS = 5  # for a value to be a category, in a column that has too many
_ROWS_PER_STEP = 1000
_MOST_STEPS = 8
_GAPS = "None", "nan", "<NA>"


@dataclass(frozen=True)
class Number:
    """Itself, then whether it is missing if it ever was, then whether it is above each step."""

    fill: float
    has_gaps: bool
    steps: tuple[float, ...] = ()

    @classmethod
    def of(cls, numbers: Floats, stepped: bool) -> Self:
        known = numbers[~np.isnan(numbers)]
        steps = _steps(known) if stepped else ()
        return cls(float(np.median(known)) if len(known) else 0.0, len(known) < len(numbers), steps)

    def codes(self, values: pa.Array, name: object) -> Floats:
        return _numbers(values, name)

    def features(self, codes: Floats) -> list[Floats]:
        gaps = np.isnan(codes)
        filled = np.where(gaps, self.fill, codes)
        return [filled, *[gaps] * self.has_gaps, *(filled > step for step in self.steps)]

    def names(self, column: str) -> list[str]:
        steps = (f"{column} > {step:g}" for step in self.steps)
        return [column, *[f"{column} is missing"] * self.has_gaps, *steps]


@dataclass(frozen=True)
class Category:
    """Whether it is each of the usual values, of which None is a gap. A rare value is none."""

    values: tuple[str | None, ...]

    @classmethod
    def of(cls, values: pa.Array) -> Self:
        counts = [tuple(each.values()) for each in _strings(values).value_counts().to_pylist()]
        counts.sort(key=lambda it: (-it[1], it[0] or ""))
        fewest = _FEWEST_ROWS if len(counts) > _MOST_CATEGORIES else 1
        return cls(tuple(value for value, rows in counts[:_MOST_CATEGORIES] if rows >= fewest))

    def codes(self, values: pa.Array, name: object) -> Floats:
        strings, known = _strings(values), pa.array(self.values, pa.string())
        in_any_case = pc.index_in(pc.utf8_lower(strings), pc.utf8_lower(known))
        return np.asarray(pc.coalesce(pc.index_in(strings, known), in_any_case, -1), np.float64)

    def features(self, codes: Floats) -> list[Floats]:
        return [codes == place for place in range(len(self.values))]

    def names(self, column: str) -> list[str]:
        return [f"{column} is missing" if it is None else f"{column} = {it}" for it in self.values]


@dataclass(frozen=True)
class Encoding:
    """How each column is read. It is fixed by the first rows that a model is given."""

    columns: tuple[Number | Category, ...]

    @classmethod
    def of(cls, table: Any, stepped: bool | None) -> Self:
        """Steps let a linear model bend along each number.

        By default a table of numbers alone has none, as it is taken for features that are ready.
        """
        columns = list(_columns(table))
        if stepped is None:
            stepped = any(_is_category(values) for _, values in columns)
        return cls(
            tuple(
                Category.of(it) if _is_category(it) else Number.of(_numbers(it, name), stepped)
                for name, it in columns
            )
        )

    def codes(self, table: Any) -> Floats:
        pairs = zip(self.columns, _columns(table), strict=True)
        return np.column_stack([each.codes(values, name) for each, (name, values) in pairs])

    def features(self, codes: Floats) -> Floats:
        pairs = zip(self.columns, np.ascontiguousarray(codes.T), strict=True)
        found = [it for each, column in pairs for it in each.features(column)]
        return np.array(found, np.float64).reshape(-1, len(codes)).T

    def names(self, columns: Sequence[str]) -> list[list[str]]:
        """Of each column's features."""
        return [each.names(name) for each, name in zip(self.columns, columns, strict=True)]

    def state(self) -> State:
        return {"columns": [vars(each) for each in self.columns]}

    @classmethod
    def restore(cls, state: State) -> Self:
        return cls(
            tuple(
                Category(tuple(None if it is None else str(it) for it in each["values"]))
                if "values" in each
                else Number(
                    float(each["fill"]), bool(each["has_gaps"]), tuple(map(float, each["steps"]))
                )
                for each in state["columns"]
            )
        )


def is_frame(table: Any) -> bool:
    """Of pandas, Polars or Arrow. A sparse one of pandas is read as a matrix."""
    has_columns = hasattr(table, "iloc") or hasattr(table, "__arrow_c_stream__")
    return has_columns and len(getattr(table, "shape", ())) == 2 and not hasattr(table, "sparse")


def has_strings(table: Any) -> bool:
    """Apart from those that the frame itself marks as categories."""
    return any(
        _is_category(it) and not pa.types.is_dictionary(it.type) for _, it in _columns(table)
    )


def _steps(numbers: Floats) -> tuple[float, ...]:
    """At quantiles. A value that most rows share, such as zero, counts for only one of them."""
    values, counts = np.unique(numbers, return_counts=True)
    if len(values) < 3 or not (steps := min(len(numbers) // _ROWS_PER_STEP, _MOST_STEPS)):
        return ()
    counts[counts.argmax()] = min(counts.max(), (counts.sum() - counts.max()) // steps + 1)
    places = np.searchsorted(
        np.cumsum(counts) / counts.sum(), np.arange(1, steps + 1) / (steps + 1)
    )
    return tuple(np.unique(values[places[places < len(values) - 1]]).tolist())


def _columns(table: Any) -> Iterator[tuple[Any, pa.Array]]:
    if hasattr(table, "iloc"):
        yield from ((name, _array(values)) for name, values in table.items())
    elif hasattr(table, "__arrow_c_stream__"):
        table = pa.table(table)
        yield from zip(
            table.column_names, (it.combine_chunks() for it in table.columns), strict=True
        )
    else:
        yield from enumerate(map(_array, np.asarray(table).T))


def _array(values: Any) -> pa.Array:
    try:
        found = pa.array(values, from_pandas=True)
    except (pa.ArrowException, OverflowError):  # such as numbers among words
        found = _spelled(values)
    return found.combine_chunks() if isinstance(found, pa.ChunkedArray) else found


def _spelled(values: Iterable[Any]) -> pa.Array:
    return pa.array([None if it in _GAPS else it for it in map(str, values)], pa.string())


def _is_category(values: pa.Array) -> bool:
    kinds = pa.types.is_primitive, pa.types.is_decimal, pa.types.is_null
    return not any(is_number(values.type) for is_number in kinds)


def _numbers(values: pa.Array, name: object) -> Floats:
    """Times are in days."""
    if pa.types.is_timestamp(values.type) or pa.types.is_date(values.type):
        return np.asarray((np.asarray(values) - np.datetime64(0, "D")) / np.timedelta64(1, "D"))
    if pa.types.is_duration(values.type):
        return np.asarray(np.asarray(values) / np.timedelta64(1, "D"))
    try:
        numbers: Floats = np.asarray(pc.cast(values, pa.float64(), safe=False))
    except pa.ArrowException as error:
        raise FopuError(f"The column {name!r} must hold numbers: {error}.") from error
    if np.isinf(numbers).any():
        raise FopuError(f"The column {name!r} holds infinity.")
    return numbers


def _strings(values: pa.Array) -> pa.Array:
    try:
        strings = pc.cast(values, pa.string())
    except pa.ArrowException:  # such as lists
        strings = _spelled(values.to_pylist())
    strings = pc.utf8_trim_whitespace(strings)
    return pc.if_else(pc.equal(strings, ""), None, strings)
