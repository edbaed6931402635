"""One pass over posts that one or two models have scored, and what follows from it."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Self

from fopu._audit.chosen import set_apart
from fopu._audit.comparing.conclusion import compare_models
from fopu._audit.comparing.pairing import Pairing
from fopu._audit.conclusion import conclude
from fopu._audit.counts import Counts
from fopu._audit.examples import Examples
from fopu._audit.inference import Inference
from fopu._audit.probes import Prober
from fopu._audit.results import AuditData, ComparisonData
from fopu._audit.reviewing.plan import for_one_model, for_two_models
from fopu._audit.reviewing.sample import Drawn, priority_sample
from fopu._audit.rows import Rows
from fopu._audit.rule import Terms
from fopu._models.reasons import Renaming, reason_name

if TYPE_CHECKING:
    from fopu._files.features import TableScorer
    from fopu._models.moderator import Moderator


@dataclass(frozen=True)
class Candidate:
    """A model under audit: one of ours, or else the column of scores called `name`."""

    name: str = "score"
    threshold: float = 0.5
    model: "Moderator | None" = None
    base_column: str | None = None  # with the scores that the model starts from
    table_model: "TableScorer | None" = None


def reasons_counted(
    models: "Sequence[Moderator]", reason: str | None, given: Renaming | None = None
) -> tuple[Renaming, str | None]:
    """How the reports' reasons are merged, by default as the first model does, and which counts."""
    if models and not given:
        from fopu._models.views import parts_of

        given = parts_of(models[0])[1].renaming
    renaming = given or Renaming()
    return renaming, reason and (renaming(reason) or reason_name(reason))


class Study:
    def __init__(
        self, *candidates: Candidate, terms: Terms | None = None, labels_are_a_sample: bool = False
    ) -> None:
        """Of two candidates, the first is the old one.

        Labels that come with no chances were chosen by moderators, unless said to be a sample.
        """
        self.names = [each.name for each in candidates]
        if len(set(self.names)) < len(self.names):
            self.names = [f"{self.names[0]} (first)", f"{self.names[1]} (second)"]
        self._terms, self._labels_are_a_sample = terms or Terms(), labels_are_a_sample
        self._counts = [Counts(each.threshold) for each in candidates]
        self._examples = [Examples() for _ in candidates]
        # A probe is a new text, for which a column has no score.
        self._probers = [
            Prober(it.model) if it.model and not it.base_column else None for it in candidates
        ]
        self._pairing = Pairing(candidates[1].threshold) if candidates[1:] else None
        self._mentioned: Collection[str] = ()

    def add(self, rows: Rows) -> Self:
        for at, scored in enumerate(rows.scored):
            self._counts[at].add(rows, scored)
            self._examples[at].offer(rows, scored)
            if rows.texts is not None and (prober := self._probers[at]):
                prober.offer(rows.texts)
        if self._pairing:
            self._pairing.add(rows)
        self._mentioned = rows.mentioned
        return self

    def audit(self) -> AuditData:
        return self._audit(0, Inference(self._counted()[0], self._terms))

    def comparison(self) -> ComparisonData:
        assert self._pairing
        inferences = [Inference(counts, self._terms) for counts in self._counted()]
        return compare_models(self.names, inferences, self._pairing, self._audit)

    def draw(
        self,
        batches: Iterable[Rows],
        size: int,
        seed: int,
        groups: Collection[str] = (),
        questions: Collection[str] = (),
    ) -> list[Drawn]:
        """The posts to review, from a second pass over the same `batches`.

        The seed is the draw's alone, so that the plan follows the audit that asked for it.
        """
        newest = Inference(self._counted()[-1], self._terms)
        priorities = for_one_model(newest, size, groups, questions)
        if self._pairing:
            priorities = for_two_models(self._pairing, size, groups, priorities)
        return priority_sample(((priorities(it), it.contents) for it in batches), size, seed)

    def _counted(self) -> list[Counts]:
        paired = self._pairing.by_old_flag if self._pairing else ()
        set_apart(self._counts, paired, self._labels_are_a_sample)
        return self._counts

    def _audit(self, at: int, inference: Inference) -> AuditData:
        audit, prober = conclude(inference, self._mentioned), self._probers[at]
        examples = self._examples[at].kept(by_group=bool(audit.groups))
        return replace(audit, examples=examples, probes=prober.probes() if prober else [])
