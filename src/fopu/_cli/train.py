"""`fopu train`."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from fopu._base.errors import FopuError, warn
from fopu._cli import options, tabular
from fopu._cli.brief_help import BriefHelp, HelpAll
from fopu._cli.choices import ModelChoices
from fopu._cli.describing import counted, describe
from fopu._cli.grouping import with_groups
from fopu._cli.options import option, optional, switch
from fopu._cli.printing import progress_bar, say, tell
from fopu._cli.reports import ReportsRequest
from fopu._cli.sheets import checked_reviews
from fopu._cli.tuning import tune_process

if TYPE_CHECKING:
    from fopu._files.jobs.training import Training
    from fopu._models.moderator import Moderator


class Command(BriefHelp, tabular.TakesFeatures):
    """How `train` shows and reads its options."""


@with_groups
def train(
    context: typer.Context,
    files: options.Files,
    *,
    output: Annotated[Path, option("output", "MODEL", "Where to save the model.", "-o")],
    text: options.TextColumn = "text",
    features: tabular.Features = None,
    reported: options.ReportedColumn = "reported",
    positive: options.Positive = None,
    hidden: options.HiddenColumn = None,
    reports: ReportsRequest,
    group_column: options.GroupColumns = None,
    verdicts: str | None = optional("COL|none", "Upheld or dismissed. Default: 'verdict'."),
    review: list[Path] | None = optional("SHEET", "A filled-in `fopu review` sheet on these rows."),
    trust_sheets: options.TrustSheets = False,
    resume: Path | None = optional("MODEL", "Go on from this model, with its settings."),
    late: bool = switch("The rows are late reports on posts that --resume has learned."),
    choices: ModelChoices,
    passes: int = optional("N", "Times to go through the rows.", 1, min=1),
    file_format: options.FileFormat,
    cluster: options.Cluster = None,
    _: HelpAll = False,
) -> None:
    """Train a model on posts and reports.

    \b
    fopu train comments.csv -o model.fopu                      columns: text, reported
    fopu train posts.csv --reports flags.csv -o model.fopu     reports in a second file
    fopu train claims.csv --features age amount -o model.fopu  a table's columns
    """
    tune_process(context)
    from fopu._base.atomic import atomic_path
    from fopu._files.jobs.base_column import base_column
    from fopu._files.jobs.checkpoint import Checkpoint
    from fopu._files.jobs.columns import Columns
    from fopu._files.jobs.joining import JoinedSource
    from fopu._files.jobs.training import Training
    from fopu._files.tables import Source
    from fopu._models.views import parts_of

    if late and (resume is None or review or passes > 1):
        raise FopuError("--late needs --resume MODEL, and goes with neither --review nor --passes.")
    reports.check(reported, positive)
    check_output(output, inputs := [*files, *(reports.files or ()), *map(str, review or ())])
    groups, ids, reading = group_column or [], reports.id, file_format.options
    if features:
        tabular.train(context, files, reading, output, choices.given())
        return
    renamed = {"reasons": reports.renaming.targets} if reports.renaming else {}
    model = _starting_model(resume, choices.given() | renamed, groups)
    categories = parts_of(model)[1]
    if categories.by_reason and not (reports.files or late):
        raise FopuError("A model with a category for each reason needs --reports FLAGS.")
    kind, key = (JoinedSource, ids or "id") if reports.files else (Source, reported)
    with atomic_path(output) as scratch, kind(files, reading, [text, key, *groups]) as source:
        if source.find_optional("review_chance") and source.find_optional("fingerprint"):
            raise FopuError(
                "A review sheet is a sample, and alone would skew the model. Name the files that "
                "it was drawn from, and add --review SHEET."
            )
        if isinstance(source, JoinedSource):
            source.find(text, "--text")  # before the join, which may take a while
            renaming, by_reason = categories.renaming, categories.by_reason
            ids, table = reports.join(source, reading, renaming, by_reason=by_reason)
            categories.admit(table.reasons)
        # Late rows are all reports. A model that starts from something needs none.
        is_optional = reported == "reported" and (late or categories.has_base)
        column = None if is_optional and not source.find_optional(reported) else reported
        columns = Columns.find(source, text, column, positive, groups, verdicts, hidden, ids)
        job = Training(model, source, columns, passes)
        if late:
            _correct(job)
        else:
            job.columns = replace(columns, base=base_column(model, source))
            job.reviews = checked_reviews(review, trust_sheets, source, columns) if review else None
            asked = choices, reports, reading, passes, job.columns.names, positive
            job.resume_from(Checkpoint(output, asked, filter(None, [*inputs, resume])))
            _learn(job, cluster)
        job.model.save(scratch)
        summary, settings = job.model.summary(), categories.overall.settings
        names = parts_of(job.model)[1].reporters.names_of(
            [each.account for each in summary.reporters],
            source.reporters() if isinstance(source, JoinedSource) else (),
        )

    if job.checkpoint:
        job.checkpoint.path.unlink(missing_ok=True)
    say(describe(summary, is_rate_given=bool(settings.report_rate or settings.prior), names=names))
    say(f"\nSaved {output}.")
    for notice in summary.notices:
        warn(notice.message)


def check_output(output: Path, files: list[str]) -> None:
    if str(output) == "-":
        raise FopuError("A model goes to a file, not to standard output. Try -o model.fopu.")
    if output.exists() and any(Path(file).exists() and output.samefile(file) for file in files):
        raise FopuError(f"{output} is an input file, and the model would replace it.")


def _starting_model(resume: Path | None, given: dict[str, Any], groups: list[str]) -> "Moderator":
    from fopu._cli.settings import check_unchanged, new_model
    from fopu._models.loading import load_moderator

    if resume is None:
        return new_model(given)
    model = load_moderator(resume)
    check_unchanged(model, given, str(resume))
    if len(model._engine.window.groups) > model._engine.visible and not groups:
        warn(f"{resume} has groups from a column. Without --group-column, no new row joins one.")
    return model


def _learn(job: "Training", cluster: str | None) -> None:
    from fopu._files.cluster import open_workers
    from fopu._files.jobs.checking import check_rows
    from fopu._files.jobs.order import Order

    if job.columns.reported is None:
        tell("There is no column 'reported', so no post counts as reported.")
    if job.checkpoint and job.rows_done:
        tell(f"Going on after row {job.rows_done:,}, from {job.checkpoint.path}.")
    with open_workers(cluster) as workers:
        with progress_bar("Checking", job.source.rows) as advance:
            stretches = check_rows(job.source, job.columns, workers, advance)
        for runs in stretches:
            if (order := runs.order()) is not Order.KEPT:
                tell(f"The reports in {runs.name} are bunched, so the rows are {order.value}.")
        left = sum(runs.rows for runs in stretches) * job.passes - job.rows_done
        with progress_bar("Learning", left) as advance:
            job.learn(stretches, workers, advance)


def _correct(job: "Training") -> None:
    with progress_bar("Correcting", job.source.rows) as advance:
        rows, corrected = job.correct(advance)
    say(f"{corrected:,} of {counted(rows, 'row')} corrected the model.")
    if corrected < rows:
        say("The others told it nothing new, or are not among the rows that it remembers.")
    say()
