"""The recent posts as arrays, as the audit and the review sample want them."""

from collections import Counter
from dataclasses import dataclass
from typing import Self

import numpy as np
import sqlalchemy as sa
from numpy.typing import NDArray

from fopu._base.arrays import Bools, Floats
from fopu._service.storage.schema import outcomes

POSTS = 20_000
_LARGEST_GROUPS = 24


@dataclass(frozen=True)
class Window:
    """Each post has the score that the served model gave it before any model had learned it."""

    keys: NDArray[np.int64]
    scores: Floats
    flagged: Bools
    reported: Bools
    groups: dict[str, Bools]
    labels: Floats
    chances: Floats
    hidden: int  # left out, since they could not be reported

    @classmethod
    def read(cls, connection: sa.Connection) -> Self:
        recent = connection.execute(outcomes.select().order_by(outcomes.c.post.desc()).limit(POSTS))
        everything = recent.all()
        rows = [row for row in everything if row.learned]
        reported = np.array([row.reported for row in rows], np.bool_)
        chances = np.array([row.chance for row in rows], np.float64)
        verdicts = np.array([row.verdict for row in rows], np.float64)
        sizes = Counter(name for row in rows for name in row.groups)
        return cls(
            keys=np.array([row.post for row in rows], np.int64),
            scores=np.array([row.score for row in rows], np.float64),
            flagged=np.array([row.flagged for row in rows], np.bool_),
            reported=reported,
            groups={
                name: np.array([name in row.groups for row in rows])
                for name, _ in sizes.most_common(_LARGEST_GROUPS)
            },
            # An unreported post that a moderator came across is no random sample of anything.
            labels=np.where(reported | ~np.isnan(chances), verdicts, np.nan),
            chances=chances,
            hidden=len(everything) - len(rows),
        )

    def __len__(self) -> int:
        return len(self.keys)
