"""A text as its sequence of words, for a network that reads them in order."""

import re
import unicodedata
import zlib
from dataclasses import asdict, dataclass
from itertools import islice

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from fopu._base.arrays import State
from fopu._base.errors import FopuError

_TOKEN = re.compile(r"\w+|[^\w\s]")
_MOST_CHARACTERS_PER_TOKEN = 32
_LIMITS = {"max_tokens": (1, 4096), "width": (2, 1 << 20)}


@dataclass(frozen=True)
class Tokens:
    """A row of token numbers for each text, padded with 0.

    A token's number is its hash, so there is no vocabulary to fit and new words need no room.

    Args:
        max_tokens: The rest of a longer text is ignored.
        width: How many numbers there are, the padding included.
    """

    max_tokens: int = 128
    width: int = 1 << 15

    def __post_init__(self) -> None:
        for name, (least, most) in _LIMITS.items():
            value = getattr(self, name)
            if not isinstance(value, int) or not least <= value <= most:
                raise FopuError(f"{name} must be from {least} to {most:,}, not {value!r}.")

    @property
    def name(self) -> str:
        return "tokens"

    def encode(self, texts: pa.Array) -> NDArray[np.int32]:
        rows = np.zeros((len(texts), self.max_tokens), np.int32)
        for row, text in zip(rows, texts.to_pylist(), strict=True):
            numbers = self._numbers(text or "")
            row[: len(numbers)] = numbers
        return rows

    def state(self) -> State:
        return {"kind": "tokens", **asdict(self)}

    @classmethod
    def restore(cls, state: State) -> "Tokens":
        return cls(state["max_tokens"], state["width"])

    def _numbers(self, text: str) -> list[int]:
        opening = text[: self.max_tokens * _MOST_CHARACTERS_PER_TOKEN]
        tokens = _TOKEN.finditer(unicodedata.normalize("NFKC", opening).casefold())
        return [
            1 + zlib.crc32(token[0].encode()) % (self.width - 1)
            for token in islice(tokens, self.max_tokens)
        ]
