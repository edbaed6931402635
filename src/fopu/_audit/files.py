"""Audits and reviews of users' files, a batch at a time."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa

from fopu._audit.dates import day_codes
from fopu._audit.results import AuditData, ComparisonData
from fopu._audit.reviewing import soundness
from fopu._audit.reviewing.sample import Drawn
from fopu._audit.reviewing.sheet import as_seen, may_show
from fopu._audit.reviewing.verdicts import Reviews, cells_at
from fopu._audit.rewording import for_table
from fopu._audit.rows import Rows, Scored
from fopu._audit.study import Candidate, Study
from fopu._base.arrays import Floats
from fopu._core.membership import Membership
from fopu._core.window.records import Records
from fopu._files.jobs.base_column import base_scores
from fopu._files.jobs.workers import Workers
from fopu._files.tables import Batch, ReportedColumn, Source

if TYPE_CHECKING:
    from fopu._text.lexicon import Lexicon


@dataclass(frozen=True, kw_only=True)
class Reading:
    """What to take from each batch. It is sent to the workers, so it holds no open file."""

    candidates: Sequence[Candidate]
    reported: ReportedColumn | None
    text: str | None
    groups: Sequence[str]
    lexicon: "Lexicon | None"
    intersections: bool
    label: str | None
    outcome: str | None  # of each post's reports, which counts where the post has no label
    review_chance: str | None
    date: str | None
    hidden: str | None

    @property
    def features(self) -> list[str]:
        """The columns that a table's model reads."""
        return [name for it in self.candidates if it.table_model for name in it.table_model.columns]

    @property
    def columns(self) -> list[str]:
        scores = [
            it.base_column if it.model else it.name for it in self.candidates if not it.table_model
        ]
        others = (self.text, self.label, self.outcome, self.review_chance, self.date, self.hidden)
        reported = self.reported.name if self.reported else None
        return list(filter(None, [*scores, *self.features, reported, *self.groups, *others]))

    def __call__(self, batch: Batch) -> tuple[Rows, set[str]]:
        """The rows, and what the column of reports holds among them."""
        texts = batch.texts(self.text) if self.text else None
        records = Records.of(
            len(batch),
            self.reported.read(batch) if self.reported else False,
            hidden=batch.booleans(self.hidden) if self.hidden else None,
            verdicts=batch.verdicts(self.label) if self.label else None,
            review_chances=batch.numbers(self.review_chance) if self.review_chance else None,
        )
        if self.outcome:
            records = replace(records, verdicts=batch.verdicts(self.outcome)).amended(records)
        scored = [_scored(each, batch, texts) for each in self.candidates]
        days = _days(batch, self.date) if self.date else None
        rows = Rows.of(scored, records, texts, _groups(batch, self.groups), days, self.lexicon)
        rows = rows.with_intersections() if self.intersections else rows
        return rows, self.reported.values_in(batch) if self.reported else set()


def _groups(batch: Batch, columns: Sequence[str]) -> Membership | None:
    """Only each column's distinct values are read one by one."""
    found = Membership.none(len(batch))
    for column in dict.fromkeys(columns):
        values = batch.groups(column).dictionary_encode(null_encoding="encode")
        own = Membership.of_columns(values.dictionary, len(values.dictionary))
        names = tuple(f"{column}={it}" for it in own.names) if len(set(columns)) > 1 else own.names
        found += Membership(names, own.members[np.asarray(values.indices)])
    return found if columns else None


def _days(batch: Batch, column: str) -> Floats:
    values = batch.table[column].combine_chunks()
    return day_codes(values if pa.types.is_temporal(values.type) else batch.strings(column))


def _scored(candidate: Candidate, batch: Batch, texts: pa.Array | None) -> Scored:
    if candidate.table_model:
        return Scored(*candidate.table_model(batch))
    if candidate.model:
        return Scored.by(candidate.model, texts, base_scores(batch, candidate.base_column))
    scores = batch.numbers(candidate.name)
    return Scored(scores, scores >= candidate.threshold)


@dataclass(frozen=True)
class Job:
    source: Source
    reading: Reading
    reviews: Reviews
    workers: Workers
    study: Study

    def count(self, advance: Callable[[int], None]) -> None:
        """The first pass, which all else needs."""
        self.reviews.check_order(self.source, texts_are_read=bool(self.reading.text))
        for rows in self.batches(advance):
            self.study.add(rows)
        self.reviews.check_answers()

    def batches(self, advance: Callable[[int], None]) -> Iterator[Rows]:
        first_row, reported = 0, self.reading.reported
        selections = self.source.selections(self.reading.columns)
        for rows, values in self.workers.map(self.reading, selections):
            size = len(rows.records)
            verdicts, chances = self.reviews.align(first_row, size, rows.texts, tie=0.5)
            news = replace(Records.of(size, False, review_chances=chances), verdicts=verdicts)
            rows.records = rows.records.amended(news)
            rows.rounds = self.reviews.rounds(first_row, size)
            flagged = np.mean([each.flagged for each in rows.scored], axis=0)
            self.reviews.note_signs(first_row, flagged + rows.records.reported)
            if reported:
                reported.note(values)
            yield rows
            first_row += size
            advance(size)
        if reported:
            reported.check()

    def findings(self) -> AuditData | ComparisonData:
        found: AuditData | ComparisonData
        if self.study.names[1:]:
            found = self.study.comparison()
            found.audits.update({name: self._with_reviews(it) for name, it in found.audits.items()})
        else:
            found = self._with_reviews(self.study.audit())
        return for_table(found) if self.reading.features else found

    def shown(self, drawn: Sequence[Drawn]) -> list[dict[str, Any]]:
        """What a reviewer reads: each text or, with none, the columns to look the row up by."""
        if self.reading.text:
            return [{"text": as_seen(each.content)} for each in drawn]
        used = set(self.reading.columns) - {*self.reading.groups, *self.reading.features}
        columns = [name for name in self.source.schema.names if name not in used and may_show(name)]
        found = cells_at(self.source, [each.row for each in drawn], columns)
        return [found.get(each.row, {}) for each in drawn]

    def _with_reviews(self, audit: AuditData) -> AuditData:
        agreement = self.reviews.agreement
        return replace(
            audit,
            notices=[*self.reviews.notices, *audit.notices],
            basis=f"{audit.basis} {soundness.in_words(agreement)}" if agreement else audit.basis,
            agreement=agreement,
            of_table=bool(self.reading.features),
        )
