"""The files that a run leaves in its folder."""

from pathlib import Path

from fopu._base.atomic import atomic_path
from fopu._files.tables import write_table
from fopu._paper.figures import figures
from fopu._paper.results import Results
from fopu._paper.tables import render_tables


def write_results(results: Results, folder: Path) -> list[Path]:
    written = [folder / "tables.md"]
    with atomic_path(written[-1]) as scratch:
        scratch.write_text(render_tables(results), "utf-8")
    for name, main in (("results.csv", True), ("studies.csv", False)):
        if len(table := results.table(main=main)):
            written.append(folder / name)
            write_table(written[-1], table)
    for name, figure in figures(results):
        written.append(folder / name)
        with atomic_path(written[-1]) as scratch:
            figure.savefig(scratch, dpi=100)
    return written
