"""Training a model on files."""

import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from functools import partial
from itertools import count
from typing import Protocol

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fopu._base.arrays import Floats
from fopu._base.errors import FopuError, FopuWarning
from fopu._core.membership import Membership
from fopu._core.window.records import Records
from fopu._files.jobs.base_column import base_scores
from fopu._files.jobs.checking import Stretch
from fopu._files.jobs.checkpoint import Checkpoint
from fopu._files.jobs.columns import REVIEW_COLUMNS, Columns
from fopu._files.jobs.order import Order, mixed
from fopu._files.jobs.repeats import Repeats
from fopu._files.jobs.workers import Workers
from fopu._files.tables import Batch, Selection, Source
from fopu._files.tables.batching import in_batches
from fopu._models.moderator import Moderator
from fopu._models.reports import Reports
from fopu._models.views import parts_of
from fopu._text import Texts
from fopu._text.reader import Encoded, Reader

MOST_TEXTS_TO_FIT = 100_000
_ROWS_AT_A_TIME = 1000  # in fine-tuning, which takes seconds for so many


class Reviews(Protocol):
    """Verdicts kept apart from the files, by the number of the row they are about."""

    def align(self, first_row: int, rows: int, texts: pa.Array) -> tuple[Floats, Floats]: ...


@dataclass(frozen=True)
class _Prepared:
    encoded: Encoded
    groups: Membership
    records: Records
    reports: Reports | None
    empty_texts: int
    first_empty: str | None

    def pieces(
        self, rows: int | None
    ) -> Iterator[tuple[Encoded, Membership, Records, Reports | None]]:
        if rows is None:
            yield self.encoded, self.groups, self.records, self.reports
            return
        for start in range(0, len(self.records), rows):
            part = slice(start, start + rows)
            reports = None if self.reports is None else self.reports.on(part)
            yield self.encoded[part], self.groups[part], self.records[part], reports


def fit_reader(model: Moderator, source: Source, columns: Columns) -> None:
    """Before the first round, Doc2Vec learns its vocabulary, and a base of scores its scale."""
    reader, _ = parts_of(model)
    if reader.needs_fit:
        texts = [batch.texts(columns.text) for batch in _opening(source, columns.text)]
        reader.fit(pa.concat_arrays(texts)[:MOST_TEXTS_TO_FIT])
    if columns.base:
        scores = [batch.numbers(columns.base) for batch in _opening(source, columns.base)]
        reader.fit_scale(np.concatenate(scores)[:MOST_TEXTS_TO_FIT])


def _opening(source: Source, column: str) -> Iterator[Batch]:
    rows = 0
    for batch in source.batches([column]):
        yield batch
        if (rows := rows + len(batch)) >= MOST_TEXTS_TO_FIT:
            return


def learn(
    model: Moderator,
    stretches: Sequence[Stretch],
    columns: Columns,
    workers: Workers,
    advance: Callable[[int], None],
    *,
    passes: int = 1,
    reviews: Reviews | None = None,
    checkpoint: Checkpoint | None = None,
) -> None:
    """Workers read and encode; this thread learns from their batches in order."""
    reader, categories = parts_of(model)
    prepare = partial(_prepare, reader, columns)
    done, resumed = 0, checkpoint.rows if checkpoint else 0
    for number in range(passes):
        inputs = _in_learning_order(stretches, columns, reviews, categories.overall.settings.seed)
        empty_texts, first_empty, repeats = 0, None, Repeats()
        with closing(workers.map(prepare, inputs)) as batches:
            for batch in batches:
                for piece in batch.pieces(_ROWS_AT_A_TIME if reader.keeps_words else None):
                    if (done := done + len(piece[0])) > resumed:
                        categories.learn(*piece, first_pass=number == 0)
                        advance(len(piece[0]))
                        if checkpoint:
                            checkpoint.keep(model, done)
                repeats.add(batch.encoded.keys, batch.records.reported > 0)
                empty_texts += batch.empty_texts
                first_empty = first_empty or batch.first_empty
        if empty_texts == sum(stretch.runs.rows for stretch in stretches):
            raise FopuError(f"{columns.text!r} is empty in every row. --text names another column.")
        if number == 0:
            repeats.warn_if_joined()
        if empty_texts and number == 0:
            message = f"Rows with no text: {empty_texts:,}, such as {first_empty}."
            warnings.warn(message, FopuWarning, stacklevel=2)


def correct(
    model: Moderator, source: Source, columns: Columns, advance: Callable[[int], None]
) -> tuple[int, int]:
    """Give the model late reports and verdicts. Returns the rows read and the rows corrected."""
    (reader, categories), rows, corrected = parts_of(model), 0, 0
    for batch in source.batches(columns.names):
        texts, groups = Texts.of(batch.texts(columns.text)), columns.membership(batch)
        news, reports = columns.records(batch), columns.reports(batch)
        if columns.reported is None:
            news = news.reports_by_default()
        corrected += categories.correct(reader, texts, groups, news, reports)
        rows += len(batch)
        advance(len(batch))
    if columns.reported:
        columns.reported.check()
    return rows, corrected


def _prepare(reader: Reader, columns: Columns, batch: Batch) -> _Prepared:
    texts = batch.texts(columns.text)
    empty = np.flatnonzero(np.asarray(pc.binary_length(texts)) == 0)
    first_empty = batch.place(empty[0]) if len(empty) else None
    said = columns.membership(batch), columns.records(batch), columns.reports(batch)
    encoded = reader.read(texts, base_scores(batch, columns.base))
    return _Prepared(encoded, *said, len(empty), first_empty)


def _in_learning_order(
    stretches: Sequence[Stretch], columns: Columns, reviews: Reviews | None, seed: int
) -> Iterator[Selection | Batch]:
    first_row = 0
    for stretch in stretches:
        is_kept = stretch.runs.order() is Order.KEPT
        selections = stretch.selections
        batches: Iterable[Batch] = (batch for each in selections for batch in each.batches())
        if reviews is not None:
            batches = _with_reviews(batches, reviews, first_row, columns.text)
        if is_kept:
            yield from selections if reviews is None else batches
        else:
            tables = ((batch.table, columns.is_reported(batch)) for batch in batches)
            yield from _as_batches(mixed(tables, stretch.runs, seed), selections[0])
        first_row += stretch.runs.rows


def _with_reviews(
    batches: Iterable[Batch], reviews: Reviews, first_row: int, text: str
) -> Iterator[Batch]:
    for batch in batches:
        table = batch.table
        found = reviews.align(first_row, len(batch), batch.texts(text))
        for name, values in zip(REVIEW_COLUMNS, found, strict=True):
            table = table.append_column(name, pa.array(values))
        first_row += len(batch)
        yield replace(batch, table=table)


def _as_batches(tables: Iterable[pa.Table], selection: Selection) -> Iterator[Batch]:
    numbers = count(1)
    chunks = ((table, np.fromiter(numbers, np.int64, len(table))) for table in tables)
    for table, positions in in_batches(chunks, selection.file.name):
        yield Batch(table, selection.file.name, "reordered row", positions)
