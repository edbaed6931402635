"""The routes by which a connector carries out verdicts, and that show what came of them."""

from datetime import datetime

from fastapi import APIRouter
from pydantic import BaseModel, Field

from fopu._service.deeds import Deed
from fopu._service.events import Name
from fopu._service.storage import orders, schema
from fopu._service.web.connectors import Named
from fopu._service.web.desk import PAGE, ThisDesk, Word, page_before

router = APIRouter(prefix="/v1/orders", tags=["Connectors"])

LEASE_SECONDS = 15.0  # after which an order that was not settled is handed out again


class Task(BaseModel):
    key: int
    post: str
    deed: Deed
    reason: str | None


class Handed(BaseModel):
    order: Task | None


class Result(BaseModel):
    key: int = Field(ge=0, lt=2**53)
    done: bool
    note: Name = Field(description="What happened, in a sentence for the moderator.")


class Order(BaseModel):
    key: int
    id: str = Field(validation_alias="post_id")
    deed: Deed
    actor: str
    created: datetime
    carrier: str
    state: orders.State = Field(description="Until it is taken, a withdrawal cancels it.")
    note: str | None


class Orders(BaseModel):
    orders: list[Order] = Field(description=f"The newest {PAGE}.")


@router.get("")
def list_orders(desk: ThisDesk, actor: Word = None) -> Orders:
    """What verdicts were to do on the platform, and whether they did."""
    listing = schema.orders.select().filter_by(**({"actor": actor} if actor else {}))
    with desk.read() as tx:
        rows, _ = page_before(tx, listing, schema.orders.c.key, None)
    return Orders(orders=[Order(**row._asdict()) for row in rows])


@router.post("/take")
def take_order(connector: Named, desk: ThisDesk) -> Handed:
    """The next order for this connector. It comes again until it is settled."""
    if connector.name == orders.WEBHOOK:
        return Handed(order=None)
    found = orders.take(desk.replica.database, connector.name, LEASE_SECONDS)
    return Handed(order=Task(**found._asdict()) if found else None)


@router.post("/settle")
def settle_order(result: Result, desk: ThisDesk) -> Result:
    """Say how an order ended."""
    with desk.write() as tx:
        orders.settle(tx, result.key, result.done, result.note)
    return result
