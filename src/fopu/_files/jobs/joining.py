"""Posts joined to their reports, with neither table in memory.

DuckDB gets only the posts' ids. It writes out the reports in the order of the posts, and the two
are then read side by side, so the texts are never copied.
"""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from fopu._base.atomic import scratch_folder
from fopu._base.errors import FopuError, warn
from fopu._files.jobs.reports_table import SCHEMA, ReportsTable
from fopu._files.tables import Batch, Source
from fopu._files.tables.base import listed
from fopu._files.tables.batching import batches_of
from fopu._models.reports import Reports

# Added to every batch. No file's own column can have such a name.
REPORTS, REPORTED, OUTCOME = "\0reports", "\0reported", "\0outcome"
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
_REPEATS = "SELECT count(id) - (SELECT count(*) FROM lasts) FROM posts"
# A row with no reason marks a post whose id a later row repeats.
_JOINED = """
    SELECT post, reporter, reason, verdict FROM (
        SELECT post, reporter, reason, verdict, time, place FROM reports JOIN lasts USING (id)
        UNION ALL BY NAME
        SELECT posts.post FROM posts JOIN lasts USING (id) WHERE posts.post < lasts.post
    ) ORDER BY post, {time} place
"""


class JoinedSource(Source):
    """The posts, each once. Every batch also has the columns REPORTS, REPORTED and OUTCOME."""

    def join(self, id_column: str, table: ReportsTable) -> int:
        """Returns the number of reports that are on a post."""
        folder = self._cleanup.enter_context(scratch_folder())
        self._joined, self._id_column = folder / "joined", id_column
        reports = _spill(folder / "reports", table.read(), SCHEMA, "place")
        posts = batches_of(super().selections([id_column]))
        ids = (pa.table({"id": batch.ids(id_column)}) for batch in posts)
        _spill(folder / "posts", ids, pa.schema({"id": pa.string()}), "post")
        unknown, example, repeats = _join(folder, by_time=table.unclear_time is None)
        such_as = f", such as {listed([example])}" if example else ""
        if unknown == reports > 0:
            raise FopuError(
                f"No report is on any of the posts: no id in {table.columns['post_id']!r}"
                f"{such_as}, is in {id_column!r}. --post-id and --id name other columns."
            )
        if unknown:
            warn(f"Left out {unknown:,} of {reports:,} reports, on unknown posts{such_as}.")
        if repeats:
            warn(f"Left out {repeats:,} rows whose {id_column!r} a later row repeats.")
        return reports - unknown

    def selections(self, columns: Sequence[str] | None = None) -> Iterator[Batch]:
        """Read here, as workers cannot see the reports."""
        # The ids are always read, as a table with no columns has no rows either.
        own = columns and [*(it for it in columns if it in self.schema.names), self._id_column]
        with pq.ParquetFile(self._joined, pre_buffer=False) as file:
            pieces = file.iter_batches(_ROWS_AT_ONCE, use_threads=False)
            pending, start = file.schema_arrow.empty_table(), 0
            for batch in batches_of(super().selections(own)):
                end = start + len(batch)
                while (count := np.searchsorted(np.asarray(pending["post"]), end)) == len(pending):
                    if (piece := next(pieces, None)) is None:
                        break
                    pending = pa.concat_tables([pending, pa.table(piece)])
                if joined := _with_reports(batch, pending[:count], start):
                    yield joined
                pending, start = pending[count:], end

    def reporters(self) -> Iterator[str]:
        with pq.ParquetFile(self._joined) as file:
            for batch in file.iter_batches(_ROWS_AT_ONCE, columns=["reporter"]):
                yield from batch["reporter"].drop_null().unique().to_pylist()


def reports_in(batch: Batch) -> Reports:
    lists = batch.table[REPORTS].combine_chunks()
    made = (lists.flatten().field(name).to_pylist() for name in _FIELDS)
    return Reports.of(np.asarray(pc.list_parent_indices(lists)), *made)


def _with_reports(batch: Batch, rows: pa.Table, start: int) -> Batch:
    posts, is_report = np.asarray(rows["post"]) - start, np.asarray(rows["reason"].is_valid())
    made = [column.combine_chunks() for column in rows.filter(is_report).select(_FIELDS).columns]
    offsets = np.searchsorted(posts[is_report], np.arange(len(batch) + 1)).astype(np.int32)
    lists = pa.ListArray.from_arrays(offsets, pa.StructArray.from_arrays(made, _FIELDS))
    batch = batch.with_columns({REPORTS: lists, REPORTED: np.diff(offsets) > 0})
    batch = batch.with_columns({OUTCOME: reports_in(batch).post_verdicts(len(batch))})
    return batch if is_report.all() else batch[~np.isin(np.arange(len(batch)), posts[~is_report])]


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

    settings = _SETTINGS | {"temp_directory": str(folder / "spilled")}
    try:
        with closing(duckdb.connect(config={**settings})) as database:
            database.execute("SET enable_progress_bar = false")
            for name in ("posts", "reports"):
                database.read_parquet(str(folder / name)).create_view(name)
            database.execute(_LASTS)
            ((unknown, example),) = database.execute(_UNKNOWN).fetchall()
            ((repeats,),) = database.execute(_REPEATS).fetchall()
            database.execute("SET preserve_insertion_order = true")
            ordered = database.sql(_JOINED.format(time="time," * by_time))
            ordered.write_parquet(str(folder / "joined"), row_group_size=_ROWS_AT_ONCE)
    except duckdb.Error as error:
        reason = str(error).partition("\n")[0]
        raise FopuError(f"Cannot join the posts to their reports, in {folder}: {reason}") from error
    return unknown, example, repeats
