"""Scoring files: the rows as they came, with their scores and flags."""

import os
import warnings
from collections.abc import Callable
from contextlib import closing
from functools import partial
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fopu._base.arrays import Floats
from fopu._base.cells import name_key
from fopu._base.errors import FopuWarning
from fopu._files.jobs.base_column import base_column, base_scores
from fopu._files.jobs.workers import Workers
from fopu._files.tables import Batch, Source, open_writer
from fopu._models.moderator import Moderator
from fopu._models.views import decisions, parts_of
from fopu._text import Texts
from fopu._text.written import Written

_OUTCOME = ("outcome", "cause", "detail")


class Counts(NamedTuple):
    rows: int
    flagged: int
    doubted_quotes: int


def score_files(
    model: Moderator,
    source: Source,
    text: str,
    output: str | os.PathLike[str],
    workers: Workers,
    advance: Callable[[int], None],
    *,
    with_quote_score: bool = False,
    with_outcome: bool = True,
) -> Counts:
    base = base_column(model, source)
    added = _added(model, with_quote_score, with_outcome, [], None if base is None else np.zeros(0))
    schema = output_schema(source.schema, added.schema)
    rows = flagged = doubted = 0
    score = partial(
        _score, partial(_added, model, with_quote_score, with_outcome), text, base, schema
    )
    written = Written(parts_of(model)[0].markup)
    with open_writer(output) as writer, closing(workers.map(score, source.selections())) as results:
        writer.write(schema.empty_table())
        for table, texts in results:
            written.add(texts, range(rows, rows + len(table)))
            if with_outcome:
                table, unknown = _with_quotes_looked_up(model, table, texts, written, rows)
                doubted += unknown
            writer.write(table)
            rows += len(table)
            flagged += table["flagged"].combine_chunks().true_count
            advance(len(table))
    return Counts(rows, flagged, doubted)


def _score(
    add: Callable[[Texts, Floats | None], pa.Table],
    text: str,
    base: str | None,
    schema: pa.Schema,
    batch: Batch,
) -> tuple[pa.Table, Texts]:
    texts = Texts.of(batch.texts(text))
    added = add(texts, base_scores(batch, base))
    return pa.table([*batch.table.columns, *added.columns], schema=schema), texts


def _added(
    model: Moderator,
    with_quote_score: bool,
    with_outcome: bool,
    texts: object,
    given: Floats | None,
) -> pa.Table:
    decided = model.decide(texts, base_scores=given)
    columns = {"score": decided.score, "flagged": decided.flagged}
    for name, reason in decided.reasons.items():
        columns |= {f"score_{name}": reason.score, f"flagged_{name}": reason.flagged}
    if with_quote_score:
        scores = decided.assessment.quote_score
        columns["quote_score"] = pa.array(scores, mask=np.isnan(scores))
    if with_outcome:
        columns |= {name: pa.array(getattr(decided, name), pa.string()) for name in _OUTCOME}
    return pa.table(columns)


def _with_quotes_looked_up(
    model: Moderator, table: pa.Table, texts: Texts, written: Written, first_row: int
) -> tuple[pa.Table, int]:
    """A worker knows only its own batch, and a quote may be from an earlier one.

    Also counts the quotes that are from none.
    """
    doubted = pc.equal(table["cause"], "quote").combine_chunks()
    if not (rows := np.flatnonzero(doubted).tolist()):
        return table, 0
    again = decisions(
        model,
        map(texts.string, rows),
        lambda at, quote: written.unwritten(quote, first_row + rows[at]),
    )
    for name in _OUTCOME:
        new = pc.replace_with_mask(
            table[name], doubted, pa.array(getattr(again, name), pa.string())
        )
        table = table.set_column(table.column_names.index(name), name, new)
    return table, int((again.cause == "quote").sum())


def output_schema(schema: pa.Schema, added: pa.Schema) -> pa.Schema:
    """Many exports have a `score` of their own, which is kept under another name."""
    fields = list(schema)
    for at, field in enumerate(schema):
        if name_key(field.name) in map(name_key, added.names):
            name = field.name
            while name in [each.name for each in fields]:
                name = f"input_{name}"
            fields[at] = field.with_name(name)
            message = f"The input's column {field.name!r} is written as {name!r}."
            warnings.warn(message, FopuWarning, stacklevel=2)
    return pa.schema([*fields, *added])
