"""The recent posts as arrays, as the audit and the review sample want them."""

from collections import Counter
from dataclasses import dataclass
from typing import Self

import numpy as np
import sqlalchemy as sa
from numpy.typing import NDArray

from fopu._base.arrays import Bools, Floats
from fopu._core.records import Records
from fopu._service.storage.schema import outcomes

POSTS = 20_000
_LARGEST_GROUPS = 24


@dataclass(frozen=True)
class Window:
    """Each post has the score that the served model gave it before any model had learned it."""

    keys: NDArray[np.int64]
    scores: Floats
    flagged: Bools
    records: Records
    groups: dict[str, Bools]

    @classmethod
    def read(cls, connection: sa.Connection) -> Self:
        recent = connection.execute(outcomes.select().order_by(outcomes.c.post.desc()).limit(POSTS))
        rows = recent.all()
        reported = np.array([row.reported for row in rows], np.bool_)
        hidden = np.array([row.hidden for row in rows], np.bool_)
        chances = np.array([row.chance for row in rows], np.float64)
        verdicts = np.array([row.verdict for row in rows], np.float64)
        # An unreported post that a moderator came across is no random sample of anything.
        labels = np.where(reported | hidden | ~np.isnan(chances), verdicts, np.nan)
        sizes = Counter(name for row in rows for name in row.groups)
        return cls(
            keys=np.array([row.post for row in rows], np.int64),
            scores=np.array([row.score for row in rows], np.float64),
            flagged=np.array([row.flagged for row in rows], np.bool_),
            records=Records.of(
                len(rows), reported, hidden=hidden, verdicts=labels, review_chances=chances
            ),
            groups={
                name: np.array([name in row.groups for row in rows])
                for name, _ in sizes.most_common(_LARGEST_GROUPS)
            },
        )

    def __len__(self) -> int:
        return len(self.keys)
