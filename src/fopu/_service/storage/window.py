"""The recent posts as arrays, as the audit and the review sample want them."""

from collections import Counter
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import sqlalchemy as sa
from numpy.typing import NDArray

from fopu._base.arrays import Bools, Floats
from fopu._core.window.records import Records
from fopu._service.storage import incidents
from fopu._service.storage.schema import audits, outcomes, progress, versions

POSTS = 20_000
_LARGEST_GROUPS = 24


@dataclass(frozen=True)
class Window:
    """The posts that have had their wait, each with the score that it got when it came."""

    keys: NDArray[np.int64]
    scores: Floats
    flagged: Bools  # by the model, whatever the rules made of the post
    records: Records
    rounds: Floats  # in which draw for the sample each post was taken, if it was
    judged: Bools  # `records` has only the verdicts that an audit can use
    groups: dict[str, Bools]
    versions: list[int]  # that scored them
    overruled: dict[str, int]  # by cause: the posts whose outcome a rule turned
    misled: int  # posts left out, since a version that had learned a brigade scored them

    @classmethod
    def read(cls, connection: sa.Connection) -> Self:
        due = outcomes.c.post <= sa.select(progress.c.post_cursor).scalar_subquery()
        recent = outcomes.select().where(due).order_by(outcomes.c.post.desc()).limit(POSTS)
        found, crowds = connection.execute(recent).all(), incidents.of_reports(connection)
        made = connection.execute(sa.select(versions.c.number, versions.c.created)).all()
        brigades = [each for each in crowds if each.recovered]
        misled = {it.number for it in made if any(each.misled(*it) for each in brigades)}
        rows = [row for row in found if row.version not in misled]
        reported = np.array([row.reported for row in rows], np.bool_)
        keys = np.array([row.post for row in rows], np.int64)
        hidden = np.array([row.hidden for row in rows], np.bool_)
        chances = np.array([row.chance for row in rows], np.float64)
        verdicts = np.array([row.verdict for row in rows], np.float64)
        # A dismissed crowd says nothing of how the community's readers report.
        reported &= ~((verdicts == 0) & np.isin(keys, [key for it in crowds for key in it.posts]))
        # An unreported post that a moderator came across is no random sample of anything.
        labels = np.where(reported | hidden | ~np.isnan(chances), verdicts, np.nan)
        sizes = Counter(name for row in rows for name in row.groups)
        return cls(
            keys=keys,
            scores=np.array([row.score for row in rows], np.float64),
            flagged=np.array([row.flagged for row in rows], np.bool_),
            records=Records.of(
                len(rows), reported, hidden=hidden, verdicts=labels, review_chances=chances
            ),
            rounds=np.array([row.round or 1 for row in rows], np.float64),
            judged=~np.isnan(verdicts),
            groups={
                name: np.array([name in row.groups for row in rows])
                for name, _ in sizes.most_common(_LARGEST_GROUPS)
            },
            versions=sorted({row.version for row in rows} - {None}),
            overruled=Counter(row.overruled for row in rows if row.overruled),
            misled=len(found) - len(rows),
        )

    def __len__(self) -> int:
        return len(self.keys)


def latest_audit(connection: sa.Connection) -> dict[str, Any]:
    """Empty until there is one."""
    newest = sa.select(audits.c.report).order_by(audits.c.version.desc()).limit(1)
    return connection.scalar(newest) or {}
