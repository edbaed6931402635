"""A quick look at every row's labels before any learning: it finds bad rows and sorted files."""

from collections import defaultdict
from collections.abc import Callable
from functools import partial

from fopu._base.arrays import Bools
from fopu._base.errors import FopuError
from fopu._core.membership import MOST_GROUPS
from fopu._files.jobs.base_column import base_scores
from fopu._files.jobs.columns import Columns
from fopu._files.jobs.order import Order, Runs
from fopu._files.jobs.workers import Workers
from fopu._files.tables import Batch, Source


def check_rows(
    source: Source, columns: Columns, workers: Workers, advance: Callable[[int], None]
) -> list[Runs]:
    """The runs of each file; or of all as one, where the split between them follows the reports."""
    names = [file.name for file in source.files]
    whole, by_file = Runs(f"{names[0]} to {names[-1]}"), list(map(Runs, names))
    groups: dict[str, set[str]] = defaultdict(set)
    parts = source.selections(columns.label_names or [columns.text])
    for number, reported, values, members in workers.map(partial(_glance, columns), parts):
        by_file[number].add(reported)
        whole.add(reported)
        if columns.reported:
            columns.reported.note(values)
        for name, some in members.items():
            groups[name].update(some)
            if len(groups[name]) > MOST_GROUPS:
                raise FopuError(
                    f"{name!r} has more distinct values than the limit of {MOST_GROUPS} groups. "
                    "Name a column of categories, or merge the rare values."
                )
        advance(len(reported))
    if columns.reported:
        columns.reported.check()
    if not whole.rows:
        raise FopuError(f"There are no rows in {', '.join(names)}.")
    is_split = any(runs.rows and runs.is_pure for runs in by_file)
    return [whole] if is_split and whole.order() is not Order.KEPT else by_file


def _glance(columns: Columns, batch: Batch) -> tuple[int, Bools, set[str], dict[str, list[str]]]:
    """Its file, which rows are reported, the values that say so, and each column's groups."""
    columns.records(batch)  # to find bad cells
    base_scores(batch, columns.base)
    values = columns.reported.values_in(batch) if columns.reported else set()
    groups = {it: batch.groups(it).drop_null().unique().to_pylist() for it in columns.groups}
    return batch.file_number, columns.is_reported(batch), values, groups
