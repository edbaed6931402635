"""The columns that training reads, and what they say of each row."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import pyarrow as pa

from fopu._base.arrays import Bools, Floats
from fopu._base.errors import FopuError
from fopu._core.membership import Membership
from fopu._core.window.records import Records
from fopu._files.jobs.joining import REPORTED, JoinedSource, reports_in
from fopu._files.tables import Batch, ReportedColumn, Source
from fopu._models.reports import Reports

# Added to a batch for the verdicts that come from a review sheet rather than from the file.
REVIEW_COLUMNS = ("\0verdict", "\0chance")


@dataclass(frozen=True)
class Columns:
    text: str
    reported: ReportedColumn | None
    groups: tuple[str, ...] = ()
    verdict: str | None = None
    review_chance: str | None = None
    hidden: str | None = None
    id: str | None = None
    base: str | None = None

    @classmethod
    def find(
        cls,
        source: Source,
        text: str = "text",
        reported: str | None = "reported",
        positive: Sequence[str] = (),
        groups: Sequence[str] = (),
        verdicts: str | None = None,
        hidden: str | None = None,
        id_: str | None = None,
    ) -> Self:
        """A column named `verdict` is used unless `verdicts` names another, or is "none"."""
        if verdicts is None:
            verdict = source.find_optional("verdict")
        else:
            verdict = None if verdicts == "none" else source.find(verdicts, "--verdicts")
        if isinstance(source, JoinedSource):
            reported = REPORTED
        elif reported:
            reported = source.find(reported, "--reported")
        return cls(
            source.find(text, "--text"),
            ReportedColumn(reported, positive) if reported else None,
            tuple(source.find(group, "--group-column") for group in groups),
            verdict,
            verdict and source.find_optional("review_chance"),
            hidden and source.find(hidden, "--hidden"),
            id_ and source.find(id_, "--id"),
        )

    @property
    def label_names(self) -> list[str]:
        reported = self.reported.name if self.reported else None
        names = [reported, *self.groups, self.verdict, self.review_chance, self.hidden]
        return list(filter(None, [*names, self.base]))

    @property
    def names(self) -> list[str]:
        return [self.text, *self.label_names, *filter(None, [self.id])]

    @property
    def is_joined(self) -> bool:
        """Whether the reports come from a table of their own."""
        return self.reported is not None and self.reported.name == REPORTED

    def reports(self, batch: Batch) -> Reports | None:
        return reports_in(batch) if self.is_joined else None

    def is_reported(self, batch: Batch) -> Bools:
        if self.reported is None:
            return np.zeros(len(batch), np.bool_)
        return self.reported.read(batch)

    def records(self, batch: Batch) -> Records:
        names = batch.table.column_names
        records = Records.of(
            len(batch),
            False if self.is_joined else self.is_reported(batch),
            ids=batch.ids(self.id) if self.id and self.id in names else None,
            hidden=batch.booleans(self.hidden) if self.hidden else None,
            verdicts=self._verdicts(batch),
            review_chances=self._chances(batch),
        )
        if REVIEW_COLUMNS[0] not in names:
            return records
        verdicts, chances = map(batch.numbers, REVIEW_COLUMNS)
        return records.amended(
            Records.of(len(batch), False, verdicts=verdicts, review_chances=chances)
        )

    def group_values(self, batch: Batch) -> dict[str, pa.Array]:
        return {name: batch.groups(name) for name in self.groups}

    def membership(self, batch: Batch) -> Membership:
        return Membership.of_columns(self.group_values(batch), len(batch))

    def _verdicts(self, batch: Batch) -> Floats | None:
        try:
            return batch.verdicts(self.verdict) if self.verdict else None
        except FopuError as error:
            raise FopuError(f"{error} To leave the column out, pass --verdicts none.") from error

    def _chances(self, batch: Batch) -> Floats | None:
        if not self.review_chance:
            return None
        chances = batch.numbers(self.review_chance)
        if (is_bad := (chances <= 0) | (chances > 1)).any():
            expected = "a chance above 0 and at most 1"
            raise batch.bad_cell(int(is_bad.argmax()), self.review_chance, expected)
        return chances
