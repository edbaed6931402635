"""`fopu train`."""

import warnings
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from fopu._base.errors import FopuError, FopuWarning
from fopu._cli import options, tabular
from fopu._cli.brief_help import BriefHelp, HelpAll
from fopu._cli.choices import ModelChoices
from fopu._cli.grouping import with_groups
from fopu._cli.options import option
from fopu._cli.printing import progress_bar, say, tell
from fopu._cli.reports import ReportsRequest
from fopu._cli.sheets import checked_reviews

if TYPE_CHECKING:
    from fopu._audit.reviewing.verdicts import Reviews
    from fopu._files.jobs.checkpoint import Checkpoint
    from fopu._files.jobs.columns import Columns
    from fopu._files.tables import Source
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
    verdicts: Annotated[
        str | None,
        option("verdicts", "COL|none", "Moderators' upheld/dismissed. Default: 'verdict'."),
    ] = None,
    review: Annotated[
        list[Path] | None,
        option("review", "SHEET", "A filled-in `fopu review` sheet drawn from these files."),
    ] = None,
    trust_sheets: options.TrustSheets = False,
    resume: Annotated[
        Path | None, option("resume", "MODEL", "Go on from this model, with its settings.")
    ] = None,
    late: Annotated[
        bool, option("late", None, "The rows are late reports on posts that --resume has learned.")
    ] = False,
    choices: ModelChoices,
    passes: Annotated[int, option("passes", "N", "Times to go through the rows.", min=1)] = 1,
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
    from fopu._base.atomic import atomic_path
    from fopu._cli.describing import describe
    from fopu._files.jobs.base_column import base_column
    from fopu._files.jobs.columns import Columns
    from fopu._files.jobs.joining import JoinedSource
    from fopu._files.tables import Source
    from fopu._models.views import parts_of

    if late and (resume is None or review or passes > 1):
        raise FopuError("--late needs --resume MODEL, and goes with neither --review nor --passes.")
    reports.check(reported, positive)
    check_output(output, [*files, *(reports.files or ())])
    if features:
        tabular.train(context, files, file_format.options, output, choices.given())
        return
    groups, id_ = group_column or [], reports.id
    renamed = {"reasons": reports.renaming.targets} if reports.renaming else {}
    moderator = _starting_model(resume, choices.given() | renamed, groups)
    categories = parts_of(moderator)[1]
    if categories.by_reason and not (reports.files or late):
        raise FopuError("A model with a category for each reason needs --reports FLAGS.")
    kind, key = (JoinedSource, id_ or "id") if reports.files else (Source, reported)
    reading = file_format.options
    with atomic_path(output) as scratch, kind(files, reading, [text, key, *groups]) as source:
        _check_is_no_sheet(source)
        if isinstance(source, JoinedSource):
            source.find(text, "--text")  # before the join, which may take a while
            id_, table = reports.join(
                source, reading, categories.renaming, by_reason=categories.by_reason
            )
            categories.admit(table.reasons)
        # Late rows are all reports. A model that starts from something needs none.
        is_optional = reported == "reported" and (late or categories.has_base)
        report_column = None if is_optional and not source.find_optional(reported) else reported
        columns = Columns.find(
            source, text, report_column, positive or (), groups, verdicts, hidden, id_
        )
        checkpoint = None
        if late:
            _correct(moderator, source, columns)
        else:
            columns = replace(columns, base=base_column(moderator, source))
            if columns.reported is None:
                tell("There is no column 'reported', so no post counts as reported.")
            inputs = [*files, *(reports.files or ()), *(review or ()), *filter(None, [resume])]
            job = choices, reports, reading, passes, columns.names, positive
            moderator, checkpoint = _where_it_stopped(moderator, output, job, inputs)
            reviews = checked_reviews(review, trust_sheets, source, columns) if review else None
            _learn(moderator, source, columns, passes, reviews, cluster, checkpoint)
        categories = parts_of(moderator)[1]
        moderator.save(scratch)
        summary, settings = moderator.summary(), categories.overall.settings
        names = categories.reporters.names_of(
            [each.account for each in summary.reporters],
            source.reporters() if isinstance(source, JoinedSource) else (),
        )

    if checkpoint:
        checkpoint.path.unlink(missing_ok=True)
    say(describe(summary, is_rate_given=bool(settings.report_rate or settings.prior), names=names))
    say(f"\nSaved {output}.")
    for notice in summary.notices:
        warnings.warn(notice.message, FopuWarning, stacklevel=1)


def check_output(output: Path, files: list[str]) -> None:
    if str(output) == "-":
        raise FopuError("A model goes to a file, not to standard output. Try -o model.fopu.")
    if output.exists() and any(Path(file).exists() and output.samefile(file) for file in files):
        raise FopuError(f"{output} is an input file, and the model would replace it.")


def _check_is_no_sheet(source: "Source") -> None:
    if source.find_optional("review_chance") and source.find_optional("fingerprint"):
        raise FopuError(
            "A review sheet is a sample, and alone would skew the model. Name the files that it "
            "was drawn from, and add --review SHEET."
        )


def _starting_model(resume: Path | None, given: dict[str, Any], groups: list[str]) -> "Moderator":
    from fopu._cli.settings import check_unchanged, new_model
    from fopu._models.loading import load_moderator

    if resume is None:
        return new_model(given)
    model = load_moderator(resume)
    check_unchanged(model, given, str(resume))
    if len(model._engine.window.groups) > model._engine.visible and not groups:
        message = (
            f"{resume} has groups from a column. Without --group-column, no new row joins one."
        )
        warnings.warn(message, FopuWarning, stacklevel=1)
    return model


def _where_it_stopped(
    model: "Moderator", output: Path, job: object, inputs: list[Any]
) -> "tuple[Moderator, Checkpoint | None]":
    """Fine-tuning takes long, so on local files it keeps a checkpoint."""
    from fopu._files.jobs.checkpoint import Checkpoint
    from fopu._models.views import parts_of

    paths = [Path(each) for each in inputs]
    if not (parts_of(model)[0].keeps_words and all(path.is_file() for path in paths)):
        return model, None
    checkpoint = Checkpoint(output, job, paths)
    if resumed := checkpoint.resumed():
        tell(f"Going on after row {checkpoint.rows:,}, from {checkpoint.path}.")
    return resumed or model, checkpoint


def _learn(
    model: "Moderator",
    source: "Source",
    columns: "Columns",
    passes: int,
    reviews: "Reviews | None",
    cluster: str | None,
    checkpoint: "Checkpoint | None",
) -> None:
    from fopu._files.cluster import open_workers
    from fopu._files.jobs.checking import check_rows
    from fopu._files.jobs.order import Order
    from fopu._files.jobs.training import fit_reader, learn

    with open_workers(cluster) as workers:
        with progress_bar("Checking", source.rows) as advance:
            stretches = check_rows(source, columns, workers, advance)
        rows = sum(stretch.runs.rows for stretch in stretches)
        for stretch in stretches:
            if (order := stretch.runs.order()) is not Order.KEPT:
                first, *others = [selection.file.name for selection in stretch.selections]
                names = f"{first} to {others[-1]}" if others else first
                tell(f"The reports in {names} are bunched together, so the rows are {order.value}.")
        left = rows * passes - (checkpoint.rows if checkpoint else 0)
        with progress_bar("Learning", left) as advance:
            fit_reader(model, source, columns)
            learn(
                model,
                stretches,
                columns,
                workers,
                advance,
                passes=passes,
                reviews=reviews,
                checkpoint=checkpoint,
            )


def _correct(model: "Moderator", source: "Source", columns: "Columns") -> None:
    from fopu._cli.describing import counted
    from fopu._files.jobs.training import correct

    with progress_bar("Correcting", source.rows) as advance:
        rows, corrected = correct(model, source, columns, advance)
    say(f"{corrected:,} of {counted(rows, 'row')} corrected the model.")
    if corrected < rows:
        say("The others told it nothing new, or are not among the rows that it remembers.")
    say()
