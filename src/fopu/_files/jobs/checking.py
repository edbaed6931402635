"""A quick look at every row's labels before any learning: it finds bad rows and sorted files."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from fopu._base.arrays import Bools
from fopu._base.errors import FopuError
from fopu._core.membership import MOST_GROUPS
from fopu._files.jobs.base_column import base_scores
from fopu._files.jobs.columns import Columns
from fopu._files.jobs.order import Order, Runs
from fopu._files.jobs.workers import Workers
from fopu._files.tables import Batch, Selection, Source


@dataclass(frozen=True)
class Stretch:
    """Files whose rows are mixed with each other, if they are mixed at all."""

    selections: list[Selection]
    runs: Runs


@dataclass(frozen=True)
class _Glance:
    file_number: int
    reported: Bools
    reported_values: set[str]
    group_values: dict[str, list[str]]


def check_rows(
    source: Source, columns: Columns, workers: Workers, advance: Callable[[int], None]
) -> list[Stretch]:
    selections = source.selections(columns.names)
    whole, by_file = Runs(), [Runs() for _ in selections]
    reported_values: set[str] = set()
    group_values: dict[str, set[str]] = {name: set() for name in columns.groups}
    glanced = source.selections(columns.label_names or [columns.text])
    for glance in workers.map(partial(_glance, columns), glanced):
        by_file[glance.file_number].add(glance.reported)
        if len(by_file) > 1:
            whole.add(glance.reported)
        if columns.reported:
            reported_values = columns.reported.sample([*reported_values, *glance.reported_values])
        for name, values in glance.group_values.items():
            group_values[name].update(values)
            if len(group_values[name]) > MOST_GROUPS:
                raise FopuError(
                    f"{name!r} has more distinct values than the limit of {MOST_GROUPS} groups. "
                    "Name a column of categories, or merge the rare values."
                )
        advance(len(glance.reported))
    if columns.reported:
        columns.reported.check(reported_values)
    if not any(runs.rows for runs in by_file):
        raise FopuError(f"There are no rows in {', '.join(file.name for file in source.files)}.")

    # Files are mixed with each other only where the split between them follows the reports.
    if whole.order() is not Order.KEPT and any(runs.rows and runs.is_pure for runs in by_file):
        return [Stretch(selections, whole)]
    return [Stretch([each], runs) for each, runs in zip(selections, by_file, strict=True)]


def _glance(columns: Columns, batch: Batch) -> _Glance:
    columns.records(batch)  # to find bad cells
    base_scores(batch, columns.base)
    return _Glance(
        batch.file_number,
        columns.is_reported(batch),
        columns.reported.values_in(batch) if columns.reported else set(),
        {
            name: values.drop_null().unique().to_pylist()
            for name, values in columns.group_values(batch).items()
        },
    )
