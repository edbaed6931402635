"""Scoring files: the rows as they came, with their scores and flags."""

import os
from collections import Counter
from collections.abc import Callable, Generator, Iterable, Iterator
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from fopu._base.cells import name_key
from fopu._base.errors import warn
from fopu._files.jobs.base_column import base_scores
from fopu._files.jobs.workers import Workers
from fopu._files.tables import Batch, Source, write_table
from fopu._models.moderator import Moderator
from fopu._models.views import decisions, parts_of
from fopu._text import Texts
from fopu._text.written import Written

Added: TypeAlias = dict[str, NDArray[Any]]  # columns
Scored: TypeAlias = tuple[Batch, Added]

_OUTCOME = ("outcome", "cause", "detail")


@dataclass(frozen=True)
class PostScorer:
    model: Moderator
    text: str
    base: str | None
    with_quote_score: bool
    with_outcome: bool

    def __call__(self, batch: Batch) -> Scored:
        texts, given = batch.texts(self.text), base_scores(batch, self.base)
        decided = self.model.decide(texts, base_scores=given)
        added = {"score": decided.score, "flagged": decided.flagged}
        for name, reason in decided.reasons.items():
            added |= {f"score_{name}": reason.score, f"flagged_{name}": reason.flagged}
        if self.with_quote_score:
            added["quote_score"] = decided.assessment.quote_score
        if self.with_outcome:
            added |= {name: getattr(decided, name).astype(object) for name in _OUTCOME}
        return batch, added

    def scored(self, source: Source, workers: Workers) -> Generator[Scored, None, None]:
        """A worker knows only its own batch, and a quote may be from an earlier one."""
        written, first_row = Written(parts_of(self.model)[0].markup), 0
        for batch, added in workers.map(self, source.selections()):
            if self.with_outcome:
                texts = Texts.of(batch.texts(self.text))
                written.add(texts, range(first_row, first_row + len(batch)))
                self._look_up_quotes(texts, added, written, first_row)
            yield batch, added
            first_row += len(batch)

    def _look_up_quotes(self, texts: Texts, added: Added, written: Written, first_row: int) -> None:
        if rows := np.flatnonzero(added["cause"] == "quote").tolist():
            again = decisions(
                self.model,
                map(texts.string, rows),
                lambda at, quote: written.unwritten(quote, first_row + rows[at]),
            )
            for name in _OUTCOME:
                added[name][rows] = getattr(again, name)


def write_scored(
    source: Source,
    score: Callable[[Batch], Scored],
    scored: Iterable[Scored],
    output: str | os.PathLike[str],
    advance: Callable[[int], None],
) -> Counter[str]:
    """Counts the `rows`, the `flagged`, and the `doubted`, which quote what nobody wrote."""
    _, blank = score(Batch(source.schema.empty_table(), "", "row", np.zeros(0, np.int64)))
    kinds = {
        name: pa.string() if values.dtype == object else pa.from_numpy_dtype(values.dtype)
        for name, values in blank.items()
    }
    schema, counts = _output_schema(source.schema, pa.schema(kinds)), Counter[str]()

    def tables() -> Iterator[pa.Table]:
        for batch, added in scored:
            columns = [pa.array(added[name], kinds[name], from_pandas=True) for name in kinds]
            yield pa.table([*batch.table.columns, *columns], schema=schema)
            doubted = np.sum(added.get("cause") == "quote")
            counts.update(rows=len(batch), flagged=added["flagged"].sum(), doubted=doubted)
            advance(len(batch))

    write_table(output, schema.empty_table(), tables())
    return counts


def _output_schema(schema: pa.Schema, added: pa.Schema) -> pa.Schema:
    """Many exports have a `score` of their own, which is kept under another name."""
    for at, field in enumerate(list(schema)):
        if name_key(name := field.name) in map(name_key, added.names):
            while name in schema.names:
                name = f"input_{name}"
            schema = schema.set(at, field.with_name(name))
            warn(f"The input's column {field.name!r} is written as {name!r}.")
    return pa.schema([*schema, *added])
