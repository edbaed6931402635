"""What a platform must provide."""

from collections.abc import Iterator, Sequence
from enum import StrEnum
from typing import NamedTuple, Protocol, TypeVar

from pydantic import BaseModel

from fopu._service.connectors.facts import Fact
from fopu._service.connectors.memory import Action, Memory
from fopu._service.connectors.remote import Remote

Place = TypeVar("Place", bound=BaseModel)


class Mode(StrEnum):
    WATCH = "watch"
    FLAG = "flag"
    REMOVE = "remove"


class Page(NamedTuple):
    facts: Sequence[Fact]
    through: float | None = None  # while catching up: the time up to which posts are now read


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
