"""What a platform must provide."""

from collections.abc import Iterator
from enum import StrEnum
from typing import Protocol, TypeVar

from pydantic import BaseModel

from fopu._service.connectors.ledger import Ledger
from fopu._service.connectors.memory import Action
from fopu._service.connectors.remote import Remote
from fopu._service.deeds import Deed, Power

Place = TypeVar("Place", bound=BaseModel)


class Mode(StrEnum):
    """Each does all that those before it do."""

    WATCH = "watch"
    VERDICTS = "verdicts"
    FLAG = "flag"
    REMOVE = "remove"

    @property
    def flags(self) -> bool:
        return self in (Mode.FLAG, Mode.REMOVE)


class Actor(Protocol):
    def act(self, action: Action) -> bool:
        """Flag or remove a post, without a retry. True if it was removed."""

    def powers(self) -> list[Power]:
        """What `carry_out` would do, for moderators to read before they decide."""

    def carry_out(self, post: str, deed: Deed, ledger: Ledger) -> str:
        """Do what a verdict calls for, and say what happened.

        After a crash it is asked again, so it looks first, and does only what is left to do.
        """


class Platform(Protocol[Place]):
    kind: str
    place_type: type[Place]
    remote: Remote
    actor: Actor

    def check(self, mode: Mode) -> list[str]:
        """Sign in, and give a sentence for each permission that is missing."""

    def read(self, place: Place, since: float, ledger: Ledger) -> Iterator[float | None]:
        """Note one round: all that is new, and at first the history from the time `since`.

        It yields after each page, with `place` moved past it; both are then saved. While catching
        up it yields the time up to which posts are now read.
        A round must show the connector's own flags and removals, so that none is repeated.
        """
