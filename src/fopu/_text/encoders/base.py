"""What a model asks of an encoder that reads whole strings."""

from typing import TYPE_CHECKING, Protocol

from fopu._base.arrays import Features, State

if TYPE_CHECKING:
    import pyarrow as pa


class Encoder(Protocol):
    @property
    def name(self) -> str: ...

    @property
    def width(self) -> int: ...

    def encode(self, texts: "pa.Array") -> Features:
        """A row for each text, whatever else is in the batch."""

    def state(self) -> State:
        """JSON values and arrays, with the encoder's `kind`."""
