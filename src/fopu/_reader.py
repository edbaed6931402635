"""From texts to everything that learning and scoring need of them."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from fopu._arrays import Features, SparseRows, State
from fopu._encoders import Hashed, Part, restore_part
from fopu._groups import Lexicon, Membership
from fopu._jit import kernel
from fopu._text import Texts, tokenize
from fopu._text.tokens import HASH_START, extend_hash


@dataclass(frozen=True, slots=True)
class Encoded:
    features: Features
    mentions: Membership
    keys: NDArray[np.uint64]

    def __len__(self) -> int:
        return len(self.keys)

    def __getitem__(self, rows: slice | NDArray[np.intp]) -> "Encoded":
        return Encoded(self.features[rows], self.mentions[rows], self.keys[rows])


@dataclass(frozen=True)
class Reader:
    parts: tuple[Part, ...]
    lexicon: Lexicon | None
    identity_blind: bool

    @property
    def name(self) -> str:
        return "+".join(part.name for part in self.parts)

    @property
    def width(self) -> int:
        return sum(part.width for part in self.parts)

    @property
    def needs_fit(self) -> bool:
        return not all(getattr(part, "fitted", True) for part in self.parts)

    def fit(self, texts: Any) -> None:
        import pyarrow as pa

        for part in self.parts:
            if not getattr(part, "fitted", True):
                part.fit(pa.array(Texts.of(texts).strings(), pa.string()))

    def read(self, texts: Any) -> Encoded:
        texts = Texts.of(texts)
        tokens = tokenize(texts)
        mentions = Membership.none(len(texts))
        hidden = np.zeros(len(tokens.hashes), np.int32)
        if self.lexicon:
            matches = self.lexicon._find(tokens)
            mentions = Membership(self.lexicon.names, self.lexicon._members(matches))
            hidden = matches.lengths if self.identity_blind else hidden
        part = self.parts[0]
        if isinstance(part, Hashed):
            features = part.rows(tokens, hidden)
        else:
            import pyarrow as pa

            features = part.encode(pa.array(texts.strings(), pa.string()))
        return Encoded(features, mentions, text_keys(texts))

    def state(self) -> State:
        return {
            "encoders": [part.state() for part in self.parts],
            "lexicon": self.lexicon and {"groups": list(self.lexicon.terms.items())},
            "identity_blind": self.identity_blind,
        }

    @classmethod
    def restore(cls, state: State) -> Self:
        lexicon = state["lexicon"] and Lexicon(dict(state["lexicon"]["groups"]))
        return cls(tuple(map(restore_part, state["encoders"])), lexicon, bool(state["identity_blind"]))


def text_keys(texts: Texts) -> NDArray[np.uint64]:
    return _keys(texts.offsets, texts.utf8)


@kernel
def _keys(offsets: NDArray[np.int64], utf8: NDArray[np.uint8]) -> NDArray[np.uint64]:
    keys = np.empty(len(offsets) - 1, np.uint64)
    for text in range(len(keys)):
        state = HASH_START
        for at in range(np.uint64(offsets[text]), np.uint64(offsets[text + 1])):
            state = extend_hash(state, utf8[at])
        keys[text] = state
    return keys
