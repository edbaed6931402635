"""One pass over posts that one or two models have scored, and what follows from it."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np

from fopu._audit.chosen import set_apart
from fopu._audit.comparing import Pairing, compare_counts
from fopu._audit.conclusion import Conclusion
from fopu._audit.counts import Counts
from fopu._audit.inference import Inference
from fopu._audit.results import Agreement, AuditData, ComparisonData, Question
from fopu._audit.reviewing import soundness
from fopu._audit.reviewing.disagreement import DISPUTED_SHARE, Disagreements
from fopu._audit.reviewing.plan import ReviewPlan
from fopu._audit.rule import Terms
from fopu._audit.survey import Rows, Scored, Survey
from fopu._base.arrays import Floats
from fopu._core.findings.summary import Notice

if TYPE_CHECKING:
    from fopu._files.features import TableScorer
    from fopu._models.moderator import Moderator


@dataclass(frozen=True)
class Candidate:
    """A model under audit: one of ours, or else the column of scores called `name`."""

    name: str
    threshold: float
    model: "Moderator | None" = None
    base_column: str | None = None  # with the scores that the model starts from
    table_model: "TableScorer | None" = None

    @property
    def columns(self) -> Sequence[str | None]:
        """Those of a file that it reads, beside the text."""
        if self.table_model:
            return self.table_model.columns
        return [self.base_column if self.model else self.name]


class Study:
    def __init__(
        self,
        candidates: Sequence[Candidate],
        notices: Sequence[Notice] = (),
        agreement: Agreement | None = None,
    ) -> None:
        """Of two candidates, the first is the old one. `notices` are about the input."""
        names = [each.name for each in candidates]
        if len(set(names)) < len(names):
            names = [f"{names[0]} (first)", f"{names[1]} (second)"]
        self._surveys = {
            # A probe is a new text, for which a column has no score.
            name: Survey(each.threshold, None if each.base_column else each.model)
            for name, each in zip(names, candidates, strict=True)
        }
        self._pairing = Pairing(candidates[1].threshold) if candidates[1:] else None
        self._notices, self._agreement = notices, agreement
        self._is_of_a_table = any(each.table_model for each in candidates)
        self._missing_groups = 0
        self._mentioned: Collection[str] = ()

    @property
    def names(self) -> list[str]:
        return list(self._surveys)

    def add(self, rows: Rows, scored: Sequence[Scored]) -> None:
        for survey, each in zip(self._surveys.values(), scored, strict=True):
            survey.add(rows, each)
        if self._pairing:
            old, new = scored
            self._pairing.add(
                old.flagged, _shared(old, new), new.flagged, rows.records, rows.groups, rows.rounds
            )
        self._missing_groups += rows.missing_groups
        self._mentioned = rows.mentioned

    def audit(self, terms: Terms) -> AuditData:
        (survey,) = self._surveys.values()
        return self._completed(survey, self._conclusion(terms).audit)

    def comparison(self, terms: Terms) -> ComparisonData:
        assert self._pairing
        found = compare_counts(self._counts(), self._pairing, terms, self._mentioned)
        audits = {
            name: self._completed(self._surveys[name], it) for name, it in found.audits.items()
        }
        return replace(found, audits=audits)

    def review_priorities(
        self,
        size: int,
        terms: Terms,
        groups: Collection[str] = (),
        questions: Collection[Question] = (),
    ) -> Callable[[Rows, Sequence[Scored]], Floats]:
        """How much each post of a batch is worth reviewing, in a second pass."""
        plan = ReviewPlan(self._conclusion(terms), size, groups, questions)
        disagreements = self._pairing and Disagreements(self._pairing, size, groups)

        def priorities(rows: Rows, scored: Sequence[Scored]) -> Floats:
            old, new = scored[0], scored[-1]
            alone = plan.priorities(new.scores, new.flagged, rows.records, rows.groups)
            if not disagreements:
                return alone
            return (1 - DISPUTED_SHARE) * alone + disagreements.priorities(
                old.flagged, _shared(old, new), new.flagged, rows.records, rows.groups
            )

        return priorities

    def _conclusion(self, terms: Terms) -> Conclusion:
        *_, newest = self._counts().values()
        return Conclusion(Inference(newest, terms), self._mentioned)

    def _counts(self) -> dict[str, Counts]:
        counts = {name: survey.counts for name, survey in self._surveys.items()}
        set_apart([*counts.values()], self._pairing.by_old_flag if self._pairing else ())
        return counts

    def _completed(self, survey: Survey, audit: AuditData) -> AuditData:
        notices = [*self._notices, *audit.notices]
        if self._missing_groups:
            message = (
                f"Posts with a blank in a group column: {self._missing_groups:,}. Every group of "
                "that column counts them among the other posts."
            )
            notices.append(Notice("missing groups", message))
        basis = audit.basis
        if self._is_of_a_table:
            basis += " In a table, a post is a row: an abusive one is positive."
        if self._agreement:
            basis += f" {soundness.in_words(self._agreement)}"
        return replace(
            survey.completed(audit), notices=notices, basis=basis, agreement=self._agreement
        )


def _shared(old: Scored, new: Scored) -> Floats:
    """The new model's scores, for the posts that both have scored."""
    return np.where(np.isnan(old.scores), np.nan, new.scores)
