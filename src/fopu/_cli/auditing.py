"""What `fopu audit` and `fopu review` share: which model, which columns, which groups."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from fopu._base.errors import FopuError
from fopu._cli import options
from fopu._cli.options import option
from fopu._cli.reports import Reason


@dataclass(frozen=True)
class Subject:
    """A group of options, for `with_groups`."""

    models: Annotated[list[Path] | None, option("model", "MODEL", "A model from fopu train.")] = (
        None
    )
    scores: Annotated[
        list[str] | None, option("score", "COL", "Any model's scores, higher for more abusive.")
    ] = None
    thresholds: Annotated[
        list[float] | None, option("threshold", "T", "With --score: flag scores from here up.")
    ] = None
    against_base: Annotated[
        bool, option("against-base", None, "Compare the model with the base that it started from.")
    ] = False
    groups: options.GroupColumns = None
    decide_by_group: Annotated[
        bool, option("decide-by-group", None, "Give a table's model the group columns too.")
    ] = False
    lexicon: Annotated[
        str | None,
        option(
            "lexicon",
            "FILE|identity",
            "Group the texts by these terms. By default: the model's terms, or the built-in "
            "identities where there is neither a model nor a group column.",
        ),
    ] = None
    intersections: Annotated[
        bool, option("intersections", None, "Add a group for every two that share rows.")
    ] = False
    label: Annotated[
        str | None, option("label", "COL", "True labels, for all rows or a random sample.")
    ] = None
    sheets: Annotated[
        list[Path] | None, option("review", "SHEET", "A filled-in review sheet. May be repeated.")
    ] = None
    trust_sheets: options.TrustSheets = False
    text: options.TextColumn = "text"
    reported: options.ReportedColumn = "reported"
    positive: options.Positive = None
    hidden: options.HiddenColumn = None
    reason: Reason = None
    report_rate: Annotated[
        float | None, option("report-rate", "C", "The share of abuse reported, if known.")
    ] = None
    tolerance: Annotated[
        float, option("tolerance", "GAP", "The largest gap, as a share, that counts as none.")
    ] = 0.05
    seed: options.Seed = 0
    cluster: options.Cluster = None

    def __post_init__(self) -> None:
        models, scores, thresholds = (
            len(it or ()) for it in (self.models, self.scores, self.thresholds)
        )
        if models + scores > 2:
            raise FopuError("An audit compares at most two models.")
        if not models + scores:
            raise FopuError("Say what to audit: --model MODEL, or --score COL --threshold T.")
        if self.against_base and (models != 1 or scores):
            raise FopuError("--against-base goes with one --model, and no --score.")
        if thresholds and not scores:
            raise FopuError("--threshold goes with --score. A model carries its own.")
        if scores and thresholds not in (1, scores):
            raise FopuError("--score needs --threshold: one for all score columns, or one each.")
