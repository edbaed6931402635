"""The files that a run leaves in its folder."""

from collections.abc import Iterator
from pathlib import Path

import pyarrow as pa

from fopu._base.arrays import State
from fopu._base.atomic import atomic_path
from fopu._files.tables import write_table
from fopu._paper.figures import figures
from fopu._paper.plan import Cell
from fopu._paper.results import Results
from fopu._paper.tables import render_tables


def write_results(results: Results, folder: Path) -> Iterator[Path]:
    """Yields each file once it is written."""
    with atomic_path(folder / "tables.md") as scratch:
        scratch.write_text(render_tables(results), "utf-8")
    yield folder / "tables.md"
    for name, is_main in (("results.csv", True), ("studies.csv", False)):
        cells = [cell for cell in results.runs if cell.is_main == is_main]
        if rows := [_row(cell, run) for cell in cells for run in results.runs[cell]]:
            write_table(folder / name, pa.Table.from_pylist(rows))
            yield folder / name
    for name, figure in figures(results):
        with atomic_path(folder / name) as scratch:
            figure.savefig(scratch, dpi=100)
        yield folder / name


def _row(cell: Cell, run: State) -> State:
    return {
        **{name: getattr(cell, name) for name in ("setting", "model", "risk", "labels")},
        **{name: None if value != value else value for name, value in run.items()},
        "selection": "reports" if cell.blind else "oracle",
        "penalty": cell.fair and cell.penalty,
        "hidden": cell.hidden,
        "learns_from": "true labels" if cell.risk == "pn" else "reports",
    }
