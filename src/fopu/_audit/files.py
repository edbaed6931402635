"""Audits and reviews of users' files, a batch at a time."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from fopu._audit import membership
from fopu._audit.dates import to_days
from fopu._audit.review import PrioritySample, ReviewPlan
from fopu._audit.sheet import Drawn, Reviews, fingerprint
from fopu._audit.survey import Rows, Scored, Survey
from fopu._base.arrays import Floats
from fopu._base.errors import FopuError
from fopu._core.records import Records
from fopu._files.jobs.workers import Workers
from fopu._files.tables import Batch, ReportedColumn, Source

if TYPE_CHECKING:
    from fopu._models.moderator import Moderator
    from fopu._text.lexicon import Lexicon

_VALUES_KEPT = 10_000


@dataclass(frozen=True)
class Candidate:
    """A model under audit: one of ours, or else the column of scores called `name`."""

    name: str
    threshold: float
    model: "Moderator | None" = None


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
    review_chance: str | None = None
    date: str | None = None
    hidden: str | None = None

    @property
    def columns(self) -> list[str]:
        scores = [each.name for each in self.candidates if each.model is None]
        others = (self.text, self.label, self.review_chance, self.date, self.hidden)
        reported = [self.reported.name] if self.reported else []
        return [*scores, *reported, *self.groups, *filter(None, others)]

    def __call__(self, batch: Batch) -> "Read":
        texts = batch.texts(self.text) if self.text else None
        columns = {name: batch.groups(name) for name in self.groups}
        from_columns = membership.column_groups(columns)
        scored = []
        for candidate in self.candidates:
            if candidate.model is None:
                scores = batch.numbers(candidate.name)
                scored.append(Scored(scores, scores >= candidate.threshold))
            else:
                scored.append(Scored.by(candidate.model, texts))
        mentions = scored[0].mentions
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
            dates=_days(batch, self.date) if self.date else None,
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

    def survey(self, advance: Callable[[int], None]) -> list[Survey]:
        surveys = [Survey(each.threshold, each.model) for each in self.reading.candidates]
        for _, read in self._batches(advance):
            for survey, scored in zip(surveys, read.scored, strict=True):
                survey.add(read.rows, scored)
        return surveys

    def draw(
        self, plan: ReviewPlan, size: int, seed: int, advance: Callable[[int], None]
    ) -> tuple[list[Drawn], Floats]:
        """A second pass, once the first has shown where the doubt lies."""
        sample = PrioritySample(size, seed)
        for first_row, read in self._batches(advance):
            rows, (scored,) = read.rows, read.scored
            priorities = plan.priorities(scored.scores, scored.flagged, rows.records, rows.groups)
            describe = partial(_describe, first_row, rows, scored.scores)
            sample.offer(priorities, describe)
        drawn, chances = sample.drawn()
        if not drawn:
            raise FopuError("Every scored row has a label already, so there is nothing to review.")
        return drawn if self.reading.text else self._with_cells(drawn), chances

    def _batches(self, advance: Callable[[int], None]) -> Iterator[tuple[int, Read]]:
        first_row, reported = 0, self.reading.reported
        seen: set[str] = set()
        for read in self.workers.map(self.reading, self.source.selections(self.reading.columns)):
            rows, size = read.rows, len(read.rows.records)
            verdicts, chances = self.reviews.align(
                first_row, size, rows.texts, read.scored[0].scores
            )
            rows.records = rows.records.amended(
                Records.of(size, False, verdicts=verdicts, review_chances=chances)
            )
            seen |= read.report_values if len(seen) < _VALUES_KEPT else set()
            yield first_row, read
            first_row += size
            advance(size)
        if reported:
            reported.check(seen)
        self.reviews.check_complete(first_row)

    def _with_cells(self, drawn: list[Drawn]) -> list[Drawn]:
        """With no text to read, the reviewer needs the other columns to look each row up."""
        hidden = set(self.reading.columns) - set(self.reading.groups)
        columns = [name for name in self.source.schema.names if name not in hidden]
        first_row = 0
        for batch in self.source.batches(columns) if columns else ():
            for each in drawn:
                if 0 <= (row := each.row - first_row) < len(batch):
                    each.shown.update(batch.table.select(columns).slice(row, 1).to_pylist()[0])
            first_row += len(batch)
        return drawn


def _days(batch: Batch, column: str) -> NDArray[np.datetime64]:
    values = batch.table[column].combine_chunks()
    return to_days(values if pa.types.is_temporal(values.type) else batch.strings(column))


def _describe(
    first_row: int, rows: Rows, scores: Floats, indices: NDArray[np.intp]
) -> Iterator[Drawn]:
    for row in indices.tolist():
        shown = {} if rows.texts is None else {"text": rows.texts[row].as_py()}
        mark = fingerprint(shown.get("text", float(scores[row])))
        yield Drawn(first_row + row, shown, bool(rows.records.reported[row]), mark)
