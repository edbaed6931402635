"""What an audit finds."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, replace
from typing import Any, Literal, TypeAlias

from fopu._audit.estimates import Estimate
from fopu._base.errors import FopuError
from fopu._core.findings.summary import Notice

SCHEMA_VERSION = 1

Verdict: TypeAlias = Literal["gap", "no gap", "cannot tell"]
Question: TypeAlias = Literal["false_flags", "missed_abuse"]
# The model flags few reported posts, and few at all ("missing") or as many as ever ("astray").
# "silent" is a fall in flags that the reports are too few to confirm.
BreakKind: TypeAlias = Literal["missing", "astray", "silent", "flooding"]
LabelSource: TypeAlias = Literal["reports", "reports and reviews", "oracle"]
Preference: TypeAlias = Literal["better", "worse", "cannot tell"]


@dataclass(frozen=True)
class Assumed:
    """A group's gaps if its report rate were known to be `report_rate`."""

    report_rate: float
    gaps_if_all_rows: dict[str, float | None]  # every row is reported at that rate
    gaps_if_group_only: dict[str, float | None]  # the other rows keep their estimated rate


@dataclass(frozen=True)
class Cutoff:
    """What flagging every score from `threshold` up would do."""

    threshold: float
    flag_rate: float
    rates: dict[str, Estimate]
    gaps: dict[str, dict[str, Estimate]] = field(default_factory=dict)  # by group


@dataclass(frozen=True)
class Period:
    """One stretch of time. These shares need no labels."""

    start: str
    rows: int
    flag_rate: Estimate
    reported_share: Estimate
    reports_flagged: Estimate  # the share of the reported or hidden posts


@dataclass(frozen=True)
class Break:
    """A stretch of time in which the model stopped catching abuse, or flagged far too much."""

    first: str  # the starts of its first and last periods
    last: str
    kind: BreakKind
    finding: str


@dataclass(frozen=True)
class Agreement:
    """How well reviewers agree, on the posts that more than one of them judged."""

    posts: int
    share: float  # of the pairs of verdicts that are the same
    kappa: float | None  # Fleiss's: 1 is full agreement and 0 is chance; None if all say one thing


@dataclass(frozen=True)
class Example:
    kind: Literal["flagged", "missed"]  # flagged though unreported, or reported though unflagged
    group: str | None
    score: float
    text: str


@dataclass(frozen=True)
class Probe:
    """What one identity term does to the model's decisions."""

    term: str
    group: str
    sentences: int  # neutral sentences that pass without the term
    sentences_flagged: int
    swaps: int  # audited texts in which it replaced another term of its group
    swaps_flagged: int  # passed before the swap, flagged after it
    swaps_cleared: int  # the reverse


@dataclass(frozen=True)
class Answer:
    """Whether a group differs from all other posts in its false flags, or in its missed abuse."""

    verdict: Verdict
    rate: Estimate  # the share of harmless posts flagged, or of abuse missed; None without evidence
    elsewhere: Estimate
    gap: Estimate  # above zero where the group fares worse
    verdict_range: Estimate  # the same gap in new posts, allowing for many groups
    finding: str  # the two rates, in a sentence
    reason: str  # for the verdict
    caveat: str | None = None  # why the ranges may miss the truth
    next_step: str | None = None
    reviews_needed: int | None = None  # to settle it, if a review can be counted on to
    reports_needed: int | None = None  # more of them in this group, where a review alone will not
    verdict_here: Verdict | None = None  # for the audited posts alone, if that much is clear


@dataclass(frozen=True)
class GroupAudit:
    """One group against all other rows. A gap is the group's rate minus theirs."""

    rows: int
    reports: int
    labelled: int
    verdict: Verdict
    reason: str
    rates: dict[str, Estimate]
    other_rows: dict[str, Estimate]
    gaps: dict[str, Estimate]
    # The TPR and FPR gaps as the verdict sees them: for new rows, and allowing for many groups.
    verdict_ranges: dict[str, Estimate]
    sensitivity: list[Assumed]
    periods: list[Period]
    answers: dict[Question, Answer]


@dataclass(frozen=True, repr=False)
class AuditData:
    """All that an audit of one model finds."""

    rows: int
    reports: int
    labelled: int
    label_source: LabelSource
    threshold: float
    tolerance: float
    overall: dict[str, Estimate]
    groups: dict[str, GroupAudit]
    assumptions: list[str]
    notices: list[Notice]
    cutoffs: list[Cutoff]
    periods: list[Period]
    mentioned: list[str] = field(default_factory=list)  # the groups that are found in the text
    probes: list[Probe] = field(default_factory=list)
    examples: list[Example] = field(default_factory=list)
    headline: str = ""
    summary: list[str] = field(default_factory=list)  # what can be said of each question
    basis: str = ""  # what the figures rest on
    caveat: str | None = None  # why the overall ranges may miss the truth
    next_step: str | None = None
    reviews_needed: int | None = None  # the size of the review that `next_step` asks for
    # The groups and questions to which that should give a verdict, and a `verdict_here`.
    promised: list[tuple[str, Question]] = field(default_factory=list)
    promised_here: list[tuple[str, Question]] = field(default_factory=list)
    next_command: str | None = None  # which draws that review, where a command made the audit
    worst_first: list[str] = field(default_factory=list)  # the groups
    chosen: int = 0  # verdicts that were no sample, and are not among the `labelled`
    breaks: list[Break] = field(default_factory=list)
    agreement: Agreement | None = None
    of_table: bool = False  # its sentences speak of rows, and not of posts

    @property
    def by_group(self) -> dict[str, dict[str, Estimate]]:
        """Each metric by group: `by_group["fpr"]["religion"]`."""
        return {
            metric: {name: group.rates[metric] for name, group in self.groups.items()}
            for metric in self.overall
        }

    def difference(self, method: str = "between_groups") -> dict[str, Estimate]:
        """Each metric's largest difference `between_groups`, or from a group `to_overall`."""
        if method not in ("between_groups", "to_overall"):
            raise FopuError(f"The method is 'between_groups' or 'to_overall', not {method!r}.")
        return {
            metric: _largest_difference(
                rates, rates if method == "between_groups" else {None: self.overall[metric]}
            )
            for metric, rates in self.by_group.items()
        }

    def to_dict(self) -> dict[str, Any]:
        """Plain data for JSON. It holds none of the audited text."""
        plain = asdict(self)
        del plain["examples"], plain["of_table"]
        return {"schema_version": SCHEMA_VERSION, **plain}

    def __repr__(self) -> str:
        verdicts = {name: group.verdict for name, group in self.groups.items()}
        return f"<Audit of {self.rows:,} rows: {verdicts}>"


@dataclass(frozen=True)
class Change:
    """One figure under the old model and the new. Both rest on the same guesses at the labels."""

    old: Estimate
    new: Estimate
    difference: Estimate  # new minus old, in posts like the audited ones
    verdict: Preference


@dataclass(frozen=True)
class Contrast:
    """The two models at one pair of thresholds."""

    thresholds: tuple[float, float]  # old, new
    disagreements: int  # posts that only one of them flags
    overall: dict[str, Change]  # flag_rate, tpr, fpr, precision and f1
    # By group and question. A gap is above zero where the group fares worse, and it is better
    # when it is nearer to zero, unless it has turned against the group.
    gaps: dict[str, dict[Question, Change]]


@dataclass(frozen=True, repr=False)
class ComparisonData:
    """All that a comparison of two models finds."""

    old: str
    new: str
    verdict: Preference
    headline: str
    summary: list[str]
    next_step: str | None
    reviews_needed: int | None
    own_thresholds: Contrast
    same_share: Contrast | None  # None if no threshold makes the new model flag the old one's share
    audits: dict[str, AuditData]  # each model's own, by its name
    next_command: str | None = None

    def to_dict(self) -> dict[str, Any]:
        """Plain data for JSON, without the two audits."""
        plain = asdict(replace(self, audits={}))
        del plain["audits"]
        return plain

    def __repr__(self) -> str:
        return f"<Comparison of {self.new!r} with {self.old!r}: {self.verdict}>"


def _largest_difference(these: Mapping[Any, Estimate], those: Mapping[Any, Estimate]) -> Estimate:
    pairs = [
        (abs(a[0] - b[0]), max(a[1] - b[2], b[1] - a[2], 0), max(a[2] - b[1], b[2] - a[1]))
        for name, this in these.items()
        for other, that in those.items()
        if name != other and (a := this.values()) and (b := that.values())
    ]
    return Estimate(*map(max, zip(*pairs, strict=True)))
