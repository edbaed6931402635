"""Users' columns, held in memory, as the rows of an audit."""

import warnings
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa

from fopu._audit.dates import day_codes
from fopu._audit.rows import Rows, Scored
from fopu._audit.study import reasons_counted
from fopu._base.arrays import Bools, Floats
from fopu._base.errors import FopuError, FopuWarning
from fopu._base.frames import cells_of
from fopu._core.membership import Membership
from fopu._core.window.records import Records
from fopu._models.reports import Reports


def read_columns(arguments: Mapping[str, Any]) -> dict[str, Any]:
    """The arguments that were given, with their columns paired, converted and checked."""
    given = {name: it for name, it in arguments.items() if it is not None}
    if not given.keys() & {"reported", "reports", "labels", "verdicts"}:
        raise FopuError("Give `reported`, `reports`, `verdicts`, or true `labels`.")
    if given.keys() >= {"labels", "verdicts"}:
        raise FopuError("Give `labels` or `verdicts`. `review_chances` marks the drawn ones.")
    if given.keys() >= {"reported", "reports"}:
        raise FopuError("Give `reported` or `reports`, not both.")
    _align(given)
    read = {name: reader(given[name], name) for name, reader in _READERS.items() if name in given}
    for name, column in read.items():
        if len(column) != (size := len(next(iter(read.values())))):
            raise FopuError(f"There are {size:,} posts, but `{name}` has {len(column):,} rows.")
    return given | read


def rows_of(given: Mapping[str, Any], scored: list[Scored], models: list[Any]) -> Rows:
    """From what `read_columns` gave. `models` are the Moderators that scored the texts."""
    size, reason = len(scored[0].scores), given.get("reason")
    records = Records.of(
        size,
        given.get("reported", False),
        hidden=given.get("hidden"),
        verdicts=given.get("labels", given.get("verdicts")),
        review_chances=given.get("review_chances"),
    )
    if (records.judged & (given.get("review_chances") == 0)).any():
        raise FopuError("A review chance must be above 0 and at most 1.")
    if "reports" in given:
        renaming, only = reasons_counted(models, reason)
        counted = renaming.applied(Reports.of_frame(given["reports"], given.get("ids"), size), only)
        if only and not counted:
            raise FopuError(f"No report counts as the reason {reason!r}.")
        labels, records = records.verdicts, counted.added_to(records)
        if "labels" in given:  # reports' outcomes would spoil a random sample
            records = replace(records, verdicts=labels)
    elif reason is not None and not models:
        raise FopuError("`reason` needs `reports`, or a `model` that has reasons.")
    groups = Membership.of_columns(given["groups"], size) if "groups" in given else None
    rows = Rows.of(scored, records, given.get("texts"), groups, given.get("dates"))
    return rows.with_intersections() if given.get("intersections") else rows


def _align(given: dict[str, Any]) -> None:
    """Rows are paired by pandas' index where the indexes hold the same labels, else by position."""
    # Each column by its name, as the mapping that holds it and its key there.
    places = {name: (given, name) for name in (*_READERS, "ids", "groups") if name in given}
    if isinstance(given.get("groups"), Mapping):
        groups = given["groups"] = dict(given["groups"])
        del places["groups"]
        places |= {f"groups[{key!r}]": (groups, key) for key in groups}
    indexed = {name: it[key] for name, (it, key) in places.items() if hasattr(it[key], "reindex")}
    for name, column in indexed.items():
        first, (holder, key) = next(iter(indexed)), places[name]
        if len(column) != len(index := indexed[first].index) or column.index.equals(index):
            continue
        how = "Their rows are paired by position."
        if same_labels := index.is_unique and index.isin(column.index).all():
            holder[key] = column.reindex(index)
            how = f"They are paired by index. Columns with none must be in the order of `{first}`."
        if len(indexed) < len(places) or not same_labels:
            message = f"`{name}` and `{first}` have different indexes. {how}"
            warnings.warn(message, FopuWarning, stacklevel=5)


def _numbers(values: Any, name: str) -> Floats:
    try:
        numbers: Floats = np.asarray(cells_of(values), np.float64)
    except (TypeError, ValueError) as error:
        raise FopuError(f"`{name}` must hold numbers or booleans: {error}.") from error
    if numbers.ndim != 1:
        raise FopuError(f"`{name}` must be one column, but its shape is {numbers.shape}.")
    return numbers


def _yes(values: Any, name: str) -> Bools:
    numbers = _numbers(values, name)
    if (numbers % 1 > 0).any() or (numbers < 0).any():
        raise FopuError(f"`{name}` must hold booleans, 1 and 0, or counts.")
    if (numbers >= 1).all() and len(np.unique(numbers)) > 1:
        raise FopuError(f"`{name}` has no zeros, so its values may be codes. Give booleans.")
    return numbers > 0


def _labels(values: Any, name: str) -> Floats:
    labels = _numbers(values, name)
    if not (np.isin(labels, (0, 1)) | np.isnan(labels)).all():
        raise FopuError(f"`{name}` must hold 1, 0, or NaN where the label is not known.")
    return labels


def _texts(values: Any, name: str) -> pa.Array:
    from fopu._text import Texts

    return pa.array(Texts.of(values).strings(), pa.large_string())


def _days(values: Any, name: str) -> Floats:
    try:
        return day_codes(pa.chunked_array([pa.array(values, from_pandas=True)]).combine_chunks())
    except (pa.ArrowException, TypeError) as error:
        raise FopuError(f"`{name}` must hold dates: {error}.") from error


# The first of these that is given sets the order of the rows.
_READERS: dict[str, Callable[[Any, str], Any]] = {
    **dict.fromkeys(["scores", "old", "new"], _numbers),
    "flagged": _yes,
    "texts": _texts,
    "reported": _yes,
    **dict.fromkeys(["labels", "verdicts"], _labels),
    "review_chances": _numbers,
    "hidden": _yes,
    "dates": _days,
}
