"""The queue for teaching: the posts whose verdicts would teach the model most."""

import sqlalchemy as sa

from fopu._models.moderator import Moderator
from fopu._service.storage import Database, among, queues
from fopu._service.storage.schema import cases, outcomes, posts

PICKS = 10  # at a time, since each round's verdicts change which posts would teach most
_POSTS_PICKED_AMONG = 2_000


def pick_anew(database: Database, model: Moderator) -> None:
    """Replace the queue. Reported and hidden posts are left to their own, which the audit uses."""
    is_open = {"verdict": None, "picked": None, "reported": False, "hidden": False}
    latest = sa.select(outcomes.c.post).filter_by(**is_open).order_by(outcomes.c.post.desc())
    keys: list[int] = []
    with database.read() as tx:
        learned = outcomes.c.post <= tx.progress.post_cursor
        for part in (learned, ~learned):  # a verdict on a post that waits teaches only later
            keys += tx.scalars(latest.where(part).limit(_POSTS_PICKED_AMONG - len(keys)))
        texts = tx.texts(posts.c.key, among(posts.c.key, keys))
    picks = [list(texts)[at] for at in model.pick(list(texts.values()), PICKS)]
    with database.write() as tx:
        tx.set_progress(picks_wanted=False)
        changes = {key: {"picked": 0} for key in tx.find(cases.c.post, cases.c.queue == "teach")}
        changes |= {key: {"picked": rank} for rank, key in enumerate(picks, 1)}
        tx.update_each(outcomes.c.post, changes)
        queues.update(tx, among(outcomes.c.post, changes))
