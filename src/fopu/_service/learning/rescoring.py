"""Keep the queues in step with the served version and the rules, in the learner's spare time."""

import time

import sqlalchemy as sa

from fopu._service.learning.auditing import POSTS
from fopu._service.learning.triage import Triage
from fopu._service.storage import Database, among, queues, versions
from fopu._service.storage.schema import outcomes, posts, precedents

_STEP_SECONDS = 0.25  # for which new posts are kept waiting, however slow the model
_FEWEST_AT_ONCE, _MOST_AT_ONCE = 20, 1_000
_SCORES = ("served_version", "served_score", "served_flagged", "reason_scores")
_RULING = ("outcome", "cause", "detail", "priority")


class Rescoring:
    """It makes passes over the recent posts and the open cases. A change calls for another."""

    def __init__(self, database: Database, triage: Triage) -> None:
        self._database, self._triage, self._at_once = database, triage, _FEWEST_AT_ONCE
        self._followed, self._last_precedent = (0, 0), 0
        self._left: list[int] = []

    def step(self) -> int:
        """Decide some posts again, and count them."""
        # A pass is finished even if the model changes under it, or a slow one would never be.
        left, began = self._left or self._next_pass(), time.perf_counter()
        keys, self._left = left[: self._at_once], left[self._at_once :]
        if keys:
            self._rescore(keys)
            affordable = len(keys) * _STEP_SECONDS / (time.perf_counter() - began)
            self._at_once = min(max(int(affordable), _FEWEST_AT_ONCE), _MOST_AT_ONCE)
        return len(keys)

    def _next_pass(self) -> list[int]:
        with self._database.read() as tx:
            state, precedent = tx.progress, tx.last(precedents.c.key)
            current = versions.served_number(tx), state.rules_serial
            if (current, precedent) == (self._followed, self._last_precedent):
                return []
            recent = sa.select(outcomes.c.post).where(outcomes.c.post > state.scored_cursor - POSTS)
            if current == self._followed:
                # Only verdicts are new. Posts that an older one decided may have to come back.
                recent = recent.filter_by(cause="verdict", verdict=None)
            worst = tx.scalars(queues.members(queues.Queue.UNREPORTED).limit(POSTS)).all()
            newest = tx.scalars(recent.order_by(outcomes.c.post.desc())).all()
        self._followed, self._last_precedent = current, precedent
        return list(dict.fromkeys([*worst, *newest]))

    def _rescore(self, keys: list[int]) -> None:
        judged = self._triage.judge(chosen := among(posts.c.key, keys))
        scores, rulings = (
            {key: {it: judged[it][at] for it in names} for at, key in enumerate(judged["post"])}
            for names in (_SCORES, _RULING)
        )
        with self._database.write() as tx:
            tx.update_each(outcomes.c.post, scores)
            # A judged post is its own precedent. It keeps its place, for a withdrawal.
            tx.update_each(outcomes.c.post, rulings, outcomes.c.verdict.is_(None))
            queues.update(tx, chosen)
