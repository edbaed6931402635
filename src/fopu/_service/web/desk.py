"""What the console's routes have in common: the service as one person uses it, and paging."""

from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, suppress
from typing import Annotated, Any

import sqlalchemy as sa
from fastapi import Depends, Path, Query, Request

from fopu._service.deeds import Deed
from fopu._service.events import ONE_LINE, Verdict
from fopu._service.storage import Row, Select, StorageError, Transaction, log, orders
from fopu._service.storage.log import Receipt
from fopu._service.storage.standing import standings
from fopu._service.web.replica import Replica

PAGE = 50

Number = Annotated[int, Path(ge=1, lt=2**31, examples=[1])]
Word = Annotated[str | None, Query(max_length=256, pattern=ONE_LINE)]
Before = Annotated[int | None, Query(ge=0, lt=2**53, description="The last answer's `next`.")]
Offset = Annotated[int, Query(ge=0, lt=2**31)]


class Desk:
    def __init__(self, replica: Replica, actor: str) -> None:
        self.replica, self.actor = replica, actor
        self.read, self.model = replica.database.read, replica.scorer.model

    def write(self) -> AbstractContextManager[Transaction]:
        return self.replica.write(self.actor)

    @contextmanager
    def change(self) -> Iterator[Transaction]:
        """Write what bears on scores or keys. This replica follows before it answers."""
        with self.write() as tx:
            yield tx
        self.follow()

    def follow(self) -> None:
        with suppress(StorageError):  # the change is stored, and the next poll brings it
            self.replica.refresh()
        self.model = self.replica.scorer.model

    def carriers(self, tx: Transaction) -> orders.Carriers:
        return orders.Carriers(tx, has_webhook=bool(self.replica.settings.webhook))

    def judge(
        self, tx: Transaction, ids: list[str], act: bool, seat: str | None = None, **said: Any
    ) -> list[Receipt]:
        """Give one verdict on these posts. With `act`, have it carried out on the platform."""
        verdicts = [Verdict(type="verdict", id=post, **said) for post in ids]
        receipts = log.append(tx, verdicts, seat=seat)
        self.replica.metrics.count(verdicts, receipts)
        if act:
            new = [it for it, got in zip(ids, receipts, strict=True) if got == Receipt.ACCEPTED]
            deed: Deed = "uphold" if said["upheld"] else "dismiss"
            self.carriers(tx).order(new, deed, said.get("reason"))
        return receipts

    def withdraw(
        self, tx: Transaction, ids: list[str], act: bool, within: float, seat: str | None = None
    ) -> list[str]:
        """As `log.withdraw`. With `act`, undo on the platform what no other verdict upholds."""
        now = standings(tx, changed := log.withdraw(tx, ids, within, seat))
        if act:
            self.carriers(tx).order([it for it in changed if now[it].verdict is None], "withdraw")
        return changed


async def _this_desk(request: Request) -> Desk:
    return Desk(request.scope["replica"], request.scope["caller"].name)


ThisDesk = Annotated[Desk, Depends(_this_desk)]


def page_before(
    tx: Transaction, listing: Select, key: sa.Column[int], before: int | None
) -> tuple[Sequence[Row], int | None]:
    """The newest rows below a key, and the key that the next page starts below."""
    listing = listing if before is None else listing.where(key < before)
    rows = tx.rows(listing.order_by(key.desc()).limit(PAGE + 1))
    return rows[:PAGE], rows[-2].key if len(rows) > PAGE else None
