"""What a model asks of an encoder that reads whole strings."""

from typing import Any, Protocol

from fopu._base.arrays import Features, State
from fopu._base.errors import FopuError

CHARACTERS_PER_TOKEN = 32  # at most. Text beyond so many would only be tokenized to be cut off.


class Encoder(Protocol):
    @property
    def name(self) -> str: ...

    @property
    def width(self) -> int: ...

    def encode(self, texts: Any) -> Features:
        """A row for each text, whatever else is in the batch."""

    def state(self) -> State:
        """JSON values and arrays, with the encoder's `kind`."""


def check_limits(encoder: Encoder, **limits: tuple[int, int]) -> None:
    for name, (least, most) in limits.items():
        if not isinstance(value := getattr(encoder, name), int) or not least <= value <= most:
            raise FopuError(f"{name} must be from {least} to {most:,}, not {value!r}.")
