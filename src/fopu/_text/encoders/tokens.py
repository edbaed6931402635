"""A text as its sequence of words, for a network that reads them in order."""

import re
import unicodedata
import zlib
from dataclasses import asdict, dataclass
from itertools import islice
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fopu._base.arrays import State
from fopu._text import Texts
from fopu._text.encoders.base import CHARACTERS_PER_TOKEN, check_limits

_TOKEN = re.compile(r"\w+|[^\w\s]")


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
    name = "tokens"

    def __post_init__(self) -> None:
        check_limits(self, max_tokens=(1, 4096), width=(2, 1 << 20))

    def encode(self, texts: Any) -> NDArray[np.int32]:
        rows = np.zeros((len(texts), self.max_tokens), np.int32)
        for row, text in zip(rows, Texts.of(texts).strings(), strict=True):
            opening = unicodedata.normalize("NFKC", text[: self.max_tokens * CHARACTERS_PER_TOKEN])
            for at, token in enumerate(islice(_TOKEN.finditer(opening.casefold()), len(row))):
                row[at] = 1 + zlib.crc32(token[0].encode()) % (self.width - 1)
        return rows

    def state(self) -> State:
        return {"kind": self.name, **asdict(self)}
