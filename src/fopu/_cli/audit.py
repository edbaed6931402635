"""`fopu audit`"""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from fopu._base.errors import FopuError
from fopu._cli import auditing, options, reports
from fopu._cli.printing import progress_bar, tell
from fopu._cli.startup import limit_blas_threads

if TYPE_CHECKING:
    from collections.abc import Iterator, Sequence

    from fopu._audit import Audit
    from fopu._audit.files import Candidate

Label = Annotated[
    str | None,
    typer.Option("--label", metavar="COL", help="True labels, for all rows or for some."),
]
Date = Annotated[
    str | None,
    typer.Option("--date", metavar="COL", help="The column of dates, if not named date."),
]
Tolerance = Annotated[
    float, typer.Option(metavar="GAP", help="The largest TPR or FPR gap that counts as none.")
]
FailAbove = Annotated[
    float | None,
    typer.Option(
        metavar="GAP",
        help="Exit 1 if a TPR or FPR gap is above this and clearly not zero, or if no gap can be "
        "measured.",
    ),
]
JsonFile = Annotated[
    Path | None, typer.Option("--json", metavar="OUT", help="Write every figure as JSON.")
]
HtmlFile = Annotated[
    Path | None, typer.Option("--html", metavar="OUT", help="Write a one-page report.")
]
NoExamples = Annotated[
    bool, typer.Option("--no-examples", help="Keep the audited texts out of the report.")
]


def audit(
    files: options.Files,
    model: auditing.Models = None,
    score: auditing.Scores = None,
    threshold: auditing.Thresholds = None,
    group_column: options.GroupColumns = None,
    lexicon: auditing.LexiconFile = None,
    intersections: auditing.Intersections = False,
    report_rate: auditing.ReportRate = None,
    label: Label = None,
    review: auditing.Sheets = None,
    tolerance: Tolerance = 0.05,
    fail_above: FailAbove = None,
    json: JsonFile = None,
    html: HtmlFile = None,
    no_examples: NoExamples = False,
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
    date: Date = None,
    encoding: options.Encoding = None,
    separator: options.Separator = None,
    header: options.Header = None,
    seed: options.Seed = 0,
    cluster: options.Cluster = None,
) -> None:
    """Measure a model's error rates by group, from reports alone.

    Give --model or --score twice to compare two models.
    """
    limit_blas_threads()
    from fopu._audit import rendering
    from fopu._audit.conclusion import check_settings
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
        label=label,
        date=date,
    )
    check_settings(report_rate, tolerance, seed)
    if len(request.models) + len(request.scores) > rendering.MOST_MODELS:
        raise FopuError("An audit compares at most two models.")
    if fail_above is not None and not 0 <= fail_above <= 1:
        raise FopuError(f"--fail-above is a share from 0 to 1, such as 0.05, not {fail_above}.")
    auditing.check_outputs([json, html], [*files, *request.inputs])

    with (
        request.open(files, ReadOptions(encoding, separator, header)) as job,
        progress_bar("Auditing", job.source.rows) as advance,
    ):
        surveys = job.survey(advance)
    audits = {
        name: survey.conclude(report_rate, tolerance, seed)
        for name, survey in zip(_names(job.reading.candidates), surveys, strict=True)
    }

    if json:
        rendering.write_json(audits, json)
    if html:
        source = ", ".join(Path(file).name for file in files[:3]) + ", …" * (len(files) > 3)
        rendering.write_report(audits, html, source=source, examples=not no_examples)
    if Path("-") not in (json, html):
        rendering.print_audit(audits)
    for name, found in audits.items():
        for notice in found.notices:
            tell(f"Warning{f' ({name})' * (len(audits) > 1)}: {notice.message}")
    if fail_above is not None and (failures := list(_failures(audits, fail_above))):
        tell("\n".join(failures))
        raise typer.Exit(1)


def _names(candidates: "Sequence[Candidate]") -> list[str]:
    names = [each.name for each in candidates]
    if len(set(names)) == len(names):
        return names
    return [f"{name} ({place})" for name, place in zip(names, ("first", "second"), strict=True)]


def _failures(audits: "dict[str, Audit]", limit: float) -> "Iterator[str]":
    from fopu._audit.conclusion import is_gap

    for model, found in audits.items():
        gaps = {
            f"The {rate.upper()} gap of “{name}”": gap
            for name, group in found.groups.items()
            for rate, gap in group.verdict_ranges.items()
            if gap.values()
        }
        if not gaps:
            yield f"Failed ({model}): No gap could be measured."
        for subject, gap in gaps.items():
            if is_gap(gap, limit):
                yield f"Failed ({model}): {subject} is {gap.estimate:+.3f}, beyond {limit:g}."
