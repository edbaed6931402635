"""Users' columns, held in memory, as the rows of an audit."""

import warnings
from collections.abc import Mapping, Sized
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pyarrow as pa

from fopu._audit.dates import day_codes
from fopu._audit.membership import named_columns, united, with_intersections
from fopu._audit.survey import Rows
from fopu._base.arrays import Bools, Floats
from fopu._base.errors import FopuError, FopuWarning
from fopu._core.window.records import Records
from fopu._models.reasons import Renaming, reason_name
from fopu._models.reports import Reports

_ONE_FOR_EACH_ROW = (
    "texts",
    "reported",
    "labels",
    "verdicts",
    "review_chances",
    "hidden",
    "ids",
    "dates",
    "groups",
)


@dataclass(frozen=True, kw_only=True)
class Columns:
    """The arguments of `fopu.audit` that describe the posts."""

    reported: Any = None
    reports: Any = None
    ids: Any = None
    reason: str | None = None
    hidden: Any = None
    texts: Any = None
    groups: Any = None
    intersections: bool = False
    labels: Any = None
    verdicts: Any = None
    review_chances: Any = None
    dates: Any = None

    def __post_init__(self) -> None:
        if all(it is None for it in (self.reported, self.reports, self.labels, self.verdicts)):
            raise FopuError("Give `reported`, `reports`, `verdicts`, or true `labels`.")
        if self.labels is not None and self.verdicts is not None:
            raise FopuError("Give `labels` or `verdicts`. `review_chances` marks the drawn ones.")
        if self.reported is not None and self.reports is not None:
            raise FopuError("Give `reported` or `reports`, not both.")

    def aligned_with(self, leading: dict[str, Any]) -> tuple["Columns", list[Any]]:
        """These columns and the `leading` ones, with all of pandas' in the order of the first."""
        own = {name: getattr(self, name) for name in _ONE_FOR_EACH_ROW}
        parts = dict(self.groups) if isinstance(self.groups, Mapping) else {}
        if parts:
            del own["groups"]
        found = _aligned(leading | own | {f"groups[{name!r}]": it for name, it in parts.items()})
        own = {name: found[name] for name in own}
        if parts:
            own["groups"] = {name: found[f"groups[{name!r}]"] for name in parts}
        return replace(self, **own), [found[name] for name in leading]

    def rows(
        self, like: Floats, texts: pa.Array | None, mentions: dict[str, Bools], renaming: Renaming
    ) -> Rows:
        """`like` is a column of scores, whose length the other columns must have.

        `mentions` are the groups that a model found in the texts.
        """
        if texts is not None:
            check_length(texts, "texts", like)
            if self.groups is None and not mentions:
                mentions = _identities(texts)
        from_columns, missing = _column_groups(self.groups, len(like))
        masks = united(mentions, from_columns)
        name, said = ("verdicts", self.verdicts) if self.labels is None else ("labels", self.labels)
        known = np.full(len(like), np.nan) if said is None else _labels(said, name, like)
        records = Records.of(
            len(like),
            False if self.reported is None else yes(self.reported, "reported", like),
            hidden=None if self.hidden is None else yes(self.hidden, "hidden", like),
            verdicts=known,
            review_chances=None
            if self.review_chances is None
            else _chances(self.review_chances, known),
        )
        if self.reports is not None:
            only = self.reason and (renaming(self.reason) or reason_name(self.reason))
            counted = renaming.applied(Reports.of_frame(self.reports, self.ids, len(like)), only)
            if only and not counted:
                raise FopuError(f"No report counts as the reason {self.reason!r}.")
            records = counted.added_to(records)
        return Rows(
            records=records,
            groups=with_intersections(masks) if self.intersections else masks,
            texts=texts,
            days=None if self.dates is None else _days(self.dates, like),
            labels_are_a_sample=self.labels is not None,
            missing_groups=missing,
            mentioned=list(mentions),
        )


def _aligned(columns: dict[str, Any]) -> dict[str, Any]:
    """Rows are paired by pandas' index where the indexes hold the same labels, else by position."""
    indexed = {name: it for name, it in columns.items() if hasattr(it, "reindex")}
    if not indexed:
        return columns
    first, index = next((name, it.index) for name, it in indexed.items())
    has_plain = any(it is not None for name, it in columns.items() if name not in indexed)
    aligned = dict(columns)
    for name, column in indexed.items():
        if len(column) != len(index) or column.index.equals(index):
            continue
        same_labels = index.is_unique and index.isin(column.index).all()
        if same_labels:
            aligned[name] = column.reindex(index)
        if has_plain or not same_labels:
            how = (
                f"They are paired by index. Columns with none must be in the order of `{first}`."
                if same_labels
                else "Their rows are paired by position."
            )
            message = f"`{name}` and `{first}` have different indexes. {how}"
            warnings.warn(message, FopuWarning, stacklevel=4)
    return aligned


def _column_groups(columns: Any, rows: int) -> tuple[dict[str, Bools], int]:
    """The groups, and how many rows are in none."""
    if columns is None:
        return {}, 0

    from fopu._core.membership import Membership

    found = Membership.of_columns(columns, rows)
    return named_columns(found.names, found.members), int((~found.members.any(1)).sum())


def _identities(texts: pa.Array) -> dict[str, Bools]:
    from fopu._text.lexicon import Lexicon

    return named_columns(Lexicon.identity().names, Lexicon.identity().match(texts))


def as_strings(texts: Any) -> pa.Array:
    from fopu._text import Texts

    return pa.array(Texts.of(texts).strings(), pa.large_string())


def as_numbers(values: Any, name: str, like: Floats | None = None) -> Floats:
    if hasattr(values, "isna"):  # NumPy cannot convert pandas' NA
        values = values.astype(object).where(~values.isna(), None)
    try:
        numbers: Floats = np.asarray(values, np.float64)
    except (TypeError, ValueError) as error:
        raise FopuError(f"`{name}` must hold numbers or booleans: {error}.") from error
    if numbers.ndim != 1:
        raise FopuError(f"`{name}` must be one column, but its shape is {numbers.shape}.")
    if like is not None:
        check_length(numbers, name, like)
    return numbers


def yes(values: Any, name: str, like: Floats) -> Bools:
    numbers = as_numbers(values, name, like)
    if (numbers % 1 > 0).any() or (numbers < 0).any():
        raise FopuError(f"`{name}` must hold booleans, 1 and 0, or counts.")
    if (numbers >= 1).all() and len(np.unique(numbers)) > 1:
        raise FopuError(f"`{name}` has no zeros, so its values may be codes. Give booleans.")
    return numbers > 0


def _labels(values: Any, name: str, like: Floats) -> Floats:
    labels = as_numbers(values, name, like)
    if not (np.isin(labels, (0, 1)) | np.isnan(labels)).all():
        raise FopuError(f"`{name}` must hold 1, 0, or NaN where the label is not known.")
    return labels


def _chances(values: Any, labels: Floats) -> Floats:
    chances = as_numbers(values, "review_chances", labels)
    if (((chances <= 0) | (chances > 1)) & ~np.isnan(labels)).any():
        raise FopuError("A review chance must be above 0 and at most 1.")
    return chances


def _days(dates: Any, like: Floats) -> Floats:
    try:
        days = day_codes(pa.chunked_array([pa.array(dates, from_pandas=True)]).combine_chunks())
    except (pa.ArrowException, TypeError) as error:
        raise FopuError(f"`dates` must hold dates: {error}.") from error
    check_length(days, "dates", like)
    return days


def check_length(column: Sized, name: str, like: Floats) -> None:
    if len(column) != len(like):
        raise FopuError(f"There are {len(like):,} scores, but `{name}` has {len(column):,} rows.")
