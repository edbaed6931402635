"""Decide each post as it comes, long before it is learned, and put it in its queues."""

import time
from typing import Any

import numpy as np
import sqlalchemy as sa

from fopu._base.arrays import Floats
from fopu._models.policy import Decisions
from fopu._models.views import decisions, parts_of
from fopu._service.learning.shelf import Shelf
from fopu._service.settings import DAY, HOUR
from fopu._service.storage import Condition, Database, queues, rules
from fopu._service.storage.quotes import StoredPosts
from fopu._service.storage.schema import outcomes, posts

_AT_ONCE, _AT_ONCE_FOR_A_NETWORK = 1_000, 100  # the learner's other duties must not wait for long
_POSTS_FOR_THE_PACE = 50_000
_NOTABLE_CHANGE = 0.05

_Columns = dict[str, list[Any]]


class Triage:
    def __init__(self, database: Database, shelf: Shelf) -> None:
        self._database, self._shelf, self._stored = database, shelf, StoredPosts(database)

    def step(self) -> int:
        """Take the next posts, and count them."""
        with self._database.read() as tx:
            cursor = tx.progress.scored_cursor
            new = sa.select(posts.c.key).where(posts.c.key > cursor).order_by(posts.c.key)
            if not (keys := tx.scalars(new.limit(_AT_ONCE)).all()):
                return 0
        if parts_of(self._shelf.served()[1])[0].asks_a_network:
            keys = keys[:_AT_ONCE_FOR_A_NETWORK]
        found = _on_arrival(self.judge(chosen := posts.c.key.between(keys[0], keys[-1])))
        with self._database.write() as tx:
            if tx.progress.scored_cursor == cursor:  # or another learner has dealt with them
                tx.set_progress(scored_cursor=keys[-1])
                tx.insert_columns(outcomes, found)
                queues.update(tx, chosen)
        return len(keys)

    def judge(self, chosen: Condition) -> _Columns:
        """The columns of `outcomes` that follow the served version."""
        listing = sa.select(*posts.c["key", "text", "group_name"]).where(posts.c.text.is_not(None))
        with self._database.read() as tx:
            rows = tx.rows(listing.where(chosen))
        (version, model), keys = self._shelf.served(), [row[0] for row in rows]
        texts = [text.decode() for _, text, _ in rows]
        decided = decisions(model, texts, lambda at, quote: self._stored.unwritten(quote, keys[at]))
        found, groups = decided.assessment, [[group] if group else [] for _, _, group in rows]
        for at, column in np.argwhere(found.groups).tolist()[::-1]:
            groups[at].insert(0, found.group_names[column])
        reasons: list[dict[str, Any]] = [{} for _ in rows]
        for name, own in found.reasons.items():
            for scores, *scored in zip(reasons, *(each.tolist() for each in own), strict=True):
                scores[name] = scored
        return {
            "post": keys,
            "served_version": [version] * len(keys),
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
    state, now = database.progress(), time.time()
    when = sa.func.coalesce(posts.c.published, posts.c.received)
    recent = posts.c.key > state.scored_cursor - _POSTS_FOR_THE_PACE, when > now - 7 * DAY
    with database.read() as tx:
        ((count, first),) = tx.rows(sa.select(sa.func.count(), sa.func.min(when)).where(*recent))
    pace = count and count * DAY / max(now - first, HOUR)
    if pace and abs(pace - (state.posts_per_day or 0)) > _NOTABLE_CHANGE * pace:
        with database.write() as tx:
            tx.set_progress(posts_per_day=pace)
            rules.announce_change(tx)
