"""What a model has found, in plain data. `None` stands for what could not be measured."""

from dataclasses import dataclass, field
from typing import Self

from fopu._base.arrays import State


@dataclass(frozen=True)
class Notice:
    """Something the user should know. `kind` is for programs, `message` for people."""

    kind: str
    message: str
    group: str | None = None


@dataclass(frozen=True)
class GroupSummary:
    """A gap is the group's rate minus that of all other rows."""

    name: str
    rows: int
    reports: int
    report_rate: float | None
    false_report_rate: float | None
    threshold: float
    flag_rate: float | None
    flag_rate_gap: float | None
    tpr_gap: float | None
    fpr_gap: float | None


@dataclass(frozen=True)
class Ranges:
    """The low and the high end of each figure, at 95%."""

    precision: tuple[float, float] | None = None
    recall: tuple[float, float] | None = None
    prevalence: tuple[float, float] | None = None


@dataclass(frozen=True)
class ReporterSummary:
    """An account whose reports count for little."""

    account: str  # a salted hash of its name
    reports: int
    dismissed: int
    weight: float  # of its reports on average, from 0 to 1
    group: str | None  # the group that the harmless posts it reports tend to name


@dataclass(frozen=True)
class Summary:
    """Counts are of all rows learned. Rates are estimates, from recent rows scored unseen."""

    rows: int
    reports: int
    verdicts: int
    report_rate: float | None
    false_report_rate: float | None
    prevalence: float | None
    threshold: float
    flag_rate: float | None
    precision: float | None
    recall: float | None
    f1: float | None
    groups: list[GroupSummary]
    notices: list[Notice]
    hidden: int = 0
    ranges: Ranges = Ranges()
    reviews_needed: int | None = None  # to know precision to within 5 points
    # With a base or fine-tuning: the weight that reports have given each part of the score.
    weights: dict[str, float] = field(default_factory=dict)
    reasons: dict[str, "Summary"] = field(default_factory=dict)
    reporters: list[ReporterSummary] = field(default_factory=list)

    @classmethod
    def restore(cls, state: State) -> Self:
        """From what `dataclasses.asdict` gave."""
        parts: State = {
            "groups": [GroupSummary(**each) for each in state["groups"]],
            "notices": [Notice(**each) for each in state["notices"]],
            "ranges": Ranges(**{name: it and tuple(it) for name, it in state["ranges"].items()}),
            "reasons": {name: cls.restore(each) for name, each in state["reasons"].items()},
            "reporters": [ReporterSummary(**each) for each in state["reporters"]],
        }
        return cls(**state | parts)

    def _repr_html_(self) -> str:
        from fopu._core.decision.summary_tables import summary_html

        return summary_html(self)
