"""Some rows of one file, and their cells as texts, numbers, verdicts or groups."""

import json
import re
import unicodedata
import warnings
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from fopu._base.arrays import Floats
from fopu._base.errors import FopuError, FopuWarning
from fopu._files.tables import cells
from fopu._files.tables.base import HOLDS_JSON, Positions, listed

_PLAIN_NUMBER = r"^-?\d{1,18}(\.\d+)?(e-\d+)?$"


@dataclass(frozen=True)
class Batch:
    table: pa.Table
    file: str
    unit: str
    positions: Positions
    file_number: int = 0  # Among the source's files, from 0.

    def __len__(self) -> int:
        return len(self.positions)

    def place(self, row: int) -> str:
        return f"{self.file}, {self.unit} {self.positions[row]}"

    def texts(self, column: str) -> pa.Array:
        """A missing text is an empty one."""
        texts = self.strings(column).fill_null("")
        if pc.any(pc.starts_with(texts, "'")).as_py():
            # Undo the mark that keeps a spreadsheet from running a text, so that a review sheet
            # gives back the texts that went into it.
            texts = pc.replace_substring_regex(texts, r"^'([\t\r]|\s*[=+\-@])", r"\1")
        return texts

    def groups(self, column: str) -> pa.Array:
        """Each row's group as a string, or null."""
        values, indices = self.distinct(column)
        names = list(map(_group_name, values))
        _warn_of_near_doubles(column, set(filter(None, names)))
        return pa.array(names, pa.string()).take(indices)

    def numbers(self, column: str) -> Floats:
        """NaN stands for a blank."""
        values = self.table[column]
        if not (pa.types.is_floating(values.type) or pa.types.is_integer(values.type)):
            values = self.strings(column)
            if not pc.all(pc.match_substring_regex(values, _PLAIN_NUMBER)).as_py():
                return self.parsed(column, cells.number, "a number such as 0.25")
        numbers: Floats = np.array(pc.cast(values, pa.float64(), safe=False))
        if np.isinf(numbers).any():
            raise self.bad_cell(int(np.isinf(numbers).argmax()), column, "a finite number")
        return numbers

    def verdicts(self, column: str) -> Floats:
        """1 for upheld or true, 0 for dismissed or false, NaN for a blank."""
        return self.parsed(column, cells.verdict, "upheld/dismissed, 1/0, yes/no or a blank")

    def parsed(
        self, column: str, parse: Callable[[str | None], float | None], expected: str
    ) -> Floats:
        values, indices = self.distinct(column)
        meanings = list(map(parse, values))
        if None in meanings:
            raise self.bad_cell(int((indices == meanings.index(None)).argmax()), column, expected)
        return np.array(meanings, np.float64)[indices]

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
                raise FopuError(f"{self.place(row)}: {column!r} holds a list or an object.")
            if text and text.startswith('"'):
                texts[row] = json.loads(text)
        return pa.array(texts, pa.string())


def _warn_of_near_doubles(column: str, names: set[str]) -> None:
    spellings: dict[str, str] = {}
    for name in sorted(names):
        if (other := spellings.setdefault(name.casefold().rstrip("."), name)) != name:
            message = f"In {column!r}, {listed([other])} and {listed([name])} count as two groups."
            warnings.warn(message, FopuWarning, stacklevel=2)
            return


def _group_name(cell: str | None) -> str | None:
    """The same in every format. "None" and "NA" stay, as they may be a religion and a region."""
    name = unicodedata.normalize("NFKC", cell or "").strip()
    if name.lower() in ("", "nan", "null", "<na>", "#n/a", "\\n"):
        return None
    if name.lower() in ("true", "false"):
        return name.lower()
    return name.partition(".")[0] if re.fullmatch(r"-?\d+\.0+", name) else name
