"""What `fopu audit` and `fopu review` share: which model, which columns, which groups."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from fopu._base.errors import FopuError
from fopu._cli import options
from fopu._cli.options import option
from fopu._cli.printing import tell
from fopu._cli.reports import Reason, ReportsRequest

if TYPE_CHECKING:
    from fopu._audit.files import Job, Reading
    from fopu._audit.study import Candidate
    from fopu._files.jobs.joining import JoinedSource
    from fopu._files.tables import ReadOptions, Source
    from fopu._models.classifier import FOPUClassifier
    from fopu._models.moderator import Moderator
    from fopu._text.lexicon import Lexicon

    Model = Moderator | FOPUClassifier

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


Label = Annotated[
    str | None, option("label", "COL", "True labels, for all rows or a random sample.")
]
Tolerance = Annotated[
    float, option("tolerance", "GAP", "The largest gap, as a share, that counts as none.")
]


@dataclass(frozen=True)
class Subject:
    """A group of options, for `with_groups`: which models, on which columns, for which groups."""

    models: Models = None
    scores: Scores = None
    thresholds: Thresholds = None
    against_base: Annotated[
        bool, option("against-base", None, "Compare the model with the base that it started from.")
    ] = False
    groups: options.GroupColumns = None
    decide_by_group: Annotated[
        bool, option("decide-by-group", None, "Give a table's model the group columns too.")
    ] = False
    lexicon: LexiconFile = None
    intersections: Intersections = False
    label: Label = None
    sheets: Sheets = None
    trust_sheets: options.TrustSheets = False
    text: options.TextColumn = "text"
    reported: options.ReportedColumn = "reported"
    positive: options.Positive = None
    hidden: options.HiddenColumn = None
    reason: Reason = None


@dataclass(frozen=True)
class Request:
    """The command line's wishes, before any file is opened."""

    subject: Subject
    reports: ReportsRequest
    cluster: str | None
    date: str | None = None

    def __post_init__(self) -> None:
        self.reports.check(self.subject.reported, self.subject.positive)
        if len(self.models) + len(self.scores) > 2:
            raise FopuError("An audit compares at most two models.")
        if not self.models and not self.scores:
            raise FopuError("Say what to audit: --model MODEL, or --score COL --threshold T.")
        if self.subject.against_base and (len(self.models) != 1 or self.scores):
            raise FopuError("--against-base goes with one --model, and no --score.")
        if self.thresholds and not self.scores:
            raise FopuError("--threshold goes with --score. A model carries its own.")
        if self.scores and len(self.thresholds) not in (1, len(self.scores)):
            raise FopuError("--score needs --threshold: one for all score columns, or one each.")

    @property
    def models(self) -> list[Path]:
        return self.subject.models or []

    @property
    def scores(self) -> list[str]:
        return self.subject.scores or []

    @property
    def thresholds(self) -> list[float]:
        return self.subject.thresholds or []

    @property
    def inputs(self) -> list[str | Path]:
        """The files that are read besides the posts."""
        return [*self.models, *(self.subject.sheets or ()), *(self.reports.files or ())]

    @contextmanager
    def open(self, files: Sequence[str], file_format: "ReadOptions") -> Iterator["Job"]:
        from fopu._audit.files import Job
        from fopu._audit.reviewing.sheet import COLUMNS
        from fopu._audit.reviewing.verdicts import read_reviews
        from fopu._files.cluster import open_workers
        from fopu._files.jobs.joining import JoinedSource
        from fopu._files.tables import Source

        models = self._models()
        text = [self.subject.text] if _of_text(models) or self.subject.lexicon else []
        kind, key = Source, self.subject.reported
        if self.reports.files:
            kind, key = JoinedSource, self.reports.id or "id"
        expected = [*text, self.subject.label or key, *self.scores, *(self.subject.groups or ())]
        with kind(files, file_format, expect=expected) as source:
            if all(map(source.find_optional, COLUMNS)):
                raise FopuError(
                    "This is a review sheet, which is no fair sample by itself. Give the file "
                    "that it was drawn from, and the sheet with --review."
                )
            reading, asked = self._reading(source, models), self.subject
            reviews = read_reviews(asked.sheets or (), asked.reason, asked.trust_sheets)
            if isinstance(source, JoinedSource):
                self._join(source, file_format, _of_text(models))
            with open_workers(self.cluster) as workers:
                yield Job(source, reading, reviews, workers)

    def _models(self) -> list["Model"]:
        if not self.models:
            return []

        from fopu._models.loading import load

        models = list(map(load, self.models))
        if reasons := not self.subject.reason and sorted(
            {it for model in _of_text(models) for it in model.reasons}
        ):
            tell(f"This covers flags for any reason. --reason picks one of: {', '.join(reasons)}.")
        return models

    def _join(
        self, source: "JoinedSource", file_format: "ReadOptions", models: list["Moderator"]
    ) -> None:
        """Unless options are given, reasons are merged and left out as the first model does."""
        from fopu._models.reasons import Renaming, reason_name
        from fopu._models.views import parts_of

        renaming = self.reports.renaming or (
            parts_of(models[0])[1].renaming if models else Renaming()
        )
        only = self.subject.reason and (
            renaming(self.subject.reason) or reason_name(self.subject.reason)
        )
        self.reports.join(source, file_format, renaming, only=only)

    def _reading(self, source: "Source", models: list["Model"]) -> "Reading":
        from fopu._audit.files import Reading
        from fopu._files.jobs.joining import OUTCOME, REPORTED
        from fopu._files.tables import ReportedColumn

        asked = self.subject
        needs_text = _of_text(models) or asked.lexicon or asked.text != "text"
        text = source.find(asked.text, "--text") if needs_text else source.find_optional("text")
        # A verdict on a whole post does not say whether the post is of one reason.
        label = None if asked.reason else source.find_optional("verdict")
        label = source.find(asked.label, "--label") if asked.label else label
        chance = source.find_optional("review_chance") if label else None
        reported = None
        if self.reports.files:
            reported, label = ReportedColumn(REPORTED), label or OUTCOME
        elif not label or asked.reported != "reported" or source.find_optional("reported"):
            column = source.find(asked.reported, "--reported")
            reported = ReportedColumn(column, asked.positive or ())
        dates = filter(None, map(source.find_optional, _DATE_COLUMNS))
        return Reading(
            list(self._candidates(source, models)),
            reported,
            text=text,
            groups=[source.find(column, "--group-column") for column in asked.groups or ()],
            lexicon=self._lexicon(_of_text(models)) if text else None,
            intersections=asked.intersections,
            hidden=asked.hidden and source.find(asked.hidden, "--hidden"),
            label=label,
            labels_are_a_sample=bool(asked.label),
            review_chance=chance,
            date=source.find(self.date, "--date") if self.date else next(dates, None),
        )

    def _candidates(self, source: "Source", models: list["Model"]) -> Iterator["Candidate"]:
        """The old model first. A column of scores is older than a model of ours."""
        from fopu._audit.study import Candidate

        for index, column in enumerate(self.scores):
            threshold = self.thresholds[index % len(self.thresholds)]
            yield Candidate(source.find(column, "--score"), threshold)
        asked = self.subject
        if asked.decide_by_group and (not asked.groups or models == _of_text(models)):
            raise FopuError("--decide-by-group goes with a table's --model, and --group-column.")
        for path, model in zip(self.models, models, strict=True):
            for text_model in _of_text([model]):
                yield from self._text_candidates(source, path.name, text_model)
            if not _of_text([model]):
                yield self._table_candidate(source, path.name, model)

    def _table_candidate(self, source: "Source", name: str, model: Any) -> "Candidate":
        from fopu._audit.study import Candidate
        from fopu._files.features import TableScorer

        if self.subject.against_base:
            raise FopuError("--against-base is for models of text.")
        groups = self.subject.groups if self.subject.decide_by_group else None
        scorer = TableScorer(model, source, groups or ())
        return Candidate(name, model.summary().threshold, table_model=scorer)

    def _text_candidates(
        self, source: "Source", name: str, model: "Moderator"
    ) -> Iterator["Candidate"]:
        from fopu._audit.study import Candidate
        from fopu._files.jobs.base_column import base_column
        from fopu._models.views import base_alone, of_reason

        named, reason = [(name, model)], self.subject.reason
        if self.subject.against_base:
            named.insert(0, ("its base", base_alone(model)))
        for name, each in named:
            if reason and (each.reasons or not self.reports.files):
                name, each = f"{name}, {reason}", of_reason(each, reason)
            yield Candidate(name, each.summary().threshold, each, base_column(each, source))

    def _lexicon(self, models: list["Moderator"]) -> "Lexicon | None":
        if not self.subject.lexicon and (
            self.subject.groups or any(model.lexicon for model in models)
        ):
            return None

        from fopu._text.lexicon import Lexicon

        if self.subject.lexicon in (None, "identity"):
            return Lexicon.identity()
        return Lexicon.read(str(self.subject.lexicon))


def _of_text(models: Sequence[Any]) -> list["Moderator"]:
    """Told by a method, since importing either class takes long."""
    return [model for model in models if hasattr(model, "assess")]


def check_outputs(outputs: Sequence[Path | None], inputs: Sequence[str | Path]) -> None:
    """A slip of the hand must not replace the data, or hours of a reviewer's verdicts."""
    taken = {Path(path).resolve() for path in inputs}
    for path in filter(None, outputs):
        if str(path) != "-" and path.resolve() in taken:
            raise FopuError(f"Writing {path} would replace another file of this command.")
        taken.add(path.resolve())
