"""`fopu train`."""

import warnings
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from fopu._base.errors import FopuError, FopuWarning
from fopu._cli import options, reports
from fopu._cli.printing import progress_bar, say, tell
from fopu._cli.startup import limit_blas_threads

if TYPE_CHECKING:
    from fopu._files.jobs.columns import Columns
    from fopu._files.tables import Source
    from fopu._models.moderator import Moderator


def _option(name: str, metavar: str | None, help: str, *aliases: str, **more: Any) -> Any:
    return typer.Option(*aliases, f"--{name}", metavar=metavar, help=help, **more)


def train(
    files: options.Files,
    output: Annotated[Path, _option("output", "MODEL", "Where to save the model.", "-o")],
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
    by_reason: Annotated[
        bool, reports.option("by-reason", None, "Learn a category for each reason.")
    ] = False,
    markup: Annotated[
        str | None, _option("markup", "NAME", "auto (default), html, markdown, bbcode or none.")
    ] = None,
    group_column: options.GroupColumns = None,
    verdicts: Annotated[
        str | None,
        _option("verdicts", "COL|none", "Moderators' upheld/dismissed. Default: 'verdict'."),
    ] = None,
    review: Annotated[
        list[Path] | None,
        _option("review", "SHEET", "A filled-in `fopu review` sheet drawn from these files."),
    ] = None,
    resume: Annotated[
        Path | None, _option("resume", "MODEL", "Go on from this model, with its settings.")
    ] = None,
    late: Annotated[
        bool, _option("late", None, "The rows are late reports on posts that --resume has learned.")
    ] = False,
    fairness: Annotated[
        str | None,
        _option("fairness", "eod|dp|none", "Equal error rates (default), flag rates, or neither."),
    ] = None,
    fairness_strength: Annotated[
        float | None,
        _option("fairness-strength", "X", "Default 1. More gives up F1 to close the gaps."),
    ] = None,
    lexicon: Annotated[
        str | None,
        _option("lexicon", "FILE|none", "Each group's terms. Default: built-in identity terms."),
    ] = None,
    identity_blind: Annotated[
        bool, _option("identity-blind", None, "Hide the lexicon's terms from the model.")
    ] = False,
    report_rate: Annotated[
        float | None,
        _option("report-rate", "C", "The share of positives that get reported, if known."),
    ] = None,
    prior: Annotated[
        float | None, _option("prior", "P", "Or the share of rows that are positive, if known.")
    ] = None,
    threshold: Annotated[
        str | None,
        _option(
            "threshold",
            "T|mcc|f1",
            "Flag above this score; or where flags correlate best with reports (mcc, the "
            "default); or for the best estimated F1.",
        ),
    ] = None,
    flag_budget: Annotated[
        float | None, _option("flag-budget", "SHARE", "Or flag this share of rows, such as 0.02.")
    ] = None,
    precision: Annotated[
        float | None, _option("precision", "P", "Or aim for this precision, such as 0.9.")
    ] = None,
    encoder: Annotated[
        str | None,
        _option(
            "encoder",
            "NAME",
            "hashed (default), words (faster), hashed+minilm (best with few reports), minilm, "
            "bert, distilbert, doc2vec, tokens, or a Hugging Face name or folder.",
        ),
    ] = None,
    model: Annotated[
        str | None,
        _option("model", "NAME", "linear (default), mlp, lstm, mlp-offline or lstm-offline."),
    ] = None,
    optimizer: Annotated[
        str | None,
        _option("optimizer", "NAME", "adagrad (linear's default), adam (the networks') or ogd."),
    ] = None,
    risk: Annotated[
        str | None,
        _option("risk", "NAME", "likelihood (default), upu, nnpu, or pn (unreported means clean)."),
    ] = None,
    loss: Annotated[
        str | None,
        _option("loss", "NAME", "For upu, nnpu and pn: double_hinge, logistic, sigmoid or square."),
    ] = None,
    passes: Annotated[int, _option("passes", "N", "Times to go through the rows.", min=1)] = 1,
    seed: Annotated[
        int | None, _option("seed", "N", "The same seed gives the same model. Default: 0.", min=0)
    ] = None,
    encoding: options.Encoding = None,
    separator: options.Separator = None,
    header: options.Header = None,
    cluster: options.Cluster = None,
) -> None:
    """Train a model on posts and reports.

    It needs a column of texts and one that says which were reported; an unreported post may still
    be abusive. For example: fopu train comments.csv -o model.fopu

    Or give the reports as a second table: fopu train posts.csv --reports flags.csv -o model.fopu
    """
    limit_blas_threads()
    from fopu._base.atomic import atomic_path
    from fopu._cli.describing import describe
    from fopu._files.jobs.columns import Columns
    from fopu._files.jobs.joining import JoinedSource
    from fopu._files.tables import ReadOptions, Source
    from fopu._models.moderator import parts_of

    if late and (resume is None or review or passes > 1):
        raise FopuError("--late needs --resume MODEL, and goes with neither --review nor --passes.")
    request = reports.ReportsRequest(
        report_files, id_, post_id, reporter, reason_column, report_time, outcome, merged, skipped
    )
    request.check(reported, positive)
    _check_output(output, [*files, *(report_files or ())])
    flags = {
        "encoder": encoder,
        "lexicon": lexicon,
        "identity-blind": identity_blind or None,
        "model": model,
        "optimizer": optimizer,
        "risk": risk,
        "loss": loss,
        "fairness": fairness,
        "fairness-strength": fairness_strength,
        "report-rate": report_rate,
        "prior": prior,
        "threshold": threshold and _aim(threshold),
        "flag-budget": flag_budget,
        "precision": precision,
        "seed": seed,
        "markup": markup,
        "by-reason": by_reason or None,
        "reasons": request.renaming and request.renaming.targets,
    }
    groups = group_column or []
    reading = ReadOptions(encoding, separator, header)
    moderator = _starting_model(resume, flags, groups)
    _, categories = parts_of(moderator)
    if categories.by_reason and not (report_files or late):
        raise FopuError("A model with a category for each reason needs --reports FLAGS.")
    kind, key = (JoinedSource, id_ or "id") if report_files else (Source, reported)
    with atomic_path(output) as scratch, kind(files, reading, [text, key, *groups]) as source:
        if isinstance(source, JoinedSource):
            source.find(text, "--text")  # before the join, which may take a while
            id_, table = request.join(
                source, reading, categories.renaming, by_reason=categories.by_reason
            )
            categories.admit(() if late else table.reasons)
        is_list_of_reports = late and reported == "reported" and not source.find_optional(reported)
        report_column = None if is_list_of_reports else reported
        columns = Columns.find(
            source, text, report_column, positive or (), groups, verdicts, hidden, id_
        )
        if late:
            _correct(moderator, source, columns)
        else:
            _learn(moderator, source, columns, passes, review or [], cluster)
        moderator.save(scratch)
        summary, settings = moderator.summary(), categories.overall.settings
        names = categories.reporters.names_of(
            [each.account for each in summary.reporters],
            source.reporters() if isinstance(source, JoinedSource) else (),
        )

    say(describe(summary, is_rate_given=bool(settings.report_rate or settings.prior), names=names))
    say(f"\nSaved {output}.")
    for notice in summary.notices:
        warnings.warn(notice.message, FopuWarning, stacklevel=1)


def _aim(threshold: str) -> str | float:
    try:
        return threshold.lower() if threshold.lower() in ("mcc", "f1") else float(threshold)
    except ValueError:
        raise FopuError(f"--threshold is a number, mcc or f1; not {threshold!r}.") from None


def _check_output(output: Path, files: list[str]) -> None:
    if str(output) == "-":
        raise FopuError("A model goes to a file, not to standard output. Try -o model.fopu.")
    if output.exists() and any(Path(file).exists() and output.samefile(file) for file in files):
        raise FopuError(f"{output} is an input file, and the model would replace it.")


def _starting_model(resume: Path | None, flags: dict[str, Any], groups: list[str]) -> "Moderator":
    from fopu._cli.settings import check_unchanged, new_model
    from fopu._models.loading import load_moderator

    given = {name: value for name, value in flags.items() if value is not None}
    if resume is None:
        return new_model(given)
    model = load_moderator(resume)
    check_unchanged(model, given, str(resume))
    monitor = model._engine.monitor
    if len(monitor.names) > monitor.visible and not groups:
        message = (
            f"{resume} has groups from a column. Without --group-column, no new row joins one."
        )
        warnings.warn(message, FopuWarning, stacklevel=1)
    return model


def _learn(
    model: "Moderator",
    source: "Source",
    columns: "Columns",
    passes: int,
    sheets: list[Path],
    cluster: str | None,
) -> None:
    from fopu._files.cluster import open_workers
    from fopu._files.jobs.checking import check_rows
    from fopu._files.jobs.order import Order
    from fopu._files.jobs.training import fit_encoder, learn

    if columns.review_chance and source.find_optional("fingerprint"):
        raise FopuError(
            "A review sheet is a sample, and alone would skew the model. Name the files that it "
            "was drawn from, and add --review SHEET."
        )
    reviews = None
    if sheets:
        from fopu._audit.sheet import read_reviews

        reviews = read_reviews(sheets)
    with open_workers(cluster) as workers:
        with progress_bar("Checking", source.rows) as advance:
            stretches = check_rows(source, columns, workers, advance)
        rows = sum(stretch.runs.rows for stretch in stretches)
        if reviews is not None:
            reviews.check_complete(rows)
        for stretch in stretches:
            if (order := stretch.runs.order()) is not Order.KEPT:
                first, *others = [selection.file.name for selection in stretch.selections]
                names = f"{first} to {others[-1]}" if others else first
                tell(f"The reports in {names} are bunched together, so the rows are {order.value}.")
        with progress_bar("Learning", rows * passes) as advance:
            fit_encoder(model, source, columns)
            learn(model, stretches, columns, workers, advance, passes=passes, reviews=reviews)


def _correct(model: "Moderator", source: "Source", columns: "Columns") -> None:
    from fopu._cli.describing import counted
    from fopu._files.jobs.training import correct

    with progress_bar("Correcting", source.rows) as advance:
        rows, corrected = correct(model, source, columns, advance)
    say(f"{corrected:,} of {counted(rows, 'row')} corrected the model.")
    if corrected < rows:
        say("The others told it nothing new, or are not among the rows that it remembers.")
    say()
