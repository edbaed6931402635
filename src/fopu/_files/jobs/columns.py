"""The columns that training reads, and what they say of each row."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Protocol, Self

import numpy as np
import pyarrow as pa

from fopu._base.arrays import Bools, Floats
from fopu._core.membership import Membership
from fopu._core.window.records import Records
from fopu._files.jobs.joining import REPORTED, JoinedSource, reports_in
from fopu._files.tables import Batch, ReportedColumn, Source
from fopu._models.reports import Reports

# Added to a batch for the verdicts that come from a review sheet rather than from the file.
_REVIEW_COLUMNS = ("\0verdict", "\0chance")


class Reviews(Protocol):
    """Verdicts kept apart from the files, by the number of the row they are about."""

    def align(self, first_row: int, rows: int, texts: pa.Array) -> tuple[Floats, Floats]: ...


def with_reviews(batches: Iterable[Batch], reviews: Reviews, text: str | None) -> Iterator[Batch]:
    first_row = 0
    for batch in batches:
        found = reviews.align(first_row, len(batch), text and batch.texts(text))
        yield batch.with_columns(dict(zip(_REVIEW_COLUMNS, found, strict=True)))
        first_row += len(batch)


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
        positive: Sequence[str] | None = (),
        groups: Sequence[str] = (),
        verdicts: str | None = None,
        hidden: str | None = None,
        id_: str | None = None,
    ) -> Self:
        """A column named `verdict` is used unless `verdicts` names another, or is "none"."""
        verdict = None if verdicts else source.find_optional("verdict")
        if verdicts and verdicts != "none":
            verdict = source.find(verdicts, "--verdicts")
        is_joined = isinstance(source, JoinedSource)
        reported = REPORTED if is_joined else reported and source.find(reported, "--reported")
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
        return self.reported.read(batch) if self.reported else np.zeros(len(batch), np.bool_)

    def records(self, batch: Batch) -> Records:
        names = batch.table.column_names
        records = Records.of(
            len(batch),
            False if self.is_joined else self.is_reported(batch),
            ids=batch.ids(self.id) if self.id and self.id in names else None,
            hidden=batch.booleans(self.hidden) if self.hidden else None,
            verdicts=batch.verdicts(self.verdict, "--verdicts") if self.verdict else None,
            review_chances=_chances(batch, self.review_chance) if self.review_chance else None,
        )
        if _REVIEW_COLUMNS[0] not in names:
            return records
        verdicts, chances = map(batch.numbers, _REVIEW_COLUMNS)
        news = Records.of(len(batch), False, verdicts=verdicts, review_chances=chances)
        return records.amended(news)

    def membership(self, batch: Batch) -> Membership:
        return Membership.of_columns({it: batch.groups(it) for it in self.groups}, len(batch))


def _chances(batch: Batch, column: str) -> Floats:
    chances = batch.numbers(column)
    batch.refuse((chances <= 0) | (chances > 1), column, "a chance above 0 and at most 1")
    return chances
