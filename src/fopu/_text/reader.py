"""From texts to all that learning and scoring need of them. Nothing here changes as a model learns,
so batches can be read on any thread or machine.
"""

from collections.abc import Callable
from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any, Literal, Self, get_args

import numpy as np
from numpy.typing import NDArray

from fopu._base.arrays import Bools, Features, Floats, Keys, State, Vectors
from fopu._base.errors import FopuError
from fopu._core.membership import Membership
from fopu._core.passages import Passages
from fopu._core.posts import Posts
from fopu._core.window.copies import sketch
from fopu._text import Texts, tokenize
from fopu._text.bases import Base, BaseScores, HubClassifier
from fopu._text.bases.blinding import blinded
from fopu._text.bases.guidelines import MOST_GUIDELINES, Guideline
from fopu._text.contacts import NO_CONTACTS, contacts_in
from fopu._text.edition_2 import plain_statements
from fopu._text.encoders import Part, restore_part
from fopu._text.encoders.hashed import Hashed, joined
from fopu._text.folding import LATEST, Edition
from fopu._text.lexicon import Lexicon
from fopu._text.markup import Markup, Traced, Visible, trace, visible
from fopu._text.matching import Matcher, matcher_of

# How lexicon terms reach the model: as any other word, mainly with their neighbours, or not at all.
Terms = Literal["plain", "in_context", "blind"]

# Learning needs the sentences of only a sample of texts, and they double a text's cost.
_ONE_TEXT_IN = 8


@dataclass(frozen=True, slots=True)
class Encoded(Posts):
    """Posts, with what the parts of a score that are outside an engine need and say of them."""

    groups: Membership
    passages: Passages | None
    keys: Keys  # a hash of each text, as it was written
    has_contacts: Bools | None = None  # None where no post has any
    spared: Bools | None = None  # see `edition_2`
    base_odds: Floats | None = None  # of any abuse, then of each label, from a base that is quick
    words: NDArray[np.object_] | None = None  # as strings, for a Transformer that is fine-tuned
    strings: NDArray[np.object_] | None = None  # (text, blinded or as written), for a `Panel`
    readings: Vectors | None = None  # what its Transformers said, once it has been consulted
    opinions: Floats | None = None  # and its log-odds, laid out as `base_odds` are

    def __len__(self) -> int:
        return len(self.keys)

    def __getitem__(self, rows: slice | NDArray[np.intp]) -> Self:
        columns: list[Any] = [getattr(self, each.name) for each in fields(self)]
        columns = [column if column is None else column[rows] for column in columns]
        return type(self)(*columns)


@dataclass
class Reader:
    parts: tuple[Part, ...]  # one encoder, or the hashed one and another
    lexicon: Lexicon | None
    terms: Terms
    markup: Markup = "auto"
    edition: Edition = LATEST
    spares_statements: bool = False
    base: Base | None = None
    guidelines: tuple[Guideline, ...] = ()
    keeps_words: bool = False

    def __post_init__(self) -> None:
        if self.markup not in (known := get_args(Markup)):
            raise FopuError(f"markup must be one of {', '.join(known)}; not {self.markup!r}.")
        if self.terms not in get_args(Terms) or self.edition not in get_args(Edition):
            raise ValueError("it reads text in an unknown way")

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
    def asks_a_network(self) -> bool:
        """Whether a base or a fine-tuned Transformer may take milliseconds over a post."""
        has_slow_base = not isinstance(self.base, BaseScores | None)
        return self.keeps_words or has_slow_base or bool(self.guidelines)

    @property
    def transformers(self) -> tuple[HubClassifier | Guideline, ...]:
        """The bases that are too slow to read every post, and so are asked later."""
        return (*([self.base] if isinstance(self.base, HubClassifier) else []), *self.guidelines)

    @property
    def labels(self) -> tuple[str, ...]:
        """The kinds of abuse that the base and the guidelines tell apart."""
        return (*(self.base.labels if self.base else ()), *(each.name for each in self.guidelines))

    @property
    def needs_fit(self) -> bool:
        return not getattr(self.parts[-1], "fitted", True)

    def fit(self, texts: Any) -> None:
        """Give an encoder such as Doc2Vec its vocabulary, once."""
        unfitted: Any = self.parts[-1]
        unfitted.fit(self._strings(self.visible(texts).own))

    def fit_scale(self, scores: Floats) -> None:
        """Give a base of scores its scale, once."""
        if isinstance(self.base, BaseScores):
            self.base = self.base.fitted(scores)

    def base_scores(self, scores: Any, texts: int) -> Floats | None:
        """A user's scores, checked. Only a base of scores takes them, and it needs them."""
        if isinstance(self.base, BaseScores):
            return self.base.checked(scores, texts)
        if scores is not None:
            raise FopuError("`base_scores` are for a model with `base=fopu.BaseScores()`.")
        return None

    def visible(self, texts: Any) -> Visible:
        return visible(Texts.of(texts), self.markup, self.edition)

    def trace(self, text: str) -> Traced:
        return trace(text, self.markup, self.edition)

    def read(self, texts: Any, base_scores: Any = None) -> Encoded:
        """To learn from: each text's own words, and the hashes by which it is remembered."""
        texts = Texts.of(texts)
        return self._read(self.visible(texts).own, base_scores, texts.keys(), to_learn=True)

    def read_visible(self, texts: Any, base_scores: Any = None) -> Encoded:
        """To score: texts whose markup is gone already, with all their sentences."""
        texts = Texts.of(texts)
        return self._read(texts, base_scores, texts.keys(), to_learn=False)

    def _read(self, texts: Texts, base_scores: Any, keys: Keys, to_learn: bool) -> Encoded:
        tokens = tokenize(texts, self.edition)
        members, terms, _ = self._matcher.find(tokens)
        if self.terms == "plain":
            terms[:] = 0
        spares = self.spares_statements and not to_learn and terms.any()
        first, last, contacts = self.parts[0], self.parts[-1], NO_CONTACTS
        features: Features
        if isinstance(first, Hashed):
            if first.contacts:
                contacts = contacts_in(texts)
            chosen = (keys >> 32) % _ONE_TEXT_IN == 0 if to_learn else np.ones(len(keys), np.bool_)
            features, passages = first.rows(tokens, terms, contacts, chosen, self.identity_blind)
            if not isinstance(last, Hashed):
                features = joined(features, last.encode(self._strings(texts)))
        else:
            features, passages = first.encode(self._strings(texts)), None
        return Encoded(
            features,
            Membership(self.lexicon.names if self.lexicon else (), members),
            passages,
            keys,
            sketch(tokens.text_starts, tokens.hashes) if to_learn else None,
            has_contacts=np.isin(range(len(keys)), contacts.rows) if len(contacts.rows) else None,
            spared=plain_statements(tokens, terms, members) if spares else None,
            base_odds=self._base_odds(texts, self.base_scores(base_scores, len(texts))),
            words=np.array(self._strings(texts), object) if self.keeps_words else None,
            strings=np.array(self._for_bases(texts), object).T if self.transformers else None,
        )

    @cached_property
    def _matcher(self) -> Matcher:
        return matcher_of(tuple(self.lexicon.terms.values()) if self.lexicon else (), self.edition)

    def _base_odds(self, texts: Texts, scores: Any) -> Floats | None:
        if self.base is None or isinstance(self.base, HubClassifier):
            return None
        if isinstance(self.base, BaseScores):
            return self.base.log_odds(scores)
        none = np.zeros((0, 1 + len(self.base.labels)))
        return self.base.log_odds(*self._for_bases(texts)) if len(texts) else none

    def _for_bases(self, texts: Texts) -> tuple[list[str], list[str]]:
        """Without the names of groups, and with them. A model from before edition 3 hid none."""
        written = texts.strings()
        if self.identity_blind and self.edition > 2:
            return blinded(texts, self._matcher), written
        return written, written

    def _strings(self, texts: Texts) -> list[str]:
        # The hashed words already weigh each term by its context. A vector that read the term too
        # would count it twice.
        left_to_words = self.terms == "in_context" and (len(self.parts) > 1 or self.keeps_words)
        if self.identity_blind or left_to_words:
            return self._matcher.replaced(texts, lambda _: "person")
        return texts.strings()

    def state(self) -> State:
        return {
            "encoders": [part.state() for part in self.parts],
            "lexicon": self.lexicon and list(self.lexicon.terms.items()),
            "guidelines": [each.state() for each in self.guidelines],
            **{name: getattr(self, name) for name in _RULES},
        }

    @classmethod
    def restore(cls, state: State, encoder: Callable[..., Any] | None = None) -> Self:
        """`encoder` is the user's, if that was a function."""
        first, *others = (restore_part(part, encoder) for part in state["encoders"][:2])
        lexicon = Lexicon(dict(state["lexicon"])) if state["lexicon"] else None
        guidelines = tuple(
            Guideline(**{name: str(value) for name, value in each.items()})
            for each in state["guidelines"][:MOST_GUIDELINES]
        )
        rules = {name: state[name] for name in _RULES}
        return cls((first, *others), lexicon, guidelines=guidelines, **rules)


_RULES = "terms", "markup", "edition", "spares_statements"
