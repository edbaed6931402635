"""`fopu review`"""

from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from fopu._base.errors import FopuError
from fopu._cli import auditing, options
from fopu._cli.grouping import with_groups
from fopu._cli.options import option
from fopu._cli.printing import progress_bar, tell
from fopu._cli.repeating import same_options
from fopu._cli.reports import ReportsRequest

if TYPE_CHECKING:
    from fopu._audit.results import Question


class Asked(StrEnum):
    FALSE_FLAGS = "false-flags"
    MISSED_ABUSE = "missed-abuse"


_QUESTIONS: "dict[Asked | None, list[Question]]" = {
    None: [],
    Asked.FALSE_FLAGS: ["false_flags"],
    Asked.MISSED_ABUSE: ["missed_abuse"],
}

Sheet = Annotated[
    Path, typer.Option("-o", "--output", metavar="SHEET", help="Where to write: .xlsx or .csv.")
]
Size = Annotated[int, typer.Option("--rows", metavar="N", help="How many posts to review.")]
Focus = Annotated[
    list[str] | None, option("focus", "GROUP", "Aim at this group alone. May be repeated.")
]
OneQuestion = Annotated[Asked | None, option("question", None, "Aim at this question alone.")]


@with_groups
def review(
    context: typer.Context,
    files: options.Files,
    *,
    output: Sheet,
    rows: Size = 200,
    focus: Focus = None,
    question: OneQuestion = None,
    subject: auditing.Subject,
    reports: ReportsRequest,
    report_rate: auditing.ReportRate = None,
    tolerance: auditing.Tolerance = 0.05,
    file_format: options.FileFormat,
    seed: options.Seed = 0,
    cluster: options.Cluster = None,
) -> None:
    """Pick the posts whose true labels are likeliest to settle an audit.

    Have a moderator fill in the sheet, then give it to fopu audit with --review. With two models,
    it draws the posts on which they disagree.
    """
    from fopu._audit.reviewing.lines import holds_verdicts
    from fopu._audit.reviewing.plan import check_size
    from fopu._audit.reviewing.sheet import write_sheet
    from fopu._audit.rule import Terms

    request = auditing.Request(subject, reports, cluster)
    terms = Terms(report_rate, tolerance, seed)
    check_size(rows)
    auditing.check_outputs([output], [*files, *request.inputs])
    if holds_verdicts(output):
        raise FopuError(f"{output} has verdicts in it already. Choose another name.")

    with request.open(files, file_format.options) as job:
        with progress_bar("Auditing", job.source.rows) as advance:
            study = job.study(advance)
        priorities = study.review_priorities(rows, terms, focus or (), _QUESTIONS[question])
        with progress_bar("Drawing", job.source.rows) as advance:
            drawn, chances = job.draw(priorities, rows, seed, advance)
    write_sheet(output, drawn, chances, subject.reason)
    for notice in job.reviews.notices:
        tell(f"Warning: {notice.message}")
    tell(f"Wrote {len(drawn):,} posts to {output}, which says how to fill it in. Then run:")
    tell(f"  {same_options(context, 'audit', '--review', output)}")
