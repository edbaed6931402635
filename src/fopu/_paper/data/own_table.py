"""A researcher's own labelled table: texts or columns of features, and a column for the group."""

import re
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow as pa

from fopu._base import cells
from fopu._base.arrays import Vectors
from fopu._base.errors import FopuError
from fopu._files.tables import Batch, Source
from fopu._files.tables.base import listed
from fopu._paper.data.columns import read_columns, true_labels
from fopu._paper.data.dataset import Dataset, standardised

_MOST_CATEGORIES = 100
_DIGITS_IN_GROUPS = re.compile(r"[-+]?\d[\d\s.,']*")  # such as 1,234.5 or 1 234,5


@dataclass(frozen=True)
class Layout:
    """What the options say of the table. By default a column is found by its own name."""

    text: str | None = None
    label: str = "label"
    group_column: str | None = None
    group: str | None = None
    against: str | None = None


def read_own_table(path: Path, layout: Layout) -> Dataset:
    named = [layout.text or "text", layout.label, layout.group_column or "group"]
    with Source(path, expect=named) as source:
        text = source.find(layout.text) if layout.text else source.find_optional("text")
        label = source.find(layout.label, "--label")
        needs_groups = layout.group_column or layout.group or layout.against or not text
        side = source.find(named[2], "--group-column") if needs_groups else None
        side = side or source.find_optional("group")
        inputs = [text] if text else [it for it in source.schema.names if it not in (label, side)]
    if not inputs or label == side or {label, side} & {text} - {None}:
        raise FopuError(f"{path} needs separate columns for the rows, the label and the group.")
    parsers = {label: true_labels} | dict.fromkeys(inputs, Batch.texts)
    if side is None:
        labels, texts = read_columns(path, parsers)
        return Dataset.by_mention(texts, labels)
    labels, *columns, groups = read_columns(path, parsers | {side: Batch.groups})
    values = np.array(groups.to_pylist(), object)
    chosen, others = _sides(values, side, layout)
    kept = np.isin(values, [chosen, *others])
    table = pa.table(columns, inputs).filter(kept)
    rows = table[text].combine_chunks() if text else _vectors(table)
    name = f"the rows whose {side} is {listed([chosen])}, against {listed(others)}"
    return Dataset(rows, labels[kept], values[kept] == chosen, name)


def _sides(values: np.ndarray, column: str, layout: Layout) -> tuple[str, list[str]]:
    """The group's value, and those that it is compared with. Of two values, the rarer is it."""
    found = [value for value, _ in Counter(values).most_common() if value is not None]
    group, against = cells.group(layout.group), cells.group(layout.against)
    for value in filter(None, (group, against)):
        if value not in found:
            raise FopuError(f"No row's {column} is {value!r}. It holds {listed(found)}.")
    candidates = [value for value in found if value != against]
    if group is None and len(found) == 2:
        group = candidates[-1]
    if group is None or group == against or len(found) < 2:
        raise FopuError(
            f"The column {column!r} holds {listed(found) or 'nothing'}. The experiments need two "
            "sides: name one value with --group, and perhaps another with --against."
        )
    return group, [against] if against else [value for value in found if value != group]


def _vectors(table: pa.Table) -> Vectors:
    """A column that never varies is left out, as is the empty one after a trailing comma."""
    blocks = []
    for name in table.column_names:
        values, places = np.unique(np.array(table[name].to_pylist(), object), return_inverse=True)
        if len(values) > 1:
            blocks.append(_features(name, values.tolist(), places))
    if not blocks:
        raise FopuError("No column but the label and the group differs from row to row.")
    return np.hstack(blocks).astype(np.float32)


def _features(name: str, values: list[str], places: np.ndarray) -> np.ndarray:
    """Standardised numbers, with a blank at the mean, or one-hot categories."""
    numbers = {value: cells.number(value) for value in values}
    unclear = [value for value, number in numbers.items() if number is None]
    if not unclear:
        column = np.array([*numbers.values()], np.float64)[places]
        known = np.isfinite(column)
        filled = np.where(known, column, column[known].mean() if known.any() else 0)
        return standardised(filled[:, None])
    words = [value for value in unclear if not _DIGITS_IN_GROUPS.fullmatch(value.strip())]
    if 2 * len(words) < len(values) - ("" in values):
        raise FopuError(
            f"The column {name!r} holds mostly numbers, but {listed(unclear[:1])} is not clearly "
            "one. Write each like 1234.5, or leave it blank."
        )
    if len(values) > _MOST_CATEGORIES:
        raise FopuError(
            f"The column {name!r} has {len(values):,} different values, and a category may have "
            f"{_MOST_CATEGORIES}. If it holds the texts, name it with --text."
        )
    return np.asarray(places[:, None] == np.arange(len(values)))
