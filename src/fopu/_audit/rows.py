"""A batch of rows as an audit takes it, whether from files, from Python or from the service."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import combinations
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from fopu._base.arrays import Bools, Floats
from fopu._core.membership import Membership, check_group_count
from fopu._core.window.records import Records

if TYPE_CHECKING:
    import pyarrow as pa

    from fopu._models.moderator import Moderator
    from fopu._text.lexicon import Lexicon


@dataclass
class Scored:
    """What one model made of the rows. NaN marks a missing score."""

    scores: Floats
    flagged: Bools
    mentions: Membership | None = None  # the groups that it found in the texts
    learned: int = 0  # how many of the texts it was trained on

    @classmethod
    def by(cls, model: "Moderator", texts: "pa.Array", base_scores: object = None) -> Self:
        found = model.assess(texts, base_scores=base_scores)
        mentions = Membership(found.group_names, found.groups) if found.group_names else None
        return cls(found.score, found.flagged, mentions, int(model._has_learned(texts).sum()))


@dataclass
class Rows:
    scored: Sequence[Scored]  # by one model, or by the old one and the new
    records: Records
    groups: Mapping[str, Bools]
    mentioned: Collection[str] = ()  # the groups that were found in the text
    texts: "pa.Array | None" = None
    days: Floats | None = None  # the codes of `dates`
    rounds: Floats | None = None  # numbers, from 1, the reviews that were drawn one after another

    @property
    def contents(self) -> Any:
        """What ties a review's verdict to its row: the text or, lacking one, the score."""
        return self.scored[-1].scores if self.texts is None else self.texts

    @classmethod
    def of(
        cls,
        scored: Sequence[Scored],
        records: Records,
        texts: "pa.Array | None",
        columns: Membership | None,
        days: Floats | None = None,
        lexicon: "Lexicon | None" = None,
    ) -> Self:
        """The groups are those of the `columns`, and those that the texts mention.

        Mentions come from the `lexicon`, or else from a model, or else, if nothing gives any
        groups, from the built-in identities.
        """
        nobody = Membership.none(len(records))
        mentions = scored[0].mentions or scored[-1].mentions
        if texts is not None and not (lexicon or mentions or columns):
            from fopu._text.lexicon import Lexicon

            lexicon = Lexicon.identity()
        if lexicon:
            mentions = Membership(tuple(lexicon.names), lexicon.match(texts))
        joined = (mentions or nobody) + (columns or nobody)
        groups = dict(zip(joined.names, np.ascontiguousarray(joined.members.T), strict=True))
        return cls(scored, records, groups, mentions.names if mentions else (), texts, days)

    def with_intersections(self) -> Self:
        """With a group `a & b` for every two groups that share a row."""
        groups = dict(self.groups)
        packed = {name: np.packbits(groups[name]) for name in sorted(groups)}
        for first, second in combinations(packed, 2):
            if (packed[first] & packed[second]).any():
                groups[f"{first} & {second}"] = groups[first] & groups[second]
                check_group_count(len(groups))
        return replace(self, groups=groups)
