"""`fopu review`"""

from pathlib import Path
from typing import Annotated, Literal

import typer

from fopu._base.errors import FopuError
from fopu._cli import options
from fopu._cli.auditing import Subject
from fopu._cli.grouping import with_groups
from fopu._cli.options import option, optional
from fopu._cli.printing import progress_bar, tell
from fopu._cli.repeating import same_options
from fopu._cli.reports import ReportsRequest


@with_groups
def review(
    context: typer.Context,
    files: options.Files,
    *,
    output: Annotated[Path, option("output", "SHEET", "Where to write: .xlsx or .csv.", "-o")],
    rows: int = optional("N", "How many posts to review.", 200, min=1, max=100_000),
    focus: list[str] | None = optional("GROUP", "Aim at this group alone. Repeatable."),
    question: Annotated[
        Literal["false-flags", "missed-abuse"] | None,
        option("question", None, "Aim at this question alone."),
    ] = None,
    subject: Subject,
    reports: ReportsRequest,
    file_format: options.FileFormat,
) -> None:
    """Pick the posts whose true labels are likeliest to settle an audit.

    Have a moderator fill in the sheet, then give it to fopu audit with --review. With two models,
    it draws the posts on which they disagree.
    """
    from fopu._audit.reviewing.lines import holds_verdicts
    from fopu._audit.reviewing.sheet import write_sheet
    from fopu._cli.audit_job import counted_job

    if holds_verdicts(output):
        raise FopuError(f"{output} has verdicts in it already. Choose another name.")
    questions = [question.replace("-", "_")] if question else []
    with (
        counted_job(files, subject, reports, file_format.options, [output]) as job,
        progress_bar("Drawing", job.source.rows) as advance,
    ):
        # With the same seed, a second sheet's draw would depend on the first's.
        seed = subject.seed + len(job.reviews)
        drawn = job.study.draw(job.batches(advance), rows, seed, focus or (), questions)
        if not drawn:
            raise FopuError("Every scored row has a label already, so there is nothing to review.")
        write_sheet(output, drawn, job.shown(drawn), subject.reason, bool(job.reading.features))
    for notice in job.reviews.notices:
        tell(f"Warning: {notice.message}")
    tell(f"Wrote {len(drawn):,} rows to {output}, which says how to fill it in. Then run:")
    tell(f"  {same_options(context, 'audit', '--review', output)}")
