"""`fopu review`"""

from pathlib import Path
from typing import Annotated

import typer

from fopu._base.errors import FopuError
from fopu._cli import auditing, options, reports
from fopu._cli.printing import progress_bar, tell
from fopu._cli.startup import limit_blas_threads

Sheet = Annotated[
    Path, typer.Option("-o", "--output", metavar="SHEET", help="Where to write: .xlsx or .csv.")
]
Size = Annotated[int, typer.Option("--rows", metavar="N", help="How many rows to review.")]


def review(
    files: options.Files,
    output: Sheet,
    rows: Size = 200,
    model: auditing.Models = None,
    score: auditing.Scores = None,
    threshold: auditing.Thresholds = None,
    group_column: options.GroupColumns = None,
    lexicon: auditing.LexiconFile = None,
    intersections: auditing.Intersections = False,
    report_rate: auditing.ReportRate = None,
    review: auditing.Sheets = None,
    text: options.TextColumn = "text",
    reported: options.ReportedColumn = "reported",
    positive: options.Positive = None,
    hidden: options.HiddenColumn = None,
    report_files: reports.Files = None,
    id_: reports.Id = None,
    post_id: reports.PostId = None,
    reporter: reports.Reporter = None,
    reason_column: reports.ReasonColumn = None,
    report_time: reports.Time = None,
    outcome: reports.Outcome = None,
    merged: reports.Merged = None,
    skipped: reports.Skipped = None,
    reason: reports.Reason = None,
    encoding: options.Encoding = None,
    separator: options.Separator = None,
    header: options.Header = None,
    seed: options.Seed = 0,
    cluster: options.Cluster = None,
) -> None:
    """Pick the rows whose true labels would narrow an audit most.

    Fill in the sheet's verdict column, then give it to fopu audit with --review.
    """
    limit_blas_threads()
    from fopu._audit.conclusion import TOLERANCE, check_settings
    from fopu._audit.review import ReviewPlan, check_size
    from fopu._audit.sheet import holds_verdicts, write_sheet
    from fopu._files.tables import ReadOptions

    request = auditing.Request(
        models=model or (),
        scores=score or (),
        thresholds=threshold or (),
        text=text,
        reported=reported,
        positive=positive or (),
        hidden=hidden,
        reports=reports.ReportsRequest(
            report_files,
            id_,
            post_id,
            reporter,
            reason_column,
            report_time,
            outcome,
            merged,
            skipped,
        ),
        reason=reason,
        groups=group_column or (),
        lexicon=lexicon,
        intersections=intersections,
        sheets=review or (),
        cluster=cluster,
    )
    check_settings(report_rate, TOLERANCE, seed)
    check_size(rows)
    if len(request.models) + len(request.scores) > 1:
        raise FopuError("A review is drawn for one model. Its verdicts then serve any.")
    auditing.check_outputs([output], [*files, *request.inputs])
    if holds_verdicts(output):
        raise FopuError(f"{output} has verdicts in it already. Choose another name.")

    with request.open(files, ReadOptions(encoding, separator, header)) as job:
        with progress_bar("Auditing", job.source.rows) as advance:
            (survey,) = job.survey(advance)
        plan = ReviewPlan(survey.counts, rows, report_rate, seed)
        with progress_bar("Drawing", survey.counts.rows) as advance:
            # Were the same dice thrown again, a second sheet would depend on the first.
            drawn, chances = job.draw(plan, rows, seed + len(job.reviews), advance)
    write_sheet(output, drawn, chances)
    tell(
        f"Wrote {len(drawn):,} rows to {output}. Work from the top, and set verdict to 1 if the "
        f"row {f'is {reason}' if reason else 'breaks your rules'} and 0 if not; you may stop early. Then add to fopu audit: "
        f"--review {output}"
    )
