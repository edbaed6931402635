"""`fopu score`."""

import warnings
from pathlib import Path
from typing import Annotated

import typer

from fopu._base.errors import FopuError, FopuWarning
from fopu._cli import options, tabular
from fopu._cli.grouping import with_groups
from fopu._cli.printing import progress_bar, tell
from fopu._cli.thresholds import HideAt, ReviewAt, asked_thresholds


@with_groups
def score(
    context: typer.Context,
    model: Annotated[Path, typer.Argument(metavar="MODEL", help="From `fopu train`.")],
    files: options.Files,
    *,
    output: Annotated[
        Path,
        typer.Option(
            "-o",
            "--output",
            metavar="OUT",
            help="A .csv, .tsv, .jsonl, .json, .parquet or .xlsx file, with .gz to compress it. "
            "Default: CSV on standard output.",
            show_default=False,
        ),
    ] = Path("-"),
    text: options.TextColumn = "text",
    group_column: Annotated[
        list[str] | None,
        options.option("group-column", "COL", "For a table: a threshold for each of its groups."),
    ] = None,
    quote_score: Annotated[
        bool, typer.Option("--quote-score", help="Add `quote_score`, for what each post quotes.")
    ] = False,
    review_at: ReviewAt = None,
    hide_at: HideAt = None,
    outcome: Annotated[
        bool, typer.Option("--outcome/--no-outcome", help="Write `outcome`, `cause` and `detail`.")
    ] = True,
    file_format: options.FileFormat,
    cluster: options.Cluster = None,
) -> None:
    """Score posts with a trained model.

    Writes the rows in order, with `score` (the probability of being positive), `flagged`, and
    an `outcome` of allow, review or hide. Reasons add `score_<reason>` and `flagged_<reason>`.
    For example: fopu score model.fopu new.csv -o scored.csv
    """
    from fopu._cli.describing import counted
    from fopu._files.cluster import open_workers
    from fopu._files.jobs.scoring import score_files
    from fopu._files.tables import Source
    from fopu._models.loading import load
    from fopu._models.moderator import Moderator
    from fopu._models.policy import overlaid
    from fopu._models.starting import NOT_READY
    from fopu._models.views import policy_of

    asked, moderator = asked_thresholds(review_at, hide_at), load(model)
    if not isinstance(moderator, Moderator):
        tabular.check_options(context)
        tabular.score(moderator, files, file_format.options, output, group_column or ())
        return
    if group_column:
        raise FopuError("--group-column is for models of tables. A text's groups are found in it.")
    for reason, each in overlaid(asked, policy_of(moderator).thresholds).items():
        moderator.set_thresholds(each.review, each.hide, reason=reason)
    with Source(files, file_format.options, [text]) as source:
        column = source.find(text, "--text")
        with open_workers(cluster) as workers, progress_bar("Scoring", source.rows) as advance:
            extras = {"with_quote_score": quote_score, "with_outcome": outcome}
            rows, flagged, doubted = score_files(
                moderator, source, column, output, workers, advance, **extras
            )
    tell(f"Flagged {flagged:,} of {counted(rows, 'row')}.")
    if doubted:
        tell(f"Also for review: {counted(doubted, 'row')} with abuse in a quote that nobody wrote.")
    if not moderator.ready:
        warnings.warn(f"{model}: {NOT_READY}", FopuWarning, stacklevel=1)
    for notice in moderator.summary().notices if moderator.ready else ():
        if notice.kind in ("few_reports", "no_signal", "flags_most", "flags_nothing"):
            warnings.warn(f"{model}: {notice.message}", FopuWarning, stacklevel=1)
