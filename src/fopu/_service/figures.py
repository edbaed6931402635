"""An audit and its warnings, as the learner stores them and the routes give them."""

from datetime import datetime
from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, Field

from fopu._audit.estimates import Estimate

_SHOWN = ("flag_rate", "precision", "tpr", "fpr", "prevalence", "report_rate")


def _shown(figures: dict[str, Any]) -> dict[str, Any]:
    return {name: figures[name] for name in _SHOWN if name in figures}


_Figures = Annotated[dict[str, Estimate], BeforeValidator(_shown)]


class Notice(BaseModel):
    kind: str
    message: str
    group: str | None = None
    advice: str | None = Field(default=None, description="What to do.")
    incident: int | None = Field(default=None, description="Its number under `/v1/incidents`.")
    signs: list[str] = Field(default=[], description="Other warnings that have this cause.")


class Answer(BaseModel):
    verdict: str = Field(description="gap, no gap, or cannot tell")
    rate: Estimate
    elsewhere: Estimate
    gap: Estimate = Field(description="Above zero where the group fares worse.")
    finding: str
    reason: str
    caveat: str | None
    next_step: str | None


class Words(BaseModel):
    """The audit in sentences."""

    headline: str
    summary: list[str]
    basis: str
    caveat: str | None
    next_step: str | None
    worst_first: list[str] = Field(description="The groups.")
    gap: str = Field(description="What a gap is.")


class GroupFigures(BaseModel):
    rows: int
    reports: int
    verdict: str = Field(description="gap, no gap, or cannot tell")
    reason: str
    rates: _Figures
    gaps: _Figures = Field(description="The group's rate minus that of all other posts.")
    answers: dict[str, Answer] = Field(default={}, description="`false_flags` and `missed_abuse`.")


class AuditPoint(BaseModel):
    created: datetime
    rows: int
    reports: int
    labelled: int = Field(description="Posts with a verdict that the audit can use.")
    hidden: int = Field(description="Posts that nobody could report.")
    versions: list[int] | None = Field(default=None, description="The first and last that scored.")
    overruled: dict[str, int] = Field(
        default={}, description="By cause, the flags that rules turned. The figures ignore rules."
    )
    misled: int = Field(default=0, description="Left out: scored under a brigade, since undone.")
    tolerance: float
    overall: _Figures
    groups: dict[str, GroupFigures]
    notices: list[Notice]
    assumptions: list[str]
    words: Words | None = None
