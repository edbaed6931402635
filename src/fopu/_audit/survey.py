"""One pass over a model's scored rows: their counts, and a few texts to show and to probe."""

from collections.abc import Collection
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Literal, TypeAlias

import numpy as np
import pyarrow as pa

from fopu._audit.counts import Counts
from fopu._audit.membership import named_columns
from fopu._audit.probes import Prober
from fopu._audit.results import AuditData, Example
from fopu._base.arrays import Bools, Floats
from fopu._core.window.records import Records

if TYPE_CHECKING:
    from fopu._models.moderator import Moderator

_EXAMPLES = 3  # of each kind, for each group
_EXAMPLE_LENGTH = 400

_Kind: TypeAlias = Literal["flagged", "missed"]


@dataclass
class Scored:
    """What one model made of a batch of rows."""

    scores: Floats
    flagged: Bools
    mentions: dict[str, Bools] = field(default_factory=dict)
    learned: int = 0

    @classmethod
    def by(cls, model: "Moderator", texts: pa.Array, base_scores: object = None) -> "Scored":
        found = model.assess(texts, base_scores=base_scores)
        mentions = named_columns(found.group_names, found.groups)
        return cls(found.score, found.flagged, mentions, int(model._has_learned(texts).sum()))


@dataclass
class Rows:
    """What is known of a batch of rows, whichever model scores them."""

    records: Records
    groups: dict[str, Bools]
    texts: pa.Array | None = None
    days: Floats | None = None  # the codes of `dates`
    rounds: Floats | None = None  # of review
    labels_are_a_sample: bool = False  # though they have no chances
    missing_groups: int = 0  # rows with a blank in a group column
    mentioned: Collection[str] = ()  # the groups that were found in the text


class Survey:
    def __init__(self, threshold: float, model: "Moderator | None" = None) -> None:
        self.counts = Counts(threshold)
        self._prober = Prober(model) if model else None
        self._examples: dict[tuple[str | None, _Kind], list[Example]] = {}

    def add(self, rows: Rows, scored: Scored) -> None:
        self.counts.add(
            scored.scores,
            rows.records,
            rows.groups,
            flagged=scored.flagged,
            days=rows.days,
            rounds=rows.rounds,
        )
        self.counts.labels_are_a_sample = rows.labels_are_a_sample
        self.counts.learned += scored.learned
        if rows.texts is not None:
            self._keep_examples(rows, rows.texts, scored)
            if self._prober:
                self._prober.offer(rows.texts)

    def completed(self, audit: AuditData) -> AuditData:
        """With the examples and the probes."""
        keys = sorted(self._examples, key=lambda key: (key[0] or "", key[1]))
        grouped = [key for key in keys if key[0] is not None or not audit.groups]
        return replace(
            audit,
            examples=[example for key in grouped for example in self._examples[key]],
            probes=self._prober.probes() if self._prober else [],
        )

    def _keep_examples(self, rows: Rows, texts: pa.Array, scored: Scored) -> None:
        """Keep the lowest-scored rows on which the model and the evidence disagree."""
        records = rows.records
        positive = np.where(records.judged, records.verdicts, records.reported) > 0
        known = (records.judged | ~records.unseen) & ~np.isnan(scored.scores)
        disagree = (positive != scored.flagged) & known
        kinds: dict[_Kind, Bools] = {"flagged": disagree & ~positive, "missed": disagree & positive}
        for kind, mask in kinds.items():
            lowest_first = np.flatnonzero(mask)[np.argsort(scored.scores[mask], kind="stable")]
            for group, members in [(None, mask), *rows.groups.items()]:
                found = [
                    Example(kind, group, float(scored.scores[row]), _excerpt(texts[row].as_py()))
                    for row in lowest_first[members[lowest_first]][:_EXAMPLES].tolist()
                ]
                kept = dict.fromkeys([*self._examples.get((group, kind), []), *found])
                self._examples[group, kind] = sorted(kept, key=lambda it: it.score)[:_EXAMPLES]


def _excerpt(text: str) -> str:
    return text if len(text) <= _EXAMPLE_LENGTH else text[:_EXAMPLE_LENGTH] + "…"
