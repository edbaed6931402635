"""Scoring files: the rows as they came, with two more columns."""

import os
import warnings
from collections.abc import Callable
from contextlib import closing
from functools import partial

import pyarrow as pa

from fopu._base.errors import FopuWarning
from fopu._files.jobs.workers import Workers
from fopu._files.tables import Batch, Source, open_writer
from fopu._files.tables.base import name_key
from fopu._models.moderator import Moderator

_ADDED = (pa.field("score", pa.float64()), pa.field("flagged", pa.bool_()))


def score_files(
    model: Moderator,
    source: Source,
    text: str,
    output: str | os.PathLike[str],
    workers: Workers,
    advance: Callable[[int], None],
) -> tuple[int, int]:
    """Returns the number of rows, and of those flagged."""
    schema = _output_schema(source.schema)
    rows = flagged = 0
    score = partial(_score, model, text, schema)
    with open_writer(output) as writer, closing(workers.map(score, source.selections())) as tables:
        writer.write(schema.empty_table())
        for table in tables:
            writer.write(table)
            rows += len(table)
            flagged += table["flagged"].combine_chunks().true_count
            advance(len(table))
    return rows, flagged


def _score(model: Moderator, text: str, schema: pa.Schema, batch: Batch) -> pa.Table:
    assessment = model.assess(batch.texts(text))
    return pa.table([*batch.table.columns, assessment.score, assessment.flagged], schema=schema)


def _output_schema(schema: pa.Schema) -> pa.Schema:
    """Many exports have a `score` of their own, which is kept under another name."""
    fields = list(schema)
    for at, field in enumerate(schema):
        if name_key(field.name) in [added.name for added in _ADDED]:
            name = field.name
            while name in [each.name for each in fields]:
                name = f"input_{name}"
            fields[at] = field.with_name(name)
            message = f"The input's column {field.name!r} is written as {name!r}."
            warnings.warn(message, FopuWarning, stacklevel=2)
    return pa.schema([*fields, *_ADDED])
