"""A Python function as an encoder. A model file cannot hold it, only a way to recognise it."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np

from fopu._base.arrays import State, Vectors
from fopu._base.errors import FopuError

if TYPE_CHECKING:
    import pyarrow as pa

PROBES = (
    "Thank you, that was a real help.",
    "Shut up, you stupid idiot.",
    "I doubt that you have read it at all.",
)
_TOLERANCE = 0.05  # of the distance between unit vectors; other hardware rounds differently


class EncoderFunction:
    """It takes a list of texts, and returns a vector for each. Only their directions are used."""

    def __init__(self, function: Callable[[list[str]], Any]) -> None:
        self.function = function
        self.name: str = getattr(function, "__qualname__", type(function).__qualname__)
        self._probed = self._vectors(list(PROBES))
        self.width: int = self._probed.shape[1]

    def encode(self, texts: "pa.Array") -> Vectors:
        if not len(texts):
            return self._probed[:0]
        vectors = self._vectors(texts.to_pylist())
        if vectors.shape[1] != self.width:
            raise FopuError(f"The encoder {self.name} must give every vector the same length.")
        return vectors

    def state(self) -> State:
        return {"kind": "function", "name": self.name, "probed": self._probed}

    @classmethod
    def restore(cls, state: State, function: Callable[..., Any] | None) -> "EncoderFunction":
        if function is None:
            raise FopuError(
                f"Its encoder is the Python function {state['name']}, which no file can hold. "
                "Open it in Python, with fopu.load(path, encoder=the_function)."
            )
        given, probed = cls(function), state["probed"]
        if probed.shape != given._probed.shape or (
            np.linalg.norm(probed - given._probed, axis=1).max() > _TOLERANCE
        ):
            raise FopuError(f"It learned from {state['name']}; {given.name} gives other vectors.")
        return given

    def _vectors(self, texts: list[str]) -> Vectors:
        answer = self.function(texts)
        try:
            found = np.asarray(answer, np.float32)
        except (TypeError, ValueError):
            found = np.zeros(0, np.float32)
        if not (found.ndim == 2 and len(found) == len(texts) and found.size):
            raise FopuError(f"The encoder {self.name} must return a dense vector for each text.")
        if not np.isfinite(found).all():
            raise FopuError(f"The encoder {self.name} returned numbers that are not finite.")
        return np.asarray(found / np.maximum(np.linalg.norm(found, axis=1, keepdims=True), 1e-30))
