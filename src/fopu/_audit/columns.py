"""Users' columns, held in memory, as the rows of an audit."""

import warnings
from collections.abc import Mapping, Sequence, Sized
from typing import Any

import numpy as np
import pyarrow as pa

from fopu._audit.dates import day_codes
from fopu._audit.rows import Rows, Scored
from fopu._audit.rule import Terms
from fopu._audit.study import Candidate, Study, reasons_counted
from fopu._base.arrays import Bools, Floats
from fopu._base.errors import FopuError, FopuWarning
from fopu._base.frames import cells_of
from fopu._core.membership import Membership
from fopu._core.window.records import Records
from fopu._models.reports import Reports

_BY_ROW = ("texts", "reported", "labels", "verdicts", "review_chances", "hidden", "ids", "dates")
OF_THE_POSTS = (*_BY_ROW, "groups", "reports", "reason", "intersections")


class Columns:
    """The arguments of `fopu.audit` that describe the posts, and each model or its scores."""

    def __init__(self, models: dict[str, Any], posts: dict[str, Any], flagged: Any = None) -> None:
        self._posts = posts = {name: it for name, it in posts.items() if it is not None}
        self._names = list(models)
        self._models = {name: it for name, it in models.items() if hasattr(it, "assess")}
        if not posts.keys() & {"reported", "reports", "labels", "verdicts"}:
            raise FopuError("Give `reported`, `reports`, `verdicts`, or true `labels`.")
        if posts.keys() >= {"labels", "verdicts"}:
            raise FopuError("Give `labels` or `verdicts`. `review_chances` marks the drawn ones.")
        if posts.keys() >= {"reported", "reports"}:
            raise FopuError("Give `reported` or `reports`, not both.")
        if "reason" in posts and "reports" not in posts and not self._models:
            raise FopuError("`reason` needs `reports`, or a `model` that has reasons.")
        if self._models and "texts" not in posts:
            raise FopuError("A Moderator needs `texts` to score.")

        scores = {name: it for name, it in models.items() if name not in self._models}
        groups = posts.get("groups")
        parts = groups if isinstance(groups, Mapping) else {None: groups}
        named = {key: "groups" if key is None else f"groups[{key!r}]" for key in parts}
        columns = scores | {"flagged": flagged} | {name: posts.get(name) for name in _BY_ROW}
        columns |= {named[key]: it for key, it in parts.items()}
        self._columns = _aligned({name: it for name, it in columns.items() if it is not None})
        by_key = {key: self._columns.get(name) for key, name in named.items()}
        self._groups = by_key.get(None, by_key)
        self._size: int | None = None

    def study(self, names: Sequence[str], thresholds: Sequence[float], terms: Terms) -> Study:
        """The models go by these `names`."""
        texts = self._texts()
        candidates, scored = zip(
            *(self._scored(*it, texts) for it in zip(self._names, names, thresholds, strict=True)),
            strict=True,
        )
        size = len(scored[0].scores)
        groups = None if self._groups is None else Membership.of_columns(self._groups, size)
        rows = Rows.of(scored, self._records(size), texts, groups)
        if self._posts.get("intersections"):
            rows.add_intersections()
        rows.days = self._days()
        return Study(*candidates, terms=terms, labels_are_a_sample="labels" in self._posts).add(
            rows
        )

    def _scored(
        self, argument: str, name: str, threshold: float, texts: pa.Array | None
    ) -> tuple[Candidate, Scored]:
        if (model := self._models.get(argument)) is None:
            scores = self._numbers(argument)
            flagged = self._yes("flagged") if "flagged" in self._columns else scores >= threshold
            return Candidate(name, threshold), Scored(scores, flagged)

        from fopu._models.views import of_reason, parts_of
        from fopu._text.bases import BaseScores

        if isinstance(parts_of(model)[0].base, BaseScores):
            raise FopuError("This model needs base scores. Score the posts, and give those scores.")
        if "reason" in self._posts and (model.reasons or "reports" not in self._posts):
            model = of_reason(model, self._posts["reason"])
        return Candidate(name, model.summary().threshold, model), Scored.by(model, texts)

    def _records(self, size: int) -> Records:
        given, kind = self._columns, "labels" if "labels" in self._columns else "verdicts"
        labels = self._numbers(kind) if kind in given else np.full(size, np.nan)
        if not (np.isin(labels, (0, 1)) | np.isnan(labels)).all():
            raise FopuError(f"`{kind}` must hold 1, 0, or NaN where the label is not known.")
        chances = self._numbers("review_chances") if "review_chances" in given else None
        if chances is not None and (((chances <= 0) | (chances > 1)) & ~np.isnan(labels)).any():
            raise FopuError("A review chance must be above 0 and at most 1.")
        reported, hidden = (it in given and self._yes(it) for it in ("reported", "hidden"))
        records = Records.of(size, reported, hidden=hidden, verdicts=labels, review_chances=chances)
        if "reports" not in self._posts:
            return records
        reason = self._posts.get("reason")
        renaming, only = reasons_counted(list(self._models.values()), reason)
        reports = Reports.of_frame(self._posts["reports"], given.get("ids"), size)
        if not (counted := renaming.applied(reports, only)) and only:
            raise FopuError(f"No report counts as the reason {reason!r}.")
        return counted.added_to(records)

    def _texts(self) -> pa.Array | None:
        if "texts" not in self._columns:
            return None

        from fopu._text import Texts

        texts = pa.array(Texts.of(self._columns["texts"]).strings(), pa.large_string())
        self._check_length(texts, "texts")
        return texts

    def _days(self) -> Floats | None:
        if "dates" not in self._columns:
            return None
        try:
            dates = pa.chunked_array([pa.array(self._columns["dates"], from_pandas=True)])
            self._check_length(dates, "dates")
            return day_codes(dates.combine_chunks())
        except (pa.ArrowException, TypeError) as error:
            raise FopuError(f"`dates` must hold dates: {error}.") from error

    def _numbers(self, name: str) -> Floats:
        try:
            numbers: Floats = np.asarray(cells_of(self._columns.get(name)), np.float64)
        except (TypeError, ValueError) as error:
            raise FopuError(f"`{name}` must hold numbers or booleans: {error}.") from error
        if numbers.ndim != 1:
            raise FopuError(f"`{name}` must be one column, but its shape is {numbers.shape}.")
        self._check_length(numbers, name)
        return numbers

    def _yes(self, name: str) -> Bools:
        numbers = self._numbers(name)
        if (numbers % 1 > 0).any() or (numbers < 0).any():
            raise FopuError(f"`{name}` must hold booleans, 1 and 0, or counts.")
        if (numbers >= 1).all() and len(np.unique(numbers)) > 1:
            raise FopuError(f"`{name}` has no zeros, so its values may be codes. Give booleans.")
        return numbers > 0

    def _check_length(self, column: Sized, name: str) -> None:
        """The first column that is read sets the number of posts."""
        self._size = len(column) if self._size is None else self._size
        if len(column) != self._size:
            raise FopuError(
                f"There are {self._size:,} posts, but `{name}` has {len(column):,} rows."
            )


def _aligned(columns: dict[str, Any]) -> dict[str, Any]:
    """Rows are paired by pandas' index where the indexes hold the same labels, else by position."""
    indexed = {name: it for name, it in columns.items() if hasattr(it, "reindex")}
    first = next(iter(indexed), "")
    for name, column in indexed.items():
        index = indexed[first].index
        if len(column) != len(index) or column.index.equals(index):
            continue
        how = "Their rows are paired by position."
        if same_labels := index.is_unique and index.isin(column.index).all():
            columns[name] = column.reindex(index)
            how = f"They are paired by index. Columns with none must be in the order of `{first}`."
        if len(indexed) < len(columns) or not same_labels:
            message = f"`{name}` and `{first}` have different indexes. {how}"
            warnings.warn(message, FopuWarning, stacklevel=4)
    return columns
