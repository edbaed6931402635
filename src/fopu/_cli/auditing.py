"""What `fopu audit` and `fopu review` share: which model, which columns, which groups."""

from dataclasses import dataclass
from pathlib import Path

from fopu._base.errors import FopuError
from fopu._cli import options
from fopu._cli.options import optional, switch
from fopu._cli.reports import Reason


@dataclass(frozen=True)
class Subject:
    """A group of options, for `with_groups`."""

    model: list[Path] | None = optional("MODEL", "A model from fopu train.")
    score: list[str] | None = optional("COL", "Any model's scores, higher for more abusive.")
    threshold: list[float] | None = optional("T", "With --score: flag scores from here up.")
    against_base: bool = switch("Compare the model with the base that it started from.")
    groups: options.GroupColumns = None
    decide_by_group: bool = switch("Give a table's model the group columns too.")
    lexicon: str | None = optional(
        "FILE|identity",
        "Group the texts by these terms. By default: the model's terms, or the built-in "
        "identities where there is neither a model nor a group column.",
    )
    intersections: bool = switch("Add a group for every two that share rows.")
    label: str | None = optional("COL", "True labels, for all rows or a random sample.")
    review: list[Path] | None = optional("SHEET", "A filled-in review sheet. Repeatable.")
    trust_sheets: options.TrustSheets = False
    text: options.TextColumn = "text"
    reported: options.ReportedColumn = "reported"
    positive: options.Positive = None
    hidden: options.HiddenColumn = None
    reason: Reason = None
    report_rate: float | None = optional("C", "The share of abuse reported, if known.")
    tolerance: float = optional("GAP", "The largest gap, as a share, that counts as none.", 0.05)
    seed: options.Seed = 0
    cluster: options.Cluster = None

    def __post_init__(self) -> None:
        models, scores = len(self.model or ()), len(self.score or ())
        if models + scores > 2:
            raise FopuError("An audit compares at most two models.")
        if not models + scores:
            raise FopuError("Say what to audit: --model MODEL, or --score COL --threshold T.")
        if self.against_base and (models != 1 or scores):
            raise FopuError("--against-base goes with one --model, and no --score.")
        if self.threshold and not scores:
            raise FopuError("--threshold goes with --score. A model carries its own.")
        if scores and len(self.threshold or ()) not in (1, scores):
            raise FopuError("--score needs --threshold: one for all score columns, or one each.")
