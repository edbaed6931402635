"""What `train`, `score` and `explain` do with a table of features in place of text."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer.core import TyperCommand

from fopu._base.atomic import atomic_path
from fopu._base.errors import FopuError, warn
from fopu._cli.describing import counted, describe
from fopu._cli.options import option
from fopu._cli.printing import progress_bar, say, tell
from fopu._cli.repeating import typed_options
from fopu._cli.sheets import checked_reviews

if TYPE_CHECKING:
    from fopu._files.tables import ReadOptions
    from fopu._models.classifier import FOPUClassifier

Features = Annotated[
    list[str] | None,
    option("features", "COL...|all", "Learn from these columns of a table, in place of text."),
]

_FOR_ANY_TABLE = {"--output", "--group-column", "--encoding", "--separator", "--header"}
_FOR_TRAINING = (
    *("--features", "--reported", "--positive", "--verdicts", "--review", "--trust-sheets"),
    *("--passes", "--seed", "--fairness", "--fairness-strength", "--report-rate", "--prior"),
    *("--threshold", "--flag-budget", "--precision", "--model", "--optimizer", "--risk", "--loss"),
)


class TakesFeatures(TyperCommand):
    """Reads `--features a b c` as that option thrice."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        spread: list[str] = []
        for word in args:
            is_more = spread[-2:-1] == ["--features"] and not word.startswith("-")
            is_file = bool(Path(word).suffix) and Path(word).exists()
            spread += ["--features", word] if is_more and not is_file else [word]
        return super().parse_args(ctx, spread)


def check_options(context: typer.Context, *allowed: str) -> None:
    if others := sorted(typed_options(context) - _FOR_ANY_TABLE - set(allowed)):
        raise FopuError(f"{others[0]} is for models of text, and does not go with a table.")


def train(
    context: typer.Context,
    files: Sequence[str],
    reading: "ReadOptions",
    output: Path,
    flags: dict[str, Any],
) -> None:
    """The other options are read from the context."""
    from fopu._cli.settings import learning_options
    from fopu._files.fitting import fit_table
    from fopu._files.jobs.columns import Columns
    from fopu._files.tables import Source
    from fopu._models.classifier import FOPUClassifier

    check_options(context, *_FOR_TRAINING)
    asked = context.params
    options = learning_options(flags)
    options["random_state"] = options.pop("seed", 0)
    model = FOPUClassifier(steps=True, passes=asked["passes"], **options)
    reported, groups = asked["reported"], asked["group_column"] or ()
    with atomic_path(output) as scratch, Source(files, reading, [reported, *groups]) as source:
        # There is no text, so the column of reports stands in for it.
        text = source.find(reported, "--reported")
        columns = Columns.find(source, text, reported, asked["positive"], groups, asked["verdicts"])
        sheets = asked["review"] or ()
        reviews = checked_reviews(sheets, asked["trust_sheets"], source, columns, False)
        with progress_bar("Reading", source.rows) as advance:
            fit_table(model, source, asked["features"], columns, reviews, advance)
        model.save(scratch)
    summary = model.summary()
    say(describe(summary, is_rate_given=bool(model.report_rate or model.prior), of_table=True))
    say(f"\n{columns_read(model)}\n\nSaved {output}.")
    for notice in summary.notices:
        warn(notice.message)


def columns_read(model: "FOPUClassifier") -> str:
    names, is_category = model.feature_names_in_, model.is_categorical_
    kinds = {"Numbers": names[~is_category], "Categories": names[is_category]}
    return "\n".join(f"{kind}: {', '.join(each)}." for kind, each in kinds.items() if len(each))


def score(
    model: "FOPUClassifier",
    files: Sequence[str],
    reading: "ReadOptions",
    output: Path,
    groups: Sequence[str],
) -> None:
    from fopu._files.features import TableScorer, column_names
    from fopu._files.jobs.scoring import write_scored
    from fopu._files.tables import Source

    with Source(files, reading, column_names(model)) as source:
        added = TableScorer(model, source, groups).scored
        with progress_bar("Scoring", source.rows) as advance:
            counts = write_scored(source, added, map(added, source.batches()), output, advance)
    tell(f"Flagged {counts['flagged']:,} of {counted(counts['rows'], 'row')}.")


def explained(model: "FOPUClassifier", file: str, row: int) -> tuple[float, bool, dict[str, float]]:
    """A row's score and flag, and what each of its cells adds to the log-odds."""
    from fopu._files.features import TableScorer, column_names
    from fopu._files.tables import Source

    with Source(file, expect=column_names(model)) as source:
        scorer, before = TableScorer(model, source), 0
        for batch in source.batches(scorer.columns):
            if (at := row - 1 - before) < len(batch):
                (scores, flags), table = scorer(batch), scorer.table(batch)
                shown = (
                    f"{it} = {batch.texts(it)[at].as_py() or 'blank'}" for it in scorer.columns
                )
                effects = model.explain(table.slice(at, 1))[0].tolist()
                return scores[at], flags[at], dict(zip(shown, effects, strict=True))
            before += len(batch)
    raise FopuError(f"{file} has {before:,} rows, so there is no row {row:,}.")
