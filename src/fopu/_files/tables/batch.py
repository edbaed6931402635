"""Some rows of one file, and their cells as texts, numbers, verdicts or groups."""

import json
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import ArrayLike, NDArray

from fopu._base import cells
from fopu._base.arrays import Bools, Floats
from fopu._base.errors import FopuError, warn
from fopu._files.tables.base import HOLDS_JSON, Positions, listed

_PLAIN_NUMBER = r"^-?\d{1,18}(\.\d+)?(e-\d+)?$"
_WHOLE_ID = (
    "an id with all its digits. Spreadsheets and floating-point columns round long ids, "
    "so export the ids again, as text"
)


@dataclass(frozen=True)
class Batch:
    table: pa.Table
    file: str
    unit: str
    positions: Positions
    file_number: int = 0  # Among the source's files, from 0.

    def __len__(self) -> int:
        return len(self.positions)

    def __getitem__(self, rows: slice | Bools) -> Self:
        table = self.table[rows] if isinstance(rows, slice) else self.table.filter(rows)
        return replace(self, table=table, positions=self.positions[rows])

    def batches(self) -> Iterator[Self]:
        yield self

    def with_columns(self, columns: Mapping[str, object]) -> Self:
        table = self.table
        for name, values in columns.items():
            table = table.append_column(name, pa.array(values))
        return replace(self, table=table)

    def place(self, row: int) -> str:
        return f"{self.file}, {self.unit} {self.positions[row]}"

    def texts(self, column: str) -> pa.Array:
        """A missing text is an empty one."""
        return self.strings(column).fill_null("")

    def groups(self, column: str) -> pa.Array:
        """Each row's group as a string, or null."""
        names = self.named(column, cells.group)
        _warn_of_near_doubles(column, names.drop_null().unique().to_pylist())
        return names

    def named(self, column: str, name: Callable[[str | None], str | None]) -> pa.Array:
        values, indices = self.distinct(column)
        return pa.array(list(map(name, values)), pa.string()).take(indices)

    def ids(self, column: str) -> pa.Array:
        """Each row's id as a string, or null. `17`, `17.0` and `" 17 "` are one id."""
        values = self.table[column]
        if pa.types.is_integer(values.type):
            return self.strings(column)
        if pa.types.is_floating(values.type):
            numbers = self.numbers(column)
            exact_below = 2.0 ** (np.finfo(f"f{values.type.byte_width}").nmant + 1)
            self.refuse((np.abs(numbers) >= exact_below) | (numbers % 1 > 0), column, _WHOLE_ID)
            return pa.array(numbers, from_pandas=True).cast(pa.int64()).cast(pa.string())
        ids = list(map(cells.identifier, self.strings(column).to_pylist()))
        self.refuse([each is None for each in ids], column, _WHOLE_ID)
        return pa.array([each or None for each in ids], pa.string())

    def booleans(self, column: str) -> Bools:
        """A blank is false."""
        return self.parsed(column, cells.boolean, "yes/no, true/false, 1/0 or a blank") > 0

    def numbers(self, column: str) -> Floats:
        """NaN stands for a blank."""
        values = self.table[column]
        if not (pa.types.is_floating(values.type) or pa.types.is_integer(values.type)):
            values = self.strings(column)
            if not pc.all(pc.match_substring_regex(values, _PLAIN_NUMBER)).as_py():
                return self.parsed(column, cells.number, "a number such as 0.25")
        numbers: Floats = np.array(pc.cast(values, pa.float64(), safe=False))
        self.refuse(np.isinf(numbers), column, "a finite number")
        return numbers

    def verdicts(self, column: str, flag: str | None = None) -> Floats:
        """1 for upheld, 0 for dismissed, NaN for a blank. `flag` can leave the column out."""
        expected = "upheld/dismissed, agreed/disagreed/ignored, 1/0, yes/no or a blank"
        fix = f". To leave the column out, pass {flag} none" if flag else ""
        return self.parsed(column, cells.verdict, expected + fix)

    def parsed(
        self, column: str, parse: Callable[[str | None], float | None], expected: str
    ) -> Floats:
        values, indices = self.distinct(column)
        meanings = list(map(parse, values))
        self.refuse(np.array([each is None for each in meanings])[indices], column, expected)
        return np.array(meanings, np.float64)[indices]

    def refuse(self, is_bad: ArrayLike, column: str, expected: str) -> None:
        """Name the first bad cell, if there is one."""
        for row in np.flatnonzero(is_bad):
            raise self.bad_cell(int(row), column, expected)

    def bad_cell(self, row: int, column: str, expected: str) -> FopuError:
        value = listed([self.strings(column)[row].as_py()])
        return FopuError(f"{self.place(row)}: {column!r} holds {value}. Expected {expected}.")

    def distinct(self, column: str) -> tuple[list[str | None], NDArray[np.int32]]:
        """The column's values in order of appearance, and which one each row has."""
        encoded = self.strings(column).dictionary_encode(null_encoding="encode")
        return encoded.dictionary.to_pylist(), encoded.indices.to_numpy()

    def strings(self, column: str) -> pa.Array:
        values = self.table[column].combine_chunks()
        if self.table.field(column).metadata == HOLDS_JSON:
            values = self._from_json(column, values)
        try:
            return pc.cast(values, pa.string())
        except (pa.ArrowInvalid, pa.ArrowNotImplementedError) as error:
            message = f"{self.file}: {column!r} holds values of type {values.type}, not text."
            raise FopuError(message) from error

    def _from_json(self, column: str, values: pa.Array) -> pa.Array:
        texts = values.to_pylist()
        for row, text in enumerate(texts):
            if text and text.startswith(("[", "{")):
                raise FopuError(
                    f"{self.place(row)}: {column!r} holds a list or an object. "
                    f"A key inside an object goes by a dotted name, such as {column}.content."
                )
            if text and text.startswith('"'):
                texts[row] = json.loads(text)
        return pa.array(texts, pa.string())


def _warn_of_near_doubles(column: str, names: list[str]) -> None:
    spellings: dict[str, str] = {}
    for name in sorted(names):
        if (other := spellings.setdefault(name.casefold().rstrip("."), name)) != name:
            warn(f"In {column!r}, {listed([other])} and {listed([name])} count as two groups.")
            return
