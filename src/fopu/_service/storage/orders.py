"""What a verdict from the desk is to do on the platform, and what came of it.

An order waits a moment, in which a slip can be taken back. Then its carrier, a connector or the
webhook, takes it, and is handed it again until it says how the order ended.
"""

import time
from collections.abc import Collection
from typing import Literal

import sqlalchemy as sa

from fopu._service.deeds import Deed, Power
from fopu._service.settings import DAY, MINUTE
from fopu._service.storage.bulk import among
from fopu._service.storage.database import Database, Row
from fopu._service.storage.schema import connectors, orders, posts

State = Literal["waiting", "taken", "done", "failed", "cancelled"]

GRACE_SECONDS = 5.0
_OVERDUE_SECONDS = 10 * MINUTE
WEBHOOK = "(webhook)"


_OF_THE_WEBHOOK = Power(
    prefix="",
    uphold="Your platform is told by webhook, and may remove the post.",
    dismiss="Your platform is told by webhook.",
    withdraw="Your platform is told of a withdrawal too, and may undo what it did.",
)


class Carriers:
    """Who can act on which posts."""

    def __init__(self, connection: sa.Connection, has_webhook: bool) -> None:
        self._powers = [
            (row.name, Power(**power))
            for row in connection.execute(connectors.select().order_by(connectors.c.heard.desc()))
            for power in row.heartbeat.get("powers", ())
        ]
        if has_webhook:
            self._powers.append((WEBHOOK, _OF_THE_WEBHOOK))

    def of(self, post: str) -> tuple[str, Power] | None:
        return next((each for each in self._powers if post.startswith(each[1].prefix)), None)


def give(
    connection: sa.Connection,
    carriers: Carriers,
    ids: Collection[str],
    deed: Deed,
    actor: str,
    reason: str | None = None,
) -> None:
    """The verdict or the withdrawal has cancelled any order that still waited."""
    now = time.time()
    for post in ids:
        if not (found := carriers.of(post)) or not getattr(found[1], deed):
            continue
        carrier = found[0]
        last = _last_deed(connection, post)
        # A connector cannot reopen the reports that a dismissal closed.
        undoable = ("uphold", "dismiss") if carrier == WEBHOOK else ("uphold",)
        if deed == "withdraw" and last not in undoable:
            continue
        row = {"post_id": post, "deed": deed, "reason": reason, "actor": actor, "created": now}
        row |= {"carrier": carrier, "state": "waiting", "due": now + GRACE_SECONDS, "attempts": 0}
        connection.execute(orders.insert(), row)


def cancel(connection: sa.Connection, ids: Collection[str], actor: str | None = None) -> None:
    """The orders on these posts that still wait: anyone's, or only this actor's."""
    whose = {"actor": actor} if actor else {}
    waiting = (
        orders.update().filter_by(state="waiting", **whose).where(among(orders.c.post_id, ids))
    )
    connection.execute(waiting.values(state="cancelled", due=None))


def take(database: Database, carrier: str, lease: float) -> "Row | None":
    """The next order, which can then not be cancelled. Unless settled, it returns after `lease`."""
    with database.read() as connection:  # most often there is none, and no writer need wait
        if _next_due(connection, carrier) is None:
            return None
    with database.write() as connection:
        if row := _next_due(connection, carrier):
            change = {"state": "taken", "due": time.time() + lease, "attempts": row.attempts + 1}
            connection.execute(orders.update().filter_by(key=row.key).values(change))
        return row


def settle(connection: sa.Connection, key: int, done: bool, note: str) -> None:
    taken = orders.update().filter_by(key=key, state="taken")
    connection.execute(taken.values(state="done" if done else "failed", due=None, note=note))


def put_off(connection: sa.Connection, key: int, seconds: float, note: str) -> None:
    taken = orders.update().filter_by(key=key, state="taken")
    connection.execute(taken.values(due=time.time() + seconds, note=note))


def gone_wrong(connection: sa.Connection) -> int:
    """How many orders are long overdue, or failed in the last day and were not given again."""
    now, later = time.time(), orders.alias()
    retried = sa.exists().where(later.c.post_id == orders.c.post_id, later.c.key > orders.c.key)
    newest = connection.scalar(sa.select(sa.func.max(orders.c.key))) or 0
    failed = (orders.c.state == "failed") & (orders.c.created > now - DAY) & ~retried
    overdue = orders.c.due.is_not(None) & (orders.c.created < now - _OVERDUE_SECONDS)
    counting = sa.select(sa.func.count()).where(orders.c.key > newest - 10_000, failed | overdue)
    return connection.execute(counting).scalar_one()


def _last_deed(connection: sa.Connection, post: str) -> str | None:
    begun = sa.select(orders.c.deed).where(orders.c.state.in_(["taken", "done"]))
    deed: str | None = connection.scalar(
        begun.filter_by(post_id=post).order_by(orders.c.key.desc()).limit(1)
    )
    return deed


def _next_due(connection: sa.Connection, carrier: str) -> "Row | None":
    """With the platform's id as `post`. No order overtakes another on its post."""
    earlier = orders.alias()
    blocked = sa.exists().where(
        earlier.c.post_id == orders.c.post_id,
        earlier.c.key < orders.c.key,
        earlier.c.state == "taken",
    )
    listing = (
        sa.select(orders, sa.func.coalesce(posts.c.original, orders.c.post_id).label("post"))
        .outerjoin(posts, posts.c.id == orders.c.post_id)
        .where(orders.c.due <= time.time(), orders.c.carrier == carrier, ~blocked)
    )
    return connection.execute(listing.order_by(orders.c.due, orders.c.key).limit(1)).first()
