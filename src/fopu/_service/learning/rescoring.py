"""Keep the queues in step with the served version and the rules, in the learner's spare time."""

import time
from collections import deque
from typing import Any

import sqlalchemy as sa

from fopu._service.learning.items import read_items
from fopu._service.learning.shelf import Shelf
from fopu._service.learning.triage import Triage
from fopu._service.storage import queues, versions
from fopu._service.storage.bulk import among
from fopu._service.storage.database import Database
from fopu._service.storage.schema import cases, outcomes, posts, precedents, progress
from fopu._service.storage.window import POSTS

_STEP_SECONDS = 0.25  # for which new posts are kept waiting, however slow the model
_MOST_AT_ONCE = 1_000
_SCORES = ("served_version", "served_score", "served_flagged", "reason_scores")
_RULING = ("outcome", "cause", "detail", "priority")


class Rescoring:
    """It makes passes over the recent posts and the open cases. A change calls for another."""

    def __init__(self, database: Database, shelf: Shelf, triage: Triage) -> None:
        self._database, self._shelf, self._triage = database, shelf, triage
        self._followed: tuple[int, int] | None = None
        self._last_precedent: int | None = None
        self._left: deque[int] = deque()
        self._at_once = 20

    def step(self) -> int:
        """Decide some posts again, and count them."""
        # A pass is finished even if the model changes under it, or a slow one would never be.
        if not self._left:
            self._left.extend(self._next_pass())
        keys = [self._left.popleft() for _ in range(min(self._at_once, len(self._left)))]
        if keys:
            began = time.perf_counter()
            self._rescore(keys)
            affordable = len(keys) * _STEP_SECONDS / (time.perf_counter() - began)
            self._at_once = min(max(int(affordable), 20), _MOST_AT_ONCE)
        return len(keys)

    def _next_pass(self) -> list[int]:
        with self._database.read() as connection:
            state = connection.execute(sa.select(progress)).one()
            current = versions.served_number(connection), state.rules_serial
            precedent = connection.scalar(sa.select(sa.func.max(precedents.c.key)))
            if (current, precedent) == (self._followed, self._last_precedent):
                return []
            recent = sa.select(outcomes.c.post).where(outcomes.c.post > state.scored_cursor - POSTS)
            if current == self._followed:
                # Only verdicts are new. Posts that an older one decided may have to come back.
                recent = recent.filter_by(cause="verdict", verdict=None)
            unreported = sa.select(cases.c.post).filter_by(queue=queues.Queue.UNREPORTED.value)
            worst = connection.scalars(unreported.order_by(cases.c.rank).limit(POSTS)).all()
            newest = connection.scalars(recent.order_by(outcomes.c.post.desc())).all()
        self._followed, self._last_precedent = current, precedent
        return list(dict.fromkeys([*worst, *newest]))

    def _rescore(self, keys: list[int]) -> None:
        version, model = self._shelf.served()
        with self._database.read() as connection:
            items = read_items(connection, among(posts.c.key, keys), bare=True)
            stored = connection.execute(outcomes.select().where(among(outcomes.c.post, keys)))
            before = {row.post: row._asdict() for row in stored}
        scored, ruled, moved = [], [], []
        judged = self._triage.judge(version, model, items) if items else {}
        for item, *values in zip(items, *judged.values(), strict=True):
            new = dict(zip(judged, values, strict=True))
            if (old := before.get(item.key)) is None:
                continue
            if any(new[name] != old[name] for name in _SCORES):
                scored.append(_change(new, _SCORES))
            # A judged post is its own precedent. It keeps its place, for a withdrawal.
            if old["verdict"] is None and any(new[name] != old[name] for name in _RULING):
                ruled.append(_change(new, _RULING))
                moved.append(item.id)
        if not (scored or ruled):
            return
        amend = outcomes.update().where(outcomes.c.post == sa.bindparam("key"))
        with self._database.write() as connection:
            for statement, changes in ((amend, scored), (amend.filter_by(verdict=None), ruled)):
                if changes:
                    connection.execute(statement, changes)
            queues.update(connection, moved)


def _change(row: dict[str, Any], names: tuple[str, ...]) -> dict[str, Any]:
    return {"key": row["post"]} | {name: row[name] for name in names}
