"""The columns that training reads, and what they say of each row."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import pyarrow as pa

from fopu._base.arrays import Bools, Floats
from fopu._base.errors import FopuError
from fopu._files.tables import Batch, ReportedColumn, Source

# Added to a batch for the verdicts that come from a review sheet rather than from the file.
REVIEW_COLUMNS = ("\0verdict", "\0chance")


@dataclass(frozen=True)
class Labels:
    """All that is known of some rows but their texts."""

    reported: Bools
    groups: dict[str, pa.Array]
    verdicts: Floats | None
    review_chances: Floats | None

    def __getitem__(self, rows: slice) -> "Labels":
        return Labels(
            self.reported[rows],
            {name: values[rows] for name, values in self.groups.items()},
            None if self.verdicts is None else self.verdicts[rows],
            None if self.review_chances is None else self.review_chances[rows],
        )


@dataclass(frozen=True)
class Columns:
    text: str
    reported: ReportedColumn | None  # Without it, every row is a report.
    groups: tuple[str, ...] = ()
    verdict: str | None = None
    review_chance: str | None = None

    @classmethod
    def find(
        cls,
        source: Source,
        text: str = "text",
        reported: str | None = "reported",
        positive: Sequence[str] = (),
        groups: Sequence[str] = (),
        verdicts: str | None = None,
    ) -> Self:
        """A column named `verdict` is used unless `verdicts` names another, or is "none"."""
        if verdicts is None:
            verdict = source.find_optional("verdict")
        else:
            verdict = None if verdicts == "none" else source.find(verdicts, "--verdicts")
        return cls(
            source.find(text, "--text"),
            ReportedColumn(source.find(reported, "--reported"), positive) if reported else None,
            tuple(source.find(group, "--group-column") for group in groups),
            verdict,
            verdict and source.find_optional("review_chance"),
        )

    @property
    def label_names(self) -> list[str]:
        reported = self.reported.name if self.reported else None
        return list(filter(None, [reported, *self.groups, self.verdict, self.review_chance]))

    @property
    def names(self) -> list[str]:
        return [self.text, *self.label_names]

    def reports(self, batch: Batch) -> Bools:
        return self.reported.read(batch) if self.reported else np.ones(len(batch), bool)

    def labels(self, batch: Batch) -> Labels:
        reported = self.reports(batch)
        groups = {name: batch.groups(name) for name in self.groups}
        verdicts, chances = self._verdicts(batch), self._chances(batch)
        if REVIEW_COLUMNS[0] in batch.table.column_names:
            reviewed, drawn = map(batch.numbers, REVIEW_COLUMNS)
            is_on_sheet = ~np.isnan(reviewed)
            verdicts = np.where(is_on_sheet, reviewed, np.nan if verdicts is None else verdicts)
            chances = np.where(is_on_sheet, drawn, np.nan if chances is None else chances)
        return Labels(reported, groups, verdicts, chances)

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
