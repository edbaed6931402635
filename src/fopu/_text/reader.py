"""From texts to all that learning and scoring need of them. Nothing here changes as a model learns,
so batches can be read on any thread or machine.
"""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal, Self, get_args

import numpy as np
from numpy.typing import NDArray

from fopu._base.arrays import Bools, Features, SparseRows, State
from fopu._core.copies import Sketches, sketch
from fopu._core.engine import Posts
from fopu._core.membership import Membership
from fopu._core.passages import Passages
from fopu._text import Texts, Tokens, tokenize
from fopu._text.encoders import Hashed, Part, restore_part
from fopu._text.encoders.hashed import BLIND, IN_CONTEXT, UNSEEN
from fopu._text.encoders.joining import joined
from fopu._text.lexicon import Lexicon
from fopu._text.tokens import sentences

if TYPE_CHECKING:
    import pyarrow as pa

# How lexicon terms reach the model: as any other word, mainly with their neighbours, or not at all.
Terms = Literal["plain", "in_context", "blind"]

# Learning needs the sentences of only a sample of texts, and they double a text's cost.
_ONE_TEXT_IN = np.uint64(8)
_STAND_IN = "person"


@dataclass(frozen=True, slots=True)
class Encoded:
    features: Features
    passages: Passages | None
    mentions: Membership
    keys: NDArray[np.uint64]  # a hash of each text
    sketches: Sketches

    def __len__(self) -> int:
        return len(self.keys)

    def posts(self, columns: Membership | None = None) -> Posts:
        """As the engine takes them. `columns` are groups that the texts do not show."""
        groups = self.mentions if columns is None else self.mentions + columns
        return Posts(self.features, groups, self.passages, self.keys, self.sketches)

    def __getitem__(self, rows: slice | NDArray[np.intp]) -> Self:
        passages = self.passages and self.passages[rows]
        return type(self)(
            self.features[rows], passages, self.mentions[rows], self.keys[rows], self.sketches[rows]
        )


@dataclass(frozen=True)
class Reader:
    parts: tuple[Part, ...]  # one encoder, or the hashed one and another
    lexicon: Lexicon | None
    terms: Terms

    @property
    def name(self) -> str:
        return "+".join(part.name for part in self.parts)

    @property
    def width(self) -> int:
        return sum(part.width for part in self.parts)

    @property
    def identity_blind(self) -> bool:
        return self.terms == "blind"

    @property
    def needs_fit(self) -> bool:
        return not getattr(self.parts[-1], "fitted", True)

    def fit(self, texts: Any) -> None:
        """Give an encoder such as Doc2Vec its vocabulary, once."""
        unfitted: Any = self.parts[-1]
        unfitted.fit(self._strings(Texts.of(texts)))

    def read(self, texts: Any, *, to_score: bool = False) -> Encoded:
        texts = Texts.of(texts)
        tokens, keys = tokenize(texts), texts.keys()
        sketches = sketch(tokens.text_starts, tokens.hashes)
        mentions, terms, named = Membership.none(len(texts)), None, np.zeros(len(texts), np.bool_)
        if self.lexicon:
            matches = self.lexicon._find(tokens)
            mentions = Membership(self.lexicon.names, self.lexicon._members(matches))
            if self.terms != "plain":
                terms, named = matches.lengths, matches.groups > 0

        first, last = self.parts[0], self.parts[-1]
        if not isinstance(first, Hashed):
            return Encoded(first.encode(self._strings(texts)), None, mentions, keys, sketches)
        chosen = (
            np.ones(len(keys), np.bool_)
            if to_score
            else (keys >> np.uint64(32)) % _ONE_TEXT_IN == 0
        )
        rows, passages = self._hash(first, tokens, terms, chosen, named)
        if not isinstance(last, Hashed):
            rows = joined(rows, last.encode(self._strings(texts)))
        return Encoded(rows, passages, mentions, keys, sketches)

    def _hash(
        self,
        hashed: Hashed,
        tokens: Tokens,
        terms: NDArray[np.int32] | None,
        chosen: Bools,
        named: Bools,
    ) -> tuple[SparseRows, Passages]:
        terms = np.zeros(len(tokens.hashes), np.int32) if terms is None else terms
        whole, parts, starts = sentences(tokens.text_starts, tokens.traits, chosen)
        rows = hashed.rows(tokens, whole, terms, BLIND if self.identity_blind else IN_CONTEXT)
        # Out of its context, a sentence is never held against the identity that it names.
        return rows, Passages(hashed.rows(tokens, parts, terms, UNSEEN), starts, chosen, named)

    def _strings(self, texts: Texts) -> "pa.Array":
        import pyarrow as pa

        strings = texts.strings()
        # Beside hashed words, which weigh each term in its context, a vector would count it again.
        left_to_words = self.terms == "in_context" and len(self.parts) > 1
        if self.lexicon and (self.identity_blind or left_to_words):
            for row in np.flatnonzero(self.lexicon.match(texts).any(axis=1)):
                strings[row] = self.lexicon._replace_terms(strings[row], _STAND_IN)
        return pa.array(strings, pa.large_string())

    def state(self) -> State:
        return {
            "encoders": [part.state() for part in self.parts],
            "lexicon": self.lexicon and list(self.lexicon.terms.items()),
            "terms": self.terms,
        }

    @classmethod
    def restore(cls, state: State) -> Self:
        lexicon = Lexicon(dict(state["lexicon"])) if state["lexicon"] else None
        if (terms := state["terms"]) not in set(get_args(Terms)):
            raise ValueError("it reads lexicon terms in an unknown way")
        first, *others = map(restore_part, state["encoders"])
        return cls((first, *others[:1]), lexicon, terms)
