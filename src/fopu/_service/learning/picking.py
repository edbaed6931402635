"""The queue for teaching: the posts whose verdicts would teach the model most."""

import sqlalchemy as sa

from fopu._models.moderator import Moderator
from fopu._service.learning.items import read_items
from fopu._service.storage import queues
from fopu._service.storage.bulk import among
from fopu._service.storage.database import Database
from fopu._service.storage.schema import cases, outcomes, posts, progress

PICKS = 10  # at a time, since each round's verdicts change which posts would teach most
_POSTS_PICKED_AMONG = 2_000


def pick_anew(database: Database, model: Moderator) -> None:
    """Replace the queue. Reported and hidden posts are left to their own, which the audit uses."""
    is_open = {"verdict": None, "picked": None, "reported": False, "hidden": False}
    latest = sa.select(outcomes.c.post).filter_by(**is_open).order_by(outcomes.c.post.desc())
    with database.read() as connection:
        cursor = connection.scalar(sa.select(progress.c.post_cursor))
        keys: list[int] = []
        # Those that were learned come first: a verdict on one that waits teaches only later.
        for part in (outcomes.c.post <= cursor, outcomes.c.post > cursor):
            keys += connection.scalars(latest.where(part).limit(_POSTS_PICKED_AMONG - len(keys)))
        items = read_items(connection, among(posts.c.key, keys), bare=True)
    picks = [items[at].key for at in model.pick([each.text for each in items], PICKS)]
    with database.write() as connection:
        connection.execute(progress.update().values(picks_wanted=False))
        waiting = sa.select(cases.c.post).filter_by(queue=queues.Queue.TEACH.value)
        ranks = dict.fromkeys(connection.scalars(waiting), 0)
        ranks |= {key: rank for rank, key in enumerate(picks, 1)}
        for key, rank in ranks.items():
            connection.execute(outcomes.update().filter_by(post=key).values(picked=rank))
        ids = sa.select(posts.c.id).where(among(posts.c.key, ranks))
        queues.update(connection, connection.scalars(ids).all())
