"""The routes by which a connector carries out verdicts, and that show what came of them."""

from datetime import datetime

import sqlalchemy as sa
from fastapi import APIRouter
from pydantic import BaseModel, Field

from fopu._service.deeds import Deed
from fopu._service.events import Name
from fopu._service.storage import orders, schema
from fopu._service.web.connectors import Named
from fopu._service.web.paging import PAGE, Word
from fopu._service.web.refusal import STORAGE_DOWN
from fopu._service.web.replica import ThisReplica

router = APIRouter(prefix="/v1/orders", tags=["Connectors"], responses=STORAGE_DOWN)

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
def list_orders(replica: ThisReplica, actor: Word = None) -> Orders:
    """What verdicts were to do on the platform, and whether they did."""
    listing = schema.orders.select().filter_by(**({"actor": actor} if actor else {}))
    with replica.database.read() as connection:
        rows = connection.execute(listing.order_by(sa.desc("key")).limit(PAGE))
        return Orders(orders=[Order(**row._asdict()) for row in rows])


@router.post("/take")
def take_order(connector: Named, replica: ThisReplica) -> Handed:
    """The next order for this connector. It comes again until it is settled."""
    if connector.name == orders.WEBHOOK:
        return Handed(order=None)
    found = orders.take(replica.database, connector.name, LEASE_SECONDS)
    return Handed(order=Task(**found._asdict()) if found else None)


@router.post("/settle")
def settle_order(result: Result, replica: ThisReplica) -> Result:
    """Say how an order ended."""
    with replica.writing() as connection:
        orders.settle(connection, result.key, result.done, result.note)
    return result
