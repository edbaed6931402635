"""What a platform must provide."""

from collections.abc import Iterator, Sequence
from enum import StrEnum
from typing import NamedTuple, Protocol, TypeVar

from pydantic import BaseModel

from fopu._service.connectors.facts import Fact
from fopu._service.connectors.memory import Action, Memory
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


class Page(NamedTuple):
    facts: Sequence[Fact]
    through: float | None = None  # while catching up: the time up to which posts are now read
    erased_authors: Sequence[str] = ()


class Platform(Protocol[Place]):
    kind: str
    remote: Remote
    place_type: type[Place]

    def check(self, mode: Mode) -> list[str]:
        """Sign in, and give a sentence for each permission that is missing."""

    def read(self, place: Place, since: float, memory: Memory) -> Iterator[Page]:
        """One round: all that is new, and at first the history from the time `since`.

        `place` is moved past a page before that is yielded, and is saved with its facts.
        A round must show the connector's own flags and removals, so that none is repeated.
        """

    def act(self, action: Action) -> bool:
        """Flag or remove a post, without a retry. True if it was removed."""

    def powers(self) -> list[Power]:
        """What `carry_out` would do, for moderators to read before they decide."""

    def carry_out(self, post: str, deed: Deed, memory: Memory) -> str:
        """Do what a verdict calls for, and say what happened.

        After a crash it is asked again, so it looks first, and does only what is left to do.
        """
