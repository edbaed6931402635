"""Audits and reviews of users' files, a batch at a time."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from fopu._audit import membership
from fopu._audit.dates import day_codes
from fopu._audit.reviewing.sample import PrioritySample
from fopu._audit.reviewing.sheet import Drawn, as_seen, fingerprint, may_show
from fopu._audit.reviewing.verdicts import Reviews
from fopu._audit.study import Candidate, Study
from fopu._audit.survey import Rows, Scored
from fopu._base.arrays import Floats
from fopu._base.errors import FopuError
from fopu._core.window.records import Records
from fopu._files.jobs.base_column import base_scores
from fopu._files.jobs.workers import Workers
from fopu._files.tables import Batch, ReportedColumn, Source

if TYPE_CHECKING:
    from fopu._text.lexicon import Lexicon

_VALUES_KEPT = 10_000


@dataclass(frozen=True)
class Reading:
    """What to take from each batch. It is sent to the workers, so it holds no open file."""

    candidates: Sequence[Candidate]
    reported: ReportedColumn | None
    text: str | None = None
    groups: Sequence[str] = ()
    lexicon: "Lexicon | None" = None
    intersections: bool = False
    label: str | None = None
    labels_are_a_sample: bool = False
    review_chance: str | None = None
    date: str | None = None
    hidden: str | None = None

    @property
    def columns(self) -> list[str]:
        scores = [column for each in self.candidates for column in each.columns]
        others = (self.text, self.label, self.review_chance, self.date, self.hidden)
        reported = [self.reported.name] if self.reported else []
        return list(dict.fromkeys(filter(None, [*scores, *reported, *self.groups, *others])))

    def __call__(self, batch: Batch) -> "Read":
        texts = batch.texts(self.text) if self.text else None
        columns = {name: batch.groups(name) for name in self.groups}
        from_columns = membership.column_groups(columns)
        scored = []
        for candidate in self.candidates:
            if candidate.table_model:
                scored.append(Scored(*candidate.table_model(batch)))
            elif candidate.model is None:
                scores = batch.numbers(candidate.name)
                scored.append(Scored(scores, scores >= candidate.threshold))
            else:
                given = base_scores(batch, candidate.base_column)
                scored.append(Scored.by(candidate.model, texts, given))
        mentions = scored[0].mentions or scored[-1].mentions
        if self.lexicon:
            mentions = membership.named_columns(self.lexicon.names, self.lexicon.match(texts))
        groups = membership.united(mentions, from_columns)
        rows = Rows(
            records=Records.of(
                len(batch),
                self.reported.read(batch) if self.reported else False,
                hidden=batch.booleans(self.hidden) if self.hidden else None,
                verdicts=batch.verdicts(self.label) if self.label else None,
                review_chances=batch.numbers(self.review_chance) if self.review_chance else None,
            ),
            groups=membership.with_intersections(groups) if self.intersections else groups,
            texts=texts,
            days=_days(batch, self.date) if self.date else None,
            labels_are_a_sample=self.labels_are_a_sample,
            missing_groups=membership.rows_with_a_blank(columns),
            mentioned=list(mentions),
        )
        return Read(rows, scored, self.reported.values_in(batch) if self.reported else set())


@dataclass(frozen=True)
class Read:
    rows: Rows
    scored: list[Scored]  # by each candidate
    report_values: set[str]


@dataclass(frozen=True)
class Job:
    source: Source
    reading: Reading
    reviews: Reviews
    workers: Workers

    def study(self, advance: Callable[[int], None]) -> Study:
        self.reviews.check_order(self.source, texts_are_read=bool(self.reading.text))
        study = Study(self.reading.candidates, self.reviews.notices, self.reviews.agreement)
        for first_row, read in self._batches(advance):
            study.add(read.rows, read.scored)
            flagged = np.mean([each.flagged for each in read.scored], axis=0)
            self.reviews.note_signs(first_row, flagged + read.rows.records.reported)
        self.reviews.check_answers()
        return study

    def draw(
        self,
        priorities: Callable[[Rows, Sequence[Scored]], Floats],
        size: int,
        seed: int,
        advance: Callable[[int], None],
    ) -> tuple[list[Drawn], Floats]:
        """A second pass, once the first has shown where the doubt lies."""
        # With the same seed, a second sheet's draw would depend on the first's.
        sample = PrioritySample(size, seed + len(self.reviews))
        for first_row, read in self._batches(advance):
            describe = partial(_describe, first_row, read.rows, read.scored[-1].scores)
            sample.offer(priorities(read.rows, read.scored), describe)
        drawn, chances = sample.drawn()
        if not drawn:
            raise FopuError("Every scored row has a label already, so there is nothing to review.")
        if not self.reading.text:
            return self._with_cells(drawn), chances
        return [it._replace(shown={"text": as_seen(it.shown["text"])}) for it in drawn], chances

    def _batches(self, advance: Callable[[int], None]) -> Iterator[tuple[int, Read]]:
        first_row, reported = 0, self.reading.reported
        seen: set[str] = set()
        for read in self.workers.map(self.reading, self.source.selections(self.reading.columns)):
            rows, size = read.rows, len(read.rows.records)
            verdicts, chances = self.reviews.align(first_row, size, rows.texts, tie=0.5)
            rows.rounds = self.reviews.rounds(first_row, size)
            news = replace(Records.of(size, False, review_chances=chances), verdicts=verdicts)
            rows.records = rows.records.amended(news)
            seen |= read.report_values if len(seen) < _VALUES_KEPT else set()
            yield first_row, read
            first_row += size
            advance(size)
        if reported:
            reported.check(seen)
        self.reviews.check_complete(first_row)

    def _with_cells(self, drawn: list[Drawn]) -> list[Drawn]:
        """With no text to read, the reviewer needs the other columns to look each row up."""
        scorers = [each.table_model for each in self.reading.candidates if each.table_model]
        features = [name for each in scorers for name in each.columns]
        used = set(self.reading.columns) - {*self.reading.groups, *features}
        columns = [name for name in self.source.schema.names if name not in used and may_show(name)]
        first_row = 0
        for batch in self.source.batches(columns) if columns else ():
            for each in drawn:
                if 0 <= (row := each.row - first_row) < len(batch):
                    each.shown.update(batch.table.select(columns).slice(row, 1).to_pylist()[0])
            first_row += len(batch)
        return drawn


def _days(batch: Batch, column: str) -> Floats:
    values = batch.table[column].combine_chunks()
    return day_codes(values if pa.types.is_temporal(values.type) else batch.strings(column))


def _describe(
    first_row: int, rows: Rows, scores: Floats, indices: NDArray[np.intp]
) -> Iterator[Drawn]:
    for row in indices.tolist():
        content = float(scores[row]) if rows.texts is None else rows.texts[row].as_py()
        shown = {} if rows.texts is None else {"text": content}
        yield Drawn(first_row + row, shown, fingerprint(content))
