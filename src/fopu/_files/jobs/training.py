"""Training a model on files."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from itertools import count, groupby
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fopu._core.membership import Membership
from fopu._core.window.records import Records
from fopu._files.jobs.base_column import base_scores
from fopu._files.jobs.checkpoint import Checkpoint
from fopu._files.jobs.columns import Columns, Reviews, with_reviews
from fopu._files.jobs.oddities import Oddities
from fopu._files.jobs.order import Order, Runs, mixed
from fopu._files.jobs.workers import Workers
from fopu._files.tables import Batch, Source
from fopu._files.tables.batching import Part, batches_of, in_batches
from fopu._models.moderator import Moderator
from fopu._models.reports import Reports
from fopu._models.views import parts_of
from fopu._text import Texts
from fopu._text.reader import Encoded, Reader

MOST_TEXTS_TO_FIT = 100_000
_ROWS_AT_A_TIME = 1000  # in fine-tuning, which takes seconds for so many


class _Prepared(NamedTuple):
    encoded: Encoded
    groups: Membership
    records: Records
    reports: Reports | None
    empty: list[str]  # the places of the rows with no text


@dataclass
class Training:
    model: Moderator
    source: Source
    columns: Columns
    passes: int = 1
    reviews: Reviews | None = None
    checkpoint: Checkpoint | None = None
    rows_done: int = 0  # before the checkpoint

    def resume_from(self, checkpoint: Checkpoint) -> None:
        """Only fine-tuning takes long enough to keep one."""
        if checkpoint.is_possible and parts_of(self.model)[0].keeps_words:
            self.checkpoint = checkpoint
            self.model, self.rows_done = checkpoint.resumed() or (self.model, 0)

    def learn(self, runs: Sequence[Runs], workers: Workers, advance: Callable[[int], None]) -> None:
        """Workers read and encode; this thread learns from their batches in order."""
        (reader, categories), columns = parts_of(self.model), self.columns
        # Before the first row, Doc2Vec learns its vocabulary, and a base of scores its scale.
        if reader.needs_fit:
            reader.fit(_opening(self.source, columns.text, Batch.texts))
        if columns.base:
            reader.fit_scale(np.array(_opening(self.source, columns.base, Batch.numbers)))
        done, prepare, oddities = 0, partial(_prepare, reader, columns), Oddities()
        for number in range(self.passes):
            with closing(workers.map(prepare, self._parts(runs))) as batches:
                for encoded, groups, records, reports, empty in batches:
                    if (done := done + len(records)) > self.rows_done:
                        categories.learn(encoded, groups, records, reports, first_pass=number == 0)
                        advance(len(records))
                        if self.checkpoint:
                            self.checkpoint.keep(self.model, done)
                    oddities.add(encoded.keys, records.reported > 0, empty)
            if number == 0:
                oddities.report(done, columns.text)

    def correct(self, advance: Callable[[int], None]) -> tuple[int, int]:
        """Give the model late reports and verdicts. Returns the rows read and those corrected."""
        (_, categories), columns, rows, corrected = parts_of(self.model), self.columns, 0, 0
        for batch in self.source.batches(columns.names):
            texts, groups = Texts.of(batch.texts(columns.text)), columns.membership(batch)
            news, reports = columns.records(batch), columns.reports(batch)
            if columns.reported is None:
                news = news.reports_by_default()
            corrected += categories.correct(texts, groups, news, reports)
            rows += len(batch)
            advance(len(batch))
        if columns.reported:
            columns.reported.check()
        return rows, corrected

    def _parts(self, runs: Sequence[Runs]) -> Iterator[Part]:
        reader, categories = parts_of(self.model)
        parts = self.source.selections(self.columns.names)
        if self.reviews:
            parts = with_reviews(batches_of(parts), self.reviews, self.columns.text)
        parts = _in_learning_order(parts, runs, self.columns, categories.overall.settings.seed)
        return _in_pieces(parts) if reader.keeps_words else parts


def _opening(source: Source, column: str, read: Callable[[Batch, str], object]) -> pa.Array:
    values: list[pa.Array] = []
    for batch in source.batches([column]):
        values.append(pa.array(read(batch, column)))
        if sum(map(len, values)) >= MOST_TEXTS_TO_FIT:
            break
    return pa.concat_arrays(values)[:MOST_TEXTS_TO_FIT]


def _prepare(reader: Reader, columns: Columns, batch: Batch) -> _Prepared:
    texts = batch.texts(columns.text)
    empty = list(map(batch.place, np.flatnonzero(pc.equal(texts, "")).tolist()))
    said = columns.membership(batch), columns.records(batch), columns.reports(batch)
    return _Prepared(reader.read(texts, base_scores(batch, columns.base)), *said, empty)


def _in_learning_order(
    parts: Iterable[Part], stretches: Sequence[Runs], columns: Columns, seed: int
) -> Iterator[Part]:
    for number, some in groupby(parts, lambda part: part.file_number if stretches[1:] else 0):
        if (runs := stretches[number]).order() is Order.KEPT:
            yield from some
            continue
        tables = mixed(((it.table, columns.is_reported(it)) for it in batches_of(some)), runs, seed)
        numbers = count(1)
        chunks = ((table, np.fromiter(numbers, np.int64, len(table))) for table in tables)
        for table, positions in in_batches(chunks, runs.name):
            yield Batch(table, runs.name, "reordered row", positions)


def _in_pieces(parts: Iterable[Part]) -> Iterator[Batch]:
    for batch in batches_of(parts):
        for start in range(0, len(batch), _ROWS_AT_A_TIME):
            yield batch[start : start + _ROWS_AT_A_TIME]
