"""One pass over a model's scored rows: their counts, and a few texts to show and to probe."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Literal, TypeAlias

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from fopu._audit.conclusion import conclude
from fopu._audit.counts import Counts
from fopu._audit.membership import named_columns
from fopu._audit.probes import Prober
from fopu._audit.results import Audit, Example
from fopu._base.arrays import Bools, Floats
from fopu._core.records import Records
from fopu._core.summary import Notice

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
    def by(cls, model: "Moderator", texts: pa.Array) -> "Scored":
        found = model.assess(texts)
        mentions = named_columns(found.group_names, found.groups)
        return cls(found.score, found.flagged, mentions, int(model._has_learned(texts).sum()))


@dataclass
class Rows:
    """What is known of a batch of rows, whichever model scores them."""

    records: Records
    groups: dict[str, Bools]
    texts: pa.Array | None = None
    dates: NDArray[np.datetime64] | None = None
    missing_groups: int = 0  # rows with a blank in a group column
    mentioned: Collection[str] = ()  # the groups that were found in the text


class Survey:
    def __init__(self, threshold: float, model: "Moderator | None" = None) -> None:
        self.counts = Counts(threshold)
        self._prober = Prober(model) if model else None
        self._examples: dict[tuple[str | None, _Kind], list[Example]] = {}
        self._missing_groups = 0
        self._mentioned: Collection[str] = ()

    def add(self, rows: Rows, scored: Scored) -> None:
        self.counts.add(
            scored.scores,
            rows.records,
            rows.groups,
            flagged=scored.flagged,
            dates=rows.dates,
        )
        self.counts.learned += scored.learned
        self._missing_groups += rows.missing_groups
        self._mentioned = rows.mentioned
        if rows.texts is not None:
            self._keep_examples(rows, rows.texts, scored)
            if self._prober:
                self._prober.offer(rows.texts)

    def conclude(self, report_rate: float | None, tolerance: float, seed: int) -> Audit:
        audit = conclude(self.counts, report_rate, tolerance, seed)
        grouped = [key for key in self._examples if key[0] is not None or not audit.groups]
        return replace(
            audit,
            notices=[*audit.notices, *self._notices()],
            examples=[example for key in sorted(grouped) for example in self._examples[key]],
            mentioned=[name for name in audit.groups if name in self._mentioned],
            probes=self._prober.probes() if self._prober else [],
        )

    def _notices(self) -> Iterator[Notice]:
        if self._missing_groups:
            yield Notice(
                "missing groups",
                f"Rows with a blank in a group column: {self._missing_groups:,}. Every group of "
                "that column counts them among its other rows.",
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
