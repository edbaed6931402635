"""Scoring files: the rows as they came, with their scores and flags."""

import os
import warnings
from collections.abc import Callable
from contextlib import closing
from functools import partial
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from fopu._base.arrays import Floats
from fopu._base.cells import name_key
from fopu._base.errors import FopuWarning
from fopu._files.jobs.base_column import base_column, base_scores
from fopu._files.jobs.workers import Workers
from fopu._files.tables import Batch, Source, open_writer
from fopu._models.moderator import Moderator


class Extras(NamedTuple):
    """Which further columns to write."""

    quote_score: bool = False
    outcome: bool = False


_NO_EXTRAS = Extras()


def score_files(
    model: Moderator,
    source: Source,
    text: str,
    output: str | os.PathLike[str],
    workers: Workers,
    advance: Callable[[int], None],
    *,
    extras: Extras = _NO_EXTRAS,
) -> tuple[int, int]:
    """Returns the number of rows, and of those flagged."""
    base = base_column(model, source)
    added = _added(model, extras, [], None if base is None else np.zeros(0))
    schema = _output_schema(source.schema, added.schema)
    rows = flagged = 0
    score = partial(_score, model, extras, text, base, schema)
    with open_writer(output) as writer, closing(workers.map(score, source.selections())) as tables:
        writer.write(schema.empty_table())
        for table in tables:
            writer.write(table)
            rows += len(table)
            flagged += table["flagged"].combine_chunks().true_count
            advance(len(table))
    return rows, flagged


def _score(
    model: Moderator,
    extras: Extras,
    text: str,
    base: str | None,
    schema: pa.Schema,
    batch: Batch,
) -> pa.Table:
    added = _added(model, extras, batch.texts(text), base_scores(batch, base))
    return pa.table([*batch.table.columns, *added.columns], schema=schema)


def _added(model: Moderator, extras: Extras, texts: object, given: Floats | None) -> pa.Table:
    decided = model.decide(texts, base_scores=given) if extras.outcome else None
    found = decided.assessment if decided else model.assess(texts, base_scores=given)
    columns = {"score": found.score, "flagged": found.flagged}
    for name, reason in found.reasons.items():
        columns |= {f"score_{name}": reason.score, f"flagged_{name}": reason.flagged}
    if extras.quote_score:
        columns["quote_score"] = pa.array(found.quote_score, mask=np.isnan(found.quote_score))
    if decided:
        names = "outcome", "cause", "detail"
        columns |= {name: pa.array(getattr(decided, name), pa.string()) for name in names}
    return pa.table(columns)


def _output_schema(schema: pa.Schema, added: pa.Schema) -> pa.Schema:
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
