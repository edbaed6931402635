"""Posts joined to their reports, with neither table in memory.

DuckDB gets only the posts' ids. It writes out the reports in the order of the posts, and the two
are then read side by side, so the texts are never copied.
"""

import warnings
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from fopu._base.atomic import scratch_folder
from fopu._base.errors import FopuError, FopuWarning
from fopu._files.jobs.reports_table import SCHEMA, ReportsTable
from fopu._files.tables import Batch, Selection, Source
from fopu._files.tables.base import Chunk, listed
from fopu._models.reports import Reports

# Added to every batch. No file's own column can have such a name.
REPORTS, REPORTED, OUTCOME = "\0reports", "\0reported", "\0outcome"
_ADDED = (REPORTS, REPORTED, OUTCOME)
_FIELDS = ["reporter", "reason", "verdict"]
_ROWS_AT_ONCE = 1 << 14

_SETTINGS = {
    "memory_limit": "128MB",  # beyond this it spills to disk
    "threads": "1",
    "preserve_insertion_order": "false",
    "autoinstall_known_extensions": "false",
}
# A later row with the same id is taken for an edit.
_LASTS = (
    "CREATE TABLE lasts AS SELECT id, max(post) AS post FROM posts WHERE id NOT NULL GROUP BY id"
)
_UNKNOWN = "SELECT count(*), min(id) FROM reports ANTI JOIN lasts USING (id)"
# A row with no reason marks a post whose id a later row repeats.
_JOINED = """
    SELECT post, reporter, reason, verdict FROM (
        SELECT post, reporter, reason, verdict, time, place FROM reports JOIN lasts USING (id)
        UNION ALL BY NAME
        SELECT posts.post FROM posts JOIN lasts USING (id) WHERE posts.post < lasts.post
    ) ORDER BY post, {time} place
"""


class Matched(NamedTuple):
    reports: int
    unknown: int
    an_unknown_id: str | None
    repeated_posts: int


class JoinedSource(Source):
    """The posts, each once. Every batch also has the columns REPORTS, REPORTED and OUTCOME."""

    def join(self, id_column: str, table: ReportsTable) -> Matched:
        folder = self._cleanup.enter_context(scratch_folder())
        self._joined, self._id_column = folder / "joined", id_column
        reports = _spill(folder / "reports", table.read(), SCHEMA, "place")
        sizes = np.zeros(len(self.files), np.int64)

        def ids() -> Iterator[pa.Table]:
            for selection in Source.selections(self, [id_column]):
                for batch in selection.batches():
                    sizes[batch.file_number] += len(batch)
                    yield pa.table({"id": batch.ids(id_column)})

        _spill(folder / "posts", ids(), pa.schema({"id": pa.string()}), "post")
        self._first_rows: list[int] = (np.cumsum(sizes) - sizes).tolist()
        matched = Matched(reports, *_join(folder, by_time=table.unclear_time is None))
        _check(matched, id_column, table)
        return matched

    def selections(self, columns: Sequence[str] | None = None) -> list[Selection]:
        # The ids are always read, as a table with no columns has no rows either.
        own = columns and [*(name for name in columns if name not in _ADDED), self._id_column]
        return [
            # Marking a file as a copy keeps workers from reading it: its reports are only here.
            _JoinedSelection(
                **vars(replace(each, location=replace(each.location, is_copy=True))),
                joined=self._joined,
                first_row=first_row,
            )
            for each, first_row in zip(super().selections(own), self._first_rows, strict=True)
        ]

    def reporters(self) -> Iterator[str]:
        with pq.ParquetFile(self._joined) as file:
            for batch in file.iter_batches(_ROWS_AT_ONCE, columns=["reporter"]):
                yield from batch["reporter"].drop_null().unique().to_pylist()


def reports_in(batch: Batch) -> Reports:
    lists = batch.table[REPORTS].combine_chunks()
    return _reports(np.asarray(pc.list_parent_indices(lists)), lists.flatten())


def _reports(posts: np.ndarray, made: pa.StructArray) -> Reports:
    return Reports.of(posts, *(made.field(name).to_pylist() for name in _FIELDS))


@dataclass(frozen=True)
class _JoinedSelection(Selection):
    joined: Path
    first_row: int

    def batches(self, chunks: Iterable[Chunk] | None = None) -> Iterator[Batch]:
        start = self.first_row
        with pq.ParquetFile(self.joined, pre_buffer=False) as file:
            pieces = file.iter_batches(_ROWS_AT_ONCE, use_threads=False)
            pending = file.schema_arrow.empty_table()
            for batch in super().batches(chunks):
                end = start + len(batch)
                while not len(pending) or pending["post"][-1].as_py() < end:
                    if (piece := next(pieces, None)) is None:
                        break
                    own = piece.slice(np.searchsorted(np.asarray(piece["post"]), start))
                    pending = pa.concat_tables([pending, pa.table(own)])
                count = np.searchsorted(np.asarray(pending["post"]), end)
                if joined := _with_reports(batch, pending[:count], start):
                    yield joined
                pending, start = pending[count:], end


def _with_reports(batch: Batch, rows: pa.Table, start: int) -> Batch:
    posts, is_report = np.asarray(rows["post"]) - start, np.asarray(rows["reason"].is_valid())
    made = rows.filter(is_report).select(_FIELDS)
    reports = pa.StructArray.from_arrays([it.combine_chunks() for it in made.columns], _FIELDS)
    offsets = np.searchsorted(posts[is_report], np.arange(len(batch) + 1))
    added = (
        pa.ListArray.from_arrays(pa.array(offsets, pa.int32()), reports),
        pa.array(np.diff(offsets) > 0),
        pa.array(_reports(posts[is_report], reports).post_verdicts(len(batch))),
    )
    table = batch.table
    for name, column in zip(_ADDED, added, strict=True):
        table = table.append_column(name, column)
    if is_report.all():
        return replace(batch, table=table)
    kept = ~np.isin(np.arange(len(batch)), posts[~is_report])
    return replace(batch, table=table.filter(kept), positions=batch.positions[kept])


def _spill(path: Path, tables: Iterable[pa.Table], schema: pa.Schema, numbered: str) -> int:
    rows = 0
    with pq.ParquetWriter(path, schema.append(pa.field(numbered, pa.int64()))) as writer:
        for table in tables:
            writer.write(table.append_column(numbered, pa.array(rows + np.arange(len(table)))))
            rows += len(table)
    return rows


def _join(folder: Path, by_time: bool) -> tuple[int, str | None, int]:
    """Write the joined file. Count the reports on unknown posts, name one, and count repeats."""
    import duckdb

    try:
        settings = _SETTINGS | {"temp_directory": str(folder / "spilled")}
        with closing(duckdb.connect(config={**settings})) as database:
            database.execute("SET enable_progress_bar = false")
            for name in ("posts", "reports"):
                database.read_parquet(str(folder / name)).create_view(name)
            database.execute(_LASTS)
            ((unknown, example),) = database.execute(_UNKNOWN).fetchall()
            joined = str(folder / "joined")
            database.execute("SET preserve_insertion_order = true")
            ordered = database.sql(_JOINED.format(time="time," * by_time))
            ordered.write_parquet(joined, row_group_size=_ROWS_AT_ONCE)
            ((repeats,),) = (
                database.read_parquet(joined).filter("reason IS NULL").count("*").fetchall()
            )
    except duckdb.Error as error:
        reason = str(error).partition("\n")[0]
        raise FopuError(f"Cannot join the posts to their reports, in {folder}: {reason}") from error
    return unknown, example, repeats


def _check(matched: Matched, id_column: str, table: ReportsTable) -> None:
    reports, unknown, example, repeats = matched
    such_as = f", such as {listed([example])}" if example else ""
    if unknown == reports > 0:
        raise FopuError(
            f"No report is on any of the posts: no id in {table.columns['post_id']!r}{such_as}, "
            f"is in {id_column!r}. --post-id and --id name other columns."
        )
    messages = []
    if unknown:
        messages += [f"Left out {unknown:,} of {reports:,} reports, on unknown posts{such_as}."]
    if repeats:
        messages += [f"Left out {repeats:,} rows whose {id_column!r} a later row repeats."]
    for message in messages:
        warnings.warn(message, FopuWarning, stacklevel=3)
