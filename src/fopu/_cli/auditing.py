"""What `fopu audit` and `fopu review` share: which model, which columns, which groups."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from fopu._base.errors import FopuError
from fopu._cli.printing import tell
from fopu._cli.reports import ReportsRequest

if TYPE_CHECKING:
    from fopu._audit.files import Candidate, Job, Reading
    from fopu._files.jobs.joining import JoinedSource
    from fopu._files.tables import ReadOptions, Source
    from fopu._models.moderator import Moderator
    from fopu._text.lexicon import Lexicon

_DATE_COLUMNS = ("date", "created_at", "timestamp")

Models = Annotated[
    list[Path] | None, typer.Option("--model", metavar="MODEL", help="A model from fopu train.")
]
Scores = Annotated[
    list[str] | None,
    typer.Option("--score", metavar="COL", help="Any model's scores, higher for more abusive."),
]
Thresholds = Annotated[
    list[float] | None,
    typer.Option("--threshold", metavar="T", help="With --score: flag scores from here up."),
]
LexiconFile = Annotated[
    str | None,
    typer.Option(
        "--lexicon",
        metavar="FILE|identity",
        help="Group the texts by these terms. By default: the model's terms, or the built-in "
        "identities where there is neither a model nor a group column.",
    ),
]
Intersections = Annotated[
    bool, typer.Option("--intersections", help="Add a group for every two that share rows.")
]
ReportRate = Annotated[
    float | None,
    typer.Option("--report-rate", metavar="C", help="The share of abuse reported, if known."),
]
Sheets = Annotated[
    list[Path] | None,
    typer.Option("--review", metavar="SHEET", help="A filled-in review sheet. May be repeated."),
]


@dataclass(frozen=True, kw_only=True)
class Request:
    """The command line's wishes, before any file is opened."""

    models: Sequence[Path]
    scores: Sequence[str]
    thresholds: Sequence[float]
    text: str
    reported: str
    positive: Sequence[str]
    groups: Sequence[str]
    lexicon: str | None
    intersections: bool
    sheets: Sequence[Path]
    cluster: str | None
    reports: ReportsRequest
    reason: str | None = None
    hidden: str | None = None
    label: str | None = None
    date: str | None = None

    def __post_init__(self) -> None:
        self.reports.check(self.reported, self.positive)
        if not self.models and not self.scores:
            raise FopuError("Say what to audit: --model MODEL, or --score COL --threshold T.")
        if self.thresholds and not self.scores:
            raise FopuError("--threshold goes with --score. A model carries its own.")
        if self.scores and len(self.thresholds) not in (1, len(self.scores)):
            raise FopuError("--score needs --threshold: one for all score columns, or one each.")

    @property
    def inputs(self) -> list[str | Path]:
        """The files that are read besides the posts."""
        return [*self.models, *self.sheets, *(self.reports.files or ())]

    @contextmanager
    def open(self, files: Sequence[str], options: "ReadOptions") -> Iterator["Job"]:
        from fopu._audit.files import Job
        from fopu._audit.sheet import COLUMNS, read_reviews
        from fopu._files.cluster import open_workers
        from fopu._files.jobs.joining import JoinedSource
        from fopu._files.tables import Source

        text = [self.text] if self.models or self.lexicon else []
        kind, key = Source, self.reported
        if self.reports.files:
            kind, key = JoinedSource, self.reports.id or "id"
        expected = [*text, self.label or key, *self.scores, *self.groups]
        with kind(files, options, expect=expected) as source:
            if all(map(source.find_optional, COLUMNS)):
                raise FopuError(
                    "This is a review sheet, which is no fair sample by itself. Give the file "
                    "that it was drawn from, and the sheet with --review."
                )
            models = self._models()
            reading, reviews = self._reading(source, models), read_reviews(self.sheets)
            if isinstance(source, JoinedSource):
                self._join(source, options, models)
            with open_workers(self.cluster) as workers:
                yield Job(source, reading, reviews, workers)

    def _models(self) -> list["Moderator"]:
        from fopu._models.loading import load_moderator

        models = list(map(load_moderator, self.models))
        if reasons := not self.reason and sorted({it for model in models for it in model.reasons}):
            tell(f"This covers flags for any reason. --reason picks one of: {', '.join(reasons)}.")
        return models

    def _join(
        self, source: "JoinedSource", options: "ReadOptions", models: list["Moderator"]
    ) -> None:
        """Unless flags say otherwise, reasons are merged and left out as the first model does."""
        from fopu._models.moderator import parts_of
        from fopu._models.reasons import Renaming, reason_name

        renaming = self.reports.renaming or (
            parts_of(models[0])[1].renaming if models else Renaming()
        )
        only = self.reason and (renaming(self.reason) or reason_name(self.reason))
        self.reports.join(source, options, renaming, only=only)

    def _reading(self, source: "Source", models: list["Moderator"]) -> "Reading":
        from fopu._audit.files import Reading
        from fopu._files.jobs.joining import OUTCOME, REPORTED
        from fopu._files.tables import ReportedColumn

        candidates = list(self._candidates(source, models))
        needs_text = self.models or self.lexicon or self.text != "text"
        text = source.find(self.text, "--text") if needs_text else source.find_optional("text")
        # A verdict on a whole post does not say whether the post is of one reason.
        label = None if self.reason else source.find_optional("verdict")
        label = source.find(self.label, "--label") if self.label else label
        chance = source.find_optional("review_chance") if label else None
        reported = None
        if self.reports.files:
            reported, label = ReportedColumn(REPORTED), label or OUTCOME
        elif not self.label or self.reported != "reported" or source.find_optional("reported"):
            reported = ReportedColumn(source.find(self.reported, "--reported"), self.positive)
        dates = filter(None, map(source.find_optional, _DATE_COLUMNS))
        return Reading(
            candidates,
            reported,
            text=text,
            groups=[source.find(column, "--group-column") for column in self.groups],
            lexicon=self._lexicon(candidates[0]) if text else None,
            intersections=self.intersections,
            hidden=self.hidden and source.find(self.hidden, "--hidden"),
            label=label,
            review_chance=chance,
            date=source.find(self.date, "--date") if self.date else next(dates, None),
        )

    def _candidates(self, source: "Source", models: list["Moderator"]) -> Iterator["Candidate"]:
        from fopu._audit.files import Candidate
        from fopu._models.moderator import of_reason

        for path, model in zip(self.models, models, strict=True):
            if self.reason and (model.reasons or not self.reports.files):
                model = of_reason(model, self.reason)
                yield Candidate(f"{path.name}, {self.reason}", model.summary().threshold, model)
            else:
                yield Candidate(path.name, model.summary().threshold, model)
        for index, column in enumerate(self.scores):
            threshold = self.thresholds[index % len(self.thresholds)]
            yield Candidate(source.find(column, "--score"), threshold)

    def _lexicon(self, first: "Candidate") -> "Lexicon | None":
        if not self.lexicon and (self.groups or (first.model and first.model.lexicon)):
            return None

        from fopu._text.lexicon import Lexicon

        if self.lexicon in (None, "identity"):
            return Lexicon.identity()
        return Lexicon.read(str(self.lexicon))


def check_outputs(outputs: Sequence[Path | None], inputs: Sequence[str | Path]) -> None:
    """A slip of the hand must not replace the data, or hours of a reviewer's verdicts."""
    taken = {Path(path).resolve() for path in inputs}
    for path in filter(None, outputs):
        if str(path) != "-" and path.resolve() in taken:
            raise FopuError(f"Writing {path} would replace another file of this command.")
        taken.add(path.resolve())
