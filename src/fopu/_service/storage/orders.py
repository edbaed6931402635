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
from fopu._service.storage import Database, Row, Transaction, among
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

    def __init__(self, tx: Transaction, has_webhook: bool) -> None:
        self._tx, heard = tx, tx.rows(connectors.select().order_by(connectors.c.heard.desc()))
        self._all = [
            (row.name, Power(**each)) for row in heard for each in row.heartbeat.get("powers", ())
        ]
        self._all += [(WEBHOOK, _OF_THE_WEBHOOK)] if has_webhook else []

    def of(self, post: str) -> tuple[str | None, Power | None]:
        return next((each for each in self._all if post.startswith(each[1].prefix)), (None, None))

    def order(self, ids: Collection[str], deed: Deed, reason: str | None = None) -> None:
        """The verdict or the withdrawal has cancelled any order that still waited."""
        now = time.time()
        order = {"deed": deed, "reason": reason, "actor": self._tx.actor, "created": now}
        order |= {"state": "waiting", "due": now + GRACE_SECONDS, "attempts": 0}
        for post in ids:
            carrier, power = self.of(post)
            # A connector cannot reopen the reports that a dismissal closed.
            undoable = ("uphold", "dismiss") if carrier == WEBHOOK else ("uphold",)
            if getattr(power, deed, None) and (deed != "withdraw" or self._last(post) in undoable):
                self._tx.insert(orders, order | {"post_id": post, "carrier": carrier})

    def _last(self, post: str) -> object:
        begun = sa.select(orders.c.deed).where(orders.c.state.in_(["taken", "done"]))
        return self._tx.scalar(begun.filter_by(post_id=post).order_by(orders.c.key.desc()))


def cancel(tx: Transaction, ids: Collection[str], *, only_own: bool = False) -> None:
    """The orders on these posts that still wait: anyone's, or only the actor's."""
    waiting = among(orders.c.post_id, ids), orders.c.state == "waiting"
    whose = orders.c.actor == tx.actor if only_own else sa.true()
    tx.update(orders, *waiting, whose, state="cancelled", due=None)


def take(database: Database, carrier: str, lease: float) -> "Row | None":
    """The next order, which can then not be cancelled. Unless settled, it returns after `lease`."""
    with database.read() as tx:  # most often there is none, and no writer need wait
        if _next_due(tx, carrier) is None:
            return None
    with database.write() as tx:
        if row := _next_due(tx, carrier):
            change = {"state": "taken", "due": time.time() + lease, "attempts": row.attempts + 1}
            tx.update(orders, orders.c.key == row.key, **change)
        return row


def settle(tx: Transaction, key: int, done: bool, note: str) -> None:
    taken = orders.c.key == key, orders.c.state == "taken"
    tx.update(orders, *taken, state="done" if done else "failed", due=None, note=note)


def put_off(tx: Transaction, key: int, seconds: float, note: str) -> None:
    taken = orders.c.key == key, orders.c.state == "taken"
    tx.update(orders, *taken, due=time.time() + seconds, note=note)


def gone_wrong(tx: Transaction) -> int:
    """How many orders are long overdue, or failed in the last day and were not given again."""
    now, later = time.time(), orders.alias()
    retried = sa.exists().where(later.c.post_id == orders.c.post_id, later.c.key > orders.c.key)
    failed = (orders.c.state == "failed") & (orders.c.created > now - DAY) & ~retried
    overdue = orders.c.due.is_not(None) & (orders.c.created < now - _OVERDUE_SECONDS)
    recent = orders.c.key > tx.last(orders.c.key) - 10_000
    return len(tx.find(orders.c.key, recent, failed | overdue))


def _next_due(tx: Transaction, carrier: str) -> "Row | None":
    """With the platform's id as `post`. No order overtakes another on its post."""
    other = orders.alias()
    earlier = other.c.post_id == orders.c.post_id, other.c.key < orders.c.key
    blocked = sa.exists().where(*earlier, other.c.state == "taken")
    listing = (
        sa.select(orders, sa.func.coalesce(posts.c.original, orders.c.post_id).label("post"))
        .outerjoin(posts, posts.c.id == orders.c.post_id)
        .where(orders.c.due <= time.time(), orders.c.carrier == carrier, ~blocked)
    )
    return tx.execute(listing.order_by(orders.c.due, orders.c.key).limit(1)).first()
