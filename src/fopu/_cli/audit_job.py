"""From the options of `fopu audit` and `fopu review` to a job. Only they import this, and late."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import cycle
from pathlib import Path
from typing import Any

import fopu
from fopu._audit.files import Job, Reading
from fopu._audit.reviewing.sheet import COLUMNS
from fopu._audit.reviewing.verdicts import Reviews
from fopu._audit.rule import Terms
from fopu._audit.study import Candidate, Study, reasons_counted
from fopu._base.errors import FopuError
from fopu._cli.auditing import Subject
from fopu._cli.printing import progress_bar, tell
from fopu._cli.reports import ReportsRequest
from fopu._files.cluster import open_workers
from fopu._files.features import TableScorer
from fopu._files.jobs.base_column import base_column
from fopu._files.jobs.joining import OUTCOME, REPORTED, JoinedSource
from fopu._files.tables import ReadOptions, ReportedColumn, Source

_DATE_COLUMNS = ("date", "created_at", "timestamp")


@contextmanager
def counted_job(
    files: Sequence[str],
    asked: Subject,
    reports: ReportsRequest,
    file_format: ReadOptions,
    outputs: Sequence[Path | None],
    date: str | None = None,
) -> Iterator[Job]:
    """The job, after its first pass over the files."""
    reports.check(asked.reported, asked.positive)
    terms = Terms(asked.report_rate, asked.tolerance, asked.seed)
    _check_outputs(
        outputs, [*files, *(asked.model or ()), *(asked.review or ()), *(reports.files or ())]
    )
    models = [fopu.load(path) for path in asked.model or ()]
    # Told by a method, since importing either class takes long.
    moderators = [model for model in models if hasattr(model, "assess")]
    if not asked.reason and (reasons := sorted({it for each in moderators for it in each.reasons})):
        tell(f"This covers flags for any reason. --reason picks one of: {', '.join(reasons)}.")
    if asked.decide_by_group and (not asked.groups or models == moderators):
        raise FopuError("--decide-by-group goes with a table's --model, and --group-column.")

    text = [asked.text] if moderators or asked.lexicon or asked.text != "text" else []
    kind, key = (JoinedSource, reports.id or "id") if reports.files else (Source, asked.reported)
    expected = [*text, asked.label or key, *(asked.score or ()), *(asked.groups or ())]
    with kind(files, file_format, expect=expected) as source:
        if all(map(source.find_optional, COLUMNS)):
            raise FopuError(
                "This is a review sheet, which is no fair sample by itself. Give the file "
                "that it was drawn from, and the sheet with --review."
            )
        candidates = list(_candidates(source, asked, models))
        reading = _reading(source, asked, candidates, bool(text), date)
        reviews = Reviews(asked.review or (), asked.reason, asked.trust_sheets)
        if isinstance(source, JoinedSource):
            renaming, only = reasons_counted(moderators, asked.reason, reports.renaming)
            reports.join(source, file_format, renaming, only=only)
        study = Study(*candidates, terms=terms, labels_are_a_sample=bool(asked.label))
        with open_workers(asked.cluster) as workers:
            job = Job(source, reading, reviews, workers, study)
            with progress_bar("Auditing", source.rows) as advance:
                job.count(advance)
            yield job


def _reading(
    source: Source, asked: Subject, candidates: list[Candidate], needs_text: bool, date: str | None
) -> Reading:
    # A verdict on a whole post does not say whether the post is of one reason.
    label = None if asked.reason else source.find_optional("verdict")
    label = source.find(asked.label, "--label") if asked.label else label
    chance = source.find_optional("review_chance") if label else None
    reported, outcome, lexicon = None, None, None
    if isinstance(source, JoinedSource):
        # Reports' outcomes would spoil a random sample of labels.
        reported, outcome = ReportedColumn(REPORTED), None if asked.label else OUTCOME
    elif not label or asked.reported != "reported" or source.find_optional("reported"):
        reported = ReportedColumn(source.find(asked.reported, "--reported"), asked.positive)
    if asked.lexicon:
        from fopu._text.lexicon import Lexicon

        lexicon = Lexicon.identity() if asked.lexicon == "identity" else Lexicon.read(asked.lexicon)
    dates = filter(None, map(source.find_optional, _DATE_COLUMNS))
    return Reading(
        candidates=candidates,
        reported=reported,
        text=source.find(asked.text, "--text") if needs_text else source.find_optional("text"),
        groups=[source.find(column, "--group-column") for column in asked.groups or ()],
        lexicon=lexicon,
        intersections=asked.intersections,
        hidden=asked.hidden and source.find(asked.hidden, "--hidden"),
        label=label,
        outcome=outcome,
        review_chance=chance,
        date=source.find(date, "--date") if date else next(dates, None),
    )


def _candidates(source: Source, asked: Subject, models: list[Any]) -> Iterator[Candidate]:
    """The old model first. A column of scores is older than a model of ours."""
    for column, threshold in zip(asked.score or (), cycle(asked.threshold or ())):
        yield Candidate(source.find(column, "--score"), threshold)
    for path, model in zip(asked.model or (), models, strict=True):
        if hasattr(model, "assess"):
            yield from _text_candidates(source, asked, path.name, model)
        elif asked.against_base:
            raise FopuError("--against-base is for models of text.")
        else:
            scorer = TableScorer(model, source, asked.groups or () if asked.decide_by_group else ())
            yield Candidate(path.name, model.summary().threshold, table_model=scorer)


def _text_candidates(source: Source, asked: Subject, name: str, model: Any) -> Iterator[Candidate]:
    from fopu._models.views import base_alone, of_reason

    base = [("its base", base_alone(model))] if asked.against_base else []
    for own_name, each in [*base, (name, model)]:
        if asked.reason and (each.reasons or not isinstance(source, JoinedSource)):
            own_name, each = f"{own_name}, {asked.reason}", of_reason(each, asked.reason)
        yield Candidate(own_name, each.summary().threshold, each, base_column(each, source))


def _check_outputs(outputs: Sequence[Path | None], inputs: Sequence[str | Path]) -> None:
    """A slip of the hand must not replace the data, or hours of a reviewer's verdicts."""
    taken = {Path(path).resolve() for path in inputs}
    for path in filter(None, outputs):
        if str(path) != "-" and path.resolve() in taken:
            raise FopuError(f"Writing {path} would replace another file of this command.")
        taken.add(path.resolve())
