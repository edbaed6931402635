"""The second table of an export, with a row for each report, and which of its columns are read."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa

from fopu._base import times
from fopu._base.errors import FopuError
from fopu._files.tables import Batch, ReadOptions, Source
from fopu._models.reasons import Renaming, reason_name
from fopu._models.reports import USUAL_NAMES

SCHEMA = pa.schema(
    {
        "id": pa.string(),
        "reporter": pa.string(),
        "reason": pa.string(),
        "time": pa.float64(),
        "verdict": pa.float64(),
    }
)
_FLAGS = {
    "post_id": "--post-id",
    "reporter": "--reporter",
    "reason": "--reason-column",
    "time": "--report-time",
    "outcome": "--outcome",
}
_MOST_REASONS_SEEN = 1000


@dataclass
class ReportsTable:
    paths: Sequence[str]
    options: ReadOptions
    named: dict[str, str | None]  # the columns that options name, by their keys in USUAL_NAMES
    renaming: Renaming
    only: str | None = None  # the one reason whose reports count
    needs_reasons: bool = False
    # The remaining fields are filled in by `read`.
    columns: dict[str, str] = field(default_factory=dict)
    unread: list[str] = field(default_factory=list)
    reasons: set[str] = field(default_factory=set)  # before any is merged or left out
    left_out: int = 0
    unclear_time: str | None = None  # the first that was met

    def read(self) -> Iterator[pa.Table]:
        """The reports that count, in `SCHEMA`."""
        expected = [self.named.get(role) or usual[0] for role, usual in USUAL_NAMES.items()]
        with Source(self.paths, self.options, expected) as source:
            self.columns = {role: name for role in _FLAGS if (name := self._find(source, role))}
            self.unread = [it for it in source.schema.names if it not in self.columns.values()]
            for batch in source.batches(list(self.columns.values())):
                yield self._counted(batch)

    def _find(self, source: Source, role: str) -> str | None:
        named, usual = self.named.get(role), USUAL_NAMES[role]
        is_needed = role == "post_id" or (role == "reason" and self.needs_reasons)
        if named == "none" and not is_needed:
            return None
        if named:
            return source.find(named, _FLAGS[role])
        found = next(filter(None, map(source.find_optional, usual)), None)
        return source.find(found or usual[0], _FLAGS[role]) if is_needed else found

    def _counted(self, batch: Batch) -> pa.Table:
        columns, blank = self.columns, pa.nulls(len(batch), pa.string())
        values, indices = (
            batch.distinct(columns["reason"])
            if "reason" in columns
            else ([None], np.zeros(len(batch), np.int32))
        )
        reasons = [
            name if self.only in (None, name) else None for name in map(self.renaming, values)
        ]
        table = pa.table(
            [
                batch.ids(columns["post_id"]),
                batch.ids(columns["reporter"]) if "reporter" in columns else blank,
                pa.array(reasons, pa.string()).take(indices),
                self._times(batch),
                self._verdicts(batch),
            ],
            schema=SCHEMA,
        )
        # Where posts were joined to their reports, such a row is a post that has none.
        if "reporter" in columns:
            is_report = np.asarray(table["id"].is_valid()) | np.asarray(
                table["reporter"].is_valid()
            )
            table, indices = table.filter(is_report), np.asarray(indices)[is_report]
        if len(self.reasons) < _MOST_REASONS_SEEN:
            self.reasons.update(reason_name(values[at]) for at in np.unique(indices))
        self.left_out += table["reason"].null_count
        return table.filter(table["reason"].is_valid())

    def _times(self, batch: Batch) -> pa.Array:
        if "time" not in self.columns or self.unclear_time:
            return pa.nulls(len(batch), pa.float64())
        values, indices = batch.distinct(self.columns["time"])
        moments = list(map(times.seconds, values))
        if None in moments:
            self.unclear_time = values[moments.index(None)]
            times.warn_of_unclear(self.unclear_time)
        return pa.array(moments, pa.float64()).take(indices)

    def _verdicts(self, batch: Batch) -> pa.Array:
        if "outcome" not in self.columns:
            return pa.array(np.full(len(batch), np.nan))
        try:
            return pa.array(batch.verdicts(self.columns["outcome"]))
        except FopuError as error:
            raise FopuError(f"{error} To leave the column out, pass --outcome none.") from error
