"""The second table of an export, with a row for each report, and which of its columns are read."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fopu._base import times
from fopu._files.tables import Batch, ReadOptions, Source
from fopu._models.reasons import Renaming, reason_name
from fopu._models.reports import USUAL_NAMES

_TEXTS = dict.fromkeys(["id", "reporter", "reason"], pa.string())
SCHEMA = pa.schema(_TEXTS | dict.fromkeys(["time", "verdict"], pa.float64()))
_FLAGS = {
    "post_id": "--post-id",
    "reporter": "--reporter",
    "reason": "--reason-column",
    "time": "--report-time",
    "outcome": "--outcome",
}
_MOST_REASONS_SEEN = 1000
_BLANK = "\0blank"  # stands in for the columns that the table lacks


@dataclass
class ReportsTable:
    paths: Sequence[str]
    options: ReadOptions
    named: Sequence[str | None]  # the column that each of `_FLAGS` names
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
        named = dict(zip(_FLAGS, self.named, strict=True))
        expected = [named[role] or usual[0] for role, usual in USUAL_NAMES.items()]
        with Source(self.paths, self.options, expected) as source:
            found = {role: self._find(source, role, name) for role, name in named.items()}
            self.columns = {role: name for role, name in found.items() if name}
            self.unread = [it for it in source.schema.names if it not in self.columns.values()]
            for batch in source.batches(list(self.columns.values())):
                yield self._counted(batch.with_columns({_BLANK: pa.nulls(len(batch), pa.string())}))

    def _find(self, source: Source, role: str, named: str | None) -> str | None:
        is_needed = role == "post_id" or (role == "reason" and self.needs_reasons)
        if named == "none" and not is_needed:
            return None
        usual = USUAL_NAMES[role]
        name = named or next(filter(None, map(source.find_optional, usual)), None)
        return source.find(name or usual[0], _FLAGS[role]) if named or is_needed else name

    def _counted(self, batch: Batch) -> pa.Table:
        post, who, why, when, outcome = (self.columns.get(role, _BLANK) for role in _FLAGS)
        if who != _BLANK:  # Where posts were joined to their reports, a blank row is no report.
            batch = batch[np.asarray(pc.coalesce(batch.ids(post), batch.ids(who)).is_valid())]
        if len(self.reasons) < _MOST_REASONS_SEEN:
            self.reasons.update(map(reason_name, batch.distinct(why)[0]))
        reasons, verdicts = batch.named(why, self._reason), batch.verdicts(outcome, "--outcome")
        self.left_out += reasons.null_count
        columns = [batch.ids(post), batch.ids(who), reasons, self._times(batch, when), verdicts]
        return pa.table(columns, schema=SCHEMA).filter(reasons.is_valid())

    def _reason(self, cell: str | None) -> str | None:
        name = self.renaming(cell)
        return name if self.only in (None, name) else None

    def _times(self, batch: Batch, column: str) -> pa.Array:
        values, indices = batch.distinct(_BLANK if self.unclear_time else column)
        moments = list(map(times.seconds, values))
        if None in moments:
            self.unclear_time = values[moments.index(None)]
            times.warn_of_unclear(self.unclear_time)
        return pa.array(moments, pa.float64()).take(indices)
