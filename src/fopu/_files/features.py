"""The columns of users' files as a classifier's table. In CSV and xlsx every cell is a string."""

from collections.abc import Iterable, Mapping
from contextlib import suppress
from datetime import UTC, datetime
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fopu._base import cells
from fopu._base.arrays import Bools, Floats
from fopu._base.errors import FopuError
from fopu._files.tables import Batch, Source

if TYPE_CHECKING:
    from fopu._files.jobs.scoring import Scored
    from fopu._models.classifier import FOPUClassifier

# A column with so many different numbers holds numbers, and a word among them is a slip.
_MANY_NUMBERS, _FEW_WORDS = 20, 0.1
_ALSO_NUMBERS = {"?": np.nan, "true": 1.0, "false": 0.0}


def find_categories(source: Source, columns: Iterable[str]) -> dict[str, bool]:
    """Whether each column holds categories, rather than numbers or dates."""
    kinds = pa.types.is_string, pa.types.is_large_string
    seen: dict[str, set[str | None]] = {
        name: set() for name in columns if any(it(source.schema.field(name).type) for it in kinds)
    }
    for batch in source.batches(list(seen)) if seen else ():
        for name, values in seen.items():
            if len(values) < 10_000:
                values.update(batch.distinct(name)[0])

    def is_category(values: set[str | None]) -> bool:
        words = sum(_number(each) is None for each in values)
        is_mostly_numbers = len(values) >= _MANY_NUMBERS and words <= _FEW_WORDS * len(values)
        return bool(words) and not is_mostly_numbers

    return {name: name in seen and is_category(seen[name]) for name in columns}


def features_of(batch: Batch, categories: Mapping[str, bool]) -> list[pa.Array]:
    return [
        batch.named(name, cells.group) if is_category else _numbers(batch, name)
        for name, is_category in categories.items()
    ]


class TableScorer:
    """A classifier, and where a source has its columns."""

    def __init__(self, model: "FOPUClassifier", source: Source, groups: Iterable[str] = ()) -> None:
        """With `groups`, their columns decide each row's threshold."""
        self.model, self.names = model, column_names(model)
        self.groups = [source.find(name, "--group-column") for name in groups]
        found = map(source.find, self.names)
        self._categories = dict(zip(found, model.is_categorical_.tolist(), strict=True))

    @property
    def columns(self) -> list[str]:
        return [*self._categories, *self.groups]

    def table(self, batch: Batch) -> pa.Table:
        return pa.table(features_of(batch, self._categories), names=self.names)

    def __call__(self, batch: Batch) -> tuple[Floats, Bools]:
        """Each row's probability, and whether it is flagged."""
        if not len(batch):
            return np.zeros(0), np.zeros(0, np.bool_)
        table, groups = self.table(batch), {name: batch.groups(name) for name in self.groups}
        margins = self.model.decision_function(table, sensitive_features=groups or None)
        return self.model.predict_proba(table)[:, 1], margins > 0

    def scored(self, batch: Batch) -> "Scored":
        return batch, dict(zip(["score", "flagged"], self(batch), strict=True))


def column_names(model: "FOPUClassifier") -> list[str]:
    if not hasattr(model, "feature_names_in_"):
        raise FopuError(
            "This FOPUClassifier was fitted to a matrix with no column names, so it cannot read a "
            "file. Fit it to a frame."
        )
    return list(model.feature_names_in_)


def _numbers(batch: Batch, column: str) -> pa.Array:
    """Dates become days."""
    values = batch.table[column]
    if pa.types.is_floating(values.type) or pa.types.is_integer(values.type):
        return pa.array(batch.numbers(column))
    with suppress(pa.ArrowException):  # far quicker, where it works
        numbers = pc.cast(batch.strings(column), pa.float64())
        if not pc.any(pc.is_inf(numbers)).as_py():
            return numbers
    return pa.array(batch.parsed(column, _number, "a number, a date like 2024-01-31 or a blank"))


def _number(cell: str | None) -> float | None:
    if (number := _ALSO_NUMBERS.get(cells.plain(cell), cells.number(cell))) is not None:
        return number
    try:
        when = datetime.fromisoformat(cells.plain(cell).upper())
    except ValueError:
        return None
    return when.replace(tzinfo=when.tzinfo or UTC).timestamp() / 86_400
