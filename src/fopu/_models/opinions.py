"""The parts of a score that come from outside an engine: the base's and the Transformer's."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np

from fopu._base.arrays import Floats
from fopu._core.engine import Engine
from fopu._core.membership import Membership
from fopu._core.posts import Posts
from fopu._core.window.records import Records
from fopu._text.reader import Encoded

if TYPE_CHECKING:
    from fopu._models.fine_tuning import Tuner


@dataclass(frozen=True)
class Opinions:
    """One Transformer serves every category. The `overall` engine picks the posts that it reads."""

    overall: Engine
    labels: tuple[str | None, ...] = ()  # the category of each of the base's labels
    tuner: "Tuner | None" = None

    def consulted(self, encoded: Encoded, *, to_learn: bool) -> Encoded:
        """The same posts, with the Transformer's scores of those in doubt."""
        if self.tuner is None or encoded.words is None:
            return encoded
        tuned = np.full(len(encoded), np.nan)
        asked = self.overall.in_doubt(encoded.posts(), to_learn=to_learn)
        tuned[asked] = self.tuner.scores(encoded.words[asked].tolist())
        return replace(encoded, tuned=tuned)

    def posts(
        self, category: str | None, encoded: Encoded, columns: Membership | None = None
    ) -> Posts:
        """The posts as a category's engine takes them, with the base's score for that category."""
        own = [1 + at for at, label in enumerate(self.labels) if category and label == category]
        if encoded.base is None or not own:
            return encoded.posts(columns)
        return replace(encoded.posts(columns), base=encoded.base[:, own].max(axis=1))

    def blocks(self, rows: int, first_pass: bool) -> Iterator[slice]:
        """Runs of posts that the Transformer scores before it learns them. Learn each in turn."""
        start = 0
        while start < rows:
            size = self.overall.rows_left_in_block if self.tuner and first_pass else rows
            yield slice(start, min(start + size, rows))
            start += size

    def learn(
        self, encoded: Encoded, columns: Membership, records: Records, counts: Floats
    ) -> None:
        if self.tuner and encoded.words is not None and encoded.tuned is not None:
            asked = np.flatnonzero(~np.isnan(encoded.tuned))
            members = self.overall.window.members(encoded.mentions + columns, len(records))
            seen = self.overall.assumed.observations(records[asked], members[asked], counts[asked])
            self.tuner.learn(encoded.words[asked].tolist(), seen, self.overall.settings.seed)
