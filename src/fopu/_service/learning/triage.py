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
from fopu._service.storage import queues, rules
from fopu._service.storage.database import Database
from fopu._service.storage.quotes import StoredPosts
from fopu._service.storage.schema import outcomes, posts, progress
from fopu._service.storage.standing import with_events

_AT_ONCE, _AT_ONCE_FOR_A_NETWORK = 1_000, 100
_POSTS_FOR_THE_PACE = 50_000
_NOTABLE_CHANGE = 0.05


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
        rows = list(map(_on_arrival, self.judge(version, model, items))) if items else []
        with self._database.write() as connection:
            advance = (
                progress.update().filter_by(scored_cursor=cursor).values(scored_cursor=keys[-1])
            )
            # If the cursor has moved, another learner has dealt with these posts.
            if connection.execute(advance).rowcount and rows:
                connection.execute(outcomes.insert(), rows)
                ids = [item.id for item in items]
                flagged = compress(ids, (row["outcome"] != "allow" for row in rows))
                queues.update(connection, {*flagged, *with_events(connection, ids)})
        return len(keys)

    def judge(self, version: int, model: Moderator, items: list[Item]) -> list[dict[str, Any]]:
        """For each post, the columns of `outcomes` that follow the served version."""
        decided = decisions(
            model,
            [item.text for item in items],
            lambda row, quote: self._stored.unwritten(quote, items[row].key),
        )
        found, priorities = decided.assessment, _priorities(decided)
        rows: list[dict[str, Any]] = [
            {
                "post": item.key,
                "served_version": version,
                "served_score": float(found.score[row]),
                "served_flagged": bool(found.flagged[row]),
                "groups": list(filter(None, [*compress(found.group_names, named), item.group])),
                "reason_scores": {
                    name: [float(own.score[row]), bool(own.flagged[row])]
                    for name, own in found.reasons.items()
                },
                "outcome": decided.outcome[row],
                "cause": decided.cause[row],
                "detail": decided.detail[row],
                "priority": float(priorities[row]),
            }
            for row, (item, named) in enumerate(zip(items, found.groups.tolist(), strict=True))
        ]
        return rows


def _on_arrival(row: dict[str, Any]) -> dict[str, Any]:
    first = {name: row[f"served_{name}"] for name in ("version", "score", "flagged")}
    is_overruled = first["flagged"] == (row["outcome"] == "allow")
    return row | first | {"reported": False, "overruled": row["cause"] if is_overruled else None}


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
