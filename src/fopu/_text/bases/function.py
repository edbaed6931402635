"""A Python function as a base. A model file cannot hold it, so it holds a way to recognise it."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from fopu._base.arrays import Floats, State
from fopu._base.errors import FopuError
from fopu._text.bases.kind import log_odds_of
from fopu._text.encoders.function import PROBES

_TOLERANCE = 0.02


class Function:
    """It takes a list of texts, and returns their probabilities or a mapping of such by label."""

    def __init__(self, function: Callable[[list[str]], Any]) -> None:
        self.function = function
        self.name: str = getattr(function, "__qualname__", type(function).__qualname__)
        answer = function(list(PROBES))
        self._keys = tuple(answer) if isinstance(answer, Mapping) else ()
        self.labels = tuple(map(str, self._keys)) if len(self._keys) > 1 else ()
        self._probed = self._probabilities(answer, len(PROBES))

    def log_odds(self, blinded: list[str], written: list[str]) -> Floats:
        return log_odds_of(self._probabilities(self.function(blinded), len(blinded)))

    def is_like(self, state: State) -> bool:
        return list(self.labels) == state["labels"] and np.allclose(
            self._probed, state["probed"], atol=_TOLERANCE
        )

    def state(self) -> State:
        labels = list(self.labels)
        return {"kind": "function", "name": self.name, "labels": labels, "probed": self._probed}

    def _probabilities(self, answer: Any, texts: int) -> Floats:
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
