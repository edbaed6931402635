"""`fopu score`."""

from contextlib import closing
from pathlib import Path
from typing import Annotated

import typer

from fopu._base.errors import FopuError, warn
from fopu._cli import options, tabular
from fopu._cli.describing import counted
from fopu._cli.grouping import with_groups
from fopu._cli.options import option, optional, switch
from fopu._cli.printing import progress_bar, tell
from fopu._cli.thresholds import HideAt, ReviewAt, asked_thresholds
from fopu._cli.tuning import tune_process

_OUTPUT = "A .csv, .tsv, .jsonl, .json, .parquet or .xlsx file, with .gz to compress it."


@with_groups
def score(
    context: typer.Context,
    model: options.Model,
    files: options.Files,
    *,
    output: Annotated[Path, option("output", "OUT", _OUTPUT, "-o")] = Path("-"),
    text: options.TextColumn = "text",
    group_column: list[str] | None = optional("COL", "For a table: a threshold for each group."),
    quote_score: bool = switch("Add `quote_score`, for what each post quotes."),
    review_at: ReviewAt = None,
    hide_at: HideAt = None,
    outcome: bool = switch("Write `outcome`, `cause` and `detail`.", True),
    file_format: options.FileFormat,
    cluster: options.Cluster = None,
) -> None:
    """Score posts with a trained model.

    Writes the rows in order, with `score` (the probability of being positive), `flagged`, and
    an `outcome` of allow, review or hide. Reasons add `score_<reason>` and `flagged_<reason>`.
    Without -o, it prints CSV. For example: fopu score model.fopu new.csv -o scored.csv
    """
    tune_process(context)
    from fopu._files.cluster import open_workers
    from fopu._files.jobs.base_column import base_column
    from fopu._files.jobs.scoring import PostScorer, write_scored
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
        column, base = source.find(text, "--text"), base_column(moderator, source)
        scorer = PostScorer(moderator, column, base, quote_score, outcome)
        with (
            open_workers(cluster) as workers,
            progress_bar("Scoring", source.rows) as advance,
            closing(scorer.scored(source, workers)) as scored,
        ):
            counts = write_scored(source, scorer, scored, output, advance)
    tell(f"Flagged {counts['flagged']:,} of {counted(counts['rows'], 'row')}.")
    if doubted := counts["doubted"]:
        tell(f"Also for review: {counted(doubted, 'row')} with abuse in a quote that nobody wrote.")
    if not moderator.ready:
        warn(f"{model}: {NOT_READY}")
    for notice in moderator.summary().notices if moderator.ready else ():
        if notice.kind in ("few_reports", "no_signal", "flags_most", "flags_nothing"):
            warn(f"{model}: {notice.message}")
