"""Users' Python functions, as an encoder or a base. A model file can only recognise them."""

from collections.abc import Callable, Mapping
from typing import Any, ClassVar, Self

import numpy as np

from fopu._base.arrays import Floats, State, Vectors
from fopu._base.errors import FopuError
from fopu._text.odds import log_odds_of

_PROBES = (
    "Thank you, that was a real help.",
    "Shut up, you stupid idiot.",
    "I doubt that you have read it at all.",
)
_TOLERANCE = 0.05  # of the distance between two answers; other hardware rounds differently


class _Function:
    """It takes a list of texts. Its answers to a few probes tell it from any other."""

    role: ClassVar[str]
    gives: ClassVar[str]

    def __init__(self, function: Callable[[list[str]], Any]) -> None:
        self.function = function
        self.name: str = getattr(function, "__qualname__", type(function).__qualname__)
        answer = function(list(_PROBES))
        self._keys = tuple(answer) if isinstance(answer, Mapping) else ()
        self.labels = tuple(map(str, self._keys)) if len(self._keys) > 1 else ()
        self._probed = self._checked(answer, len(_PROBES))

    def _checked(self, answer: Any, texts: int) -> Any:
        """The answer as an array, with a row for each text."""
        raise NotImplementedError

    def state(self) -> State:
        labels = list(self.labels)
        return {"kind": "function", "name": self.name, "labels": labels, "probed": self._probed}

    @classmethod
    def restore(cls, state: State, function: Callable[..., Any] | None) -> Self:
        name, probed = state["name"], state["probed"]
        if function is None:
            raise FopuError(
                f"Its {cls.role} is the Python function {name}, which no file can hold. Open it in "
                f"Python, with fopu.load(path, {cls.role}=the_function)."
            )
        given = cls(function)
        alike = (state.get("labels", []), probed.shape) == (list(given.labels), given._probed.shape)
        if not alike or np.linalg.norm(probed - given._probed, axis=1).max() > _TOLERANCE:
            raise FopuError(f"It learned from {name}, and {given.name} gives other {cls.gives}.")
        return given


class EncoderFunction(_Function):
    """It returns a vector for each text. Only their directions are used."""

    role, gives = "encoder", "vectors"

    @property
    def width(self) -> int:
        return int(self._probed.shape[1])

    def encode(self, texts: list[str]) -> Vectors:
        found = self._checked(self.function(texts), len(texts)) if texts else self._probed[:0]
        if found.shape[1] != self.width:
            raise FopuError(f"The encoder {self.name} must give every vector the same length.")
        return found

    def _checked(self, answer: Any, texts: int) -> Vectors:
        try:
            found = np.asarray(answer, np.float32)
        except (TypeError, ValueError):
            found = np.zeros(0, np.float32)
        if not (found.ndim == 2 and len(found) == texts and found.size):
            raise FopuError(f"The encoder {self.name} must return a dense vector for each text.")
        if not np.isfinite(found).all():
            raise FopuError(f"The encoder {self.name} returned numbers that are not finite.")
        return np.asarray(found / np.maximum(np.linalg.norm(found, axis=1, keepdims=True), 1e-30))


class BaseFunction(_Function):
    """It returns the texts' probabilities, or a mapping of such by label."""

    role, gives = "base", "scores"

    def log_odds(self, blinded: list[str], written: list[str]) -> Floats:
        return log_odds_of(self._checked(self.function(blinded), len(blinded)))

    def _checked(self, answer: Any, texts: int) -> Floats:
        try:
            found = np.array([answer[key] for key in self._keys] or [answer], np.float64).T
        except (LookupError, TypeError, ValueError):
            found = np.zeros(0)
        if found.shape != (texts, len(self._keys) or 1) or not ((found >= 0) & (found <= 1)).all():
            raise FopuError(
                f"The base {self.name} must return a probability from 0 to 1 for each text, or a "
                "mapping of such lists by label. For another scale, use fopu.BaseScores."
            )
        return found
