"""Decide each post as it comes, long before it is learned, and put it in its queues."""

import time
from itertools import compress
from typing import Any

import numpy as np
import sqlalchemy as sa

from fopu._base.arrays import Floats
from fopu._models.moderator import Moderator
from fopu._models.policy import Decisions
from fopu._models.views import decisions, parts_of
from fopu._service.learning.items import Item, read_items
from fopu._service.learning.shelf import Shelf
from fopu._service.settings import DAY, HOUR
from fopu._service.storage import bulk, queues, rules
from fopu._service.storage.database import Database
from fopu._service.storage.quotes import StoredPosts
from fopu._service.storage.schema import outcomes, posts, progress
from fopu._service.storage.standing import with_events

_AT_ONCE, _AT_ONCE_FOR_A_NETWORK = 1_000, 100
_POSTS_FOR_THE_PACE = 50_000
_NOTABLE_CHANGE = 0.05

_Columns = dict[str, list[Any]]


class Triage:
    def __init__(self, database: Database, shelf: Shelf) -> None:
        self._database, self._shelf, self._stored = database, shelf, StoredPosts(database)

    def step(self) -> int:
        """Take the next posts, and count them."""
        with self._database.read() as connection:
            cursor = connection.execute(sa.select(progress.c.scored_cursor)).scalar_one()
            new = sa.select(posts.c.key).where(posts.c.key > cursor).order_by(posts.c.key)
            keys = connection.scalars(new.limit(_AT_ONCE)).all()
            if not keys:
                return 0
            items = read_items(connection, posts.c.key.between(keys[0], keys[-1]), bare=True)
        version, model = self._shelf.served()
        if parts_of(model)[0].asks_a_network:  # the learner's other duties must not wait for long
            keys = keys[:_AT_ONCE_FOR_A_NETWORK]
            items = [item for item in items if item.key <= keys[-1]]
        found = _on_arrival(self.judge(version, model, items)) if items else {}
        with self._database.write() as connection:
            advance = (
                progress.update().filter_by(scored_cursor=cursor).values(scored_cursor=keys[-1])
            )
            # If the cursor has moved, another learner has dealt with these posts.
            if connection.execute(advance).rowcount and found:
                bulk.insert(connection, outcomes, found)
                ids = [item.id for item in items]
                flagged = compress(ids, (each != "allow" for each in found["outcome"]))
                queues.update(connection, {*flagged, *with_events(connection, ids)})
        return len(keys)

    def judge(self, version: int, model: Moderator, items: list[Item]) -> _Columns:
        """The columns of `outcomes` that follow the served version."""
        decided = decisions(
            model,
            [item.text for item in items],
            lambda row, quote: self._stored.unwritten(quote, items[row].key),
        )
        found = decided.assessment
        groups = [[item.group] if item.group else [] for item in items]
        for row, column in np.argwhere(found.groups).tolist()[::-1]:
            groups[row].insert(0, found.group_names[column])
        reasons: list[dict[str, Any]] = [{} for _ in items]
        for name, own in found.reasons.items():
            for scores, *scored in zip(reasons, *(each.tolist() for each in own), strict=True):
                scores[name] = scored
        return {
            "post": [item.key for item in items],
            "served_version": [version] * len(items),
            "served_score": found.score.tolist(),
            "served_flagged": found.flagged.tolist(),
            "groups": groups,
            "reason_scores": reasons,
            "outcome": decided.outcome.tolist(),
            "cause": decided.cause.tolist(),
            "detail": decided.detail.tolist(),
            "priority": _priorities(decided).tolist(),
        }


def _on_arrival(judged: _Columns) -> _Columns:
    first = {name: judged[f"served_{name}"] for name in ("version", "score", "flagged")}
    rulings = zip(first["flagged"], judged["outcome"], judged["cause"], strict=True)
    overruled = [cause if flag == (done == "allow") else None for flag, done, cause in rulings]
    return judged | first | {"reported": [False] * len(overruled), "overruled": overruled}


def _priorities(decided: Decisions) -> Floats:
    scores = [own.score * own.flagged for own in decided.reasons.values()]
    quoted = np.where(decided.cause == "quote", decided.assessment.quote_score, 0)
    return np.where(decided.outcome == "allow", 0, np.max([decided.score, *scores, quoted], axis=0))


def note_pace(database: Database) -> None:
    """Keep the number of posts a day, which a budget of reviews is a share of, up to date."""
    now, when = time.time(), sa.func.coalesce(posts.c.published, posts.c.received)
    with database.read() as connection:
        state = connection.execute(sa.select(progress)).one()
        recent = posts.c.key > state.scored_cursor - _POSTS_FOR_THE_PACE, when > now - 7 * DAY
        counting = sa.select(sa.func.count(), sa.func.min(when)).where(*recent)
        count, first = connection.execute(counting).one()
    pace = count and count * DAY / max(now - first, HOUR)
    if pace and abs(pace - (state.posts_per_day or 0)) > _NOTABLE_CHANGE * pace:
        with database.write() as connection:
            connection.execute(progress.update().values(posts_per_day=pace))
            rules.announce_change(connection)
