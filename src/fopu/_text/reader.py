"""From texts to all that learning and scoring need of them. Nothing here changes as a model learns,
so batches can be read on any thread or machine.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, Self, get_args

import numpy as np
from numpy.typing import NDArray

from fopu._base.arrays import Bools, Features, Floats, SparseRows, State, Vectors
from fopu._base.errors import FopuError
from fopu._core.membership import Membership
from fopu._core.passages import Passages
from fopu._core.posts import Posts
from fopu._core.window.copies import Sketches, sketch
from fopu._text import Texts, Tokens, tokenize
from fopu._text.bases import Base, BaseScores, Guideline, HubClassifier
from fopu._text.bases.blinding import blinded
from fopu._text.bases.guidelines import MOST_GUIDELINES
from fopu._text.contacts import Contacts, contacts_in
from fopu._text.edition_2 import plain_statements
from fopu._text.encoders import Hashed, Part, restore_part
from fopu._text.encoders.hashed import BLIND, IN_CONTEXT, UNSEEN
from fopu._text.encoders.joining import joined
from fopu._text.folding import LATEST, Edition
from fopu._text.lexicon import Lexicon
from fopu._text.markup import Markup, Traced, Visible, trace, visible
from fopu._text.tokens import sentences

if TYPE_CHECKING:
    import pyarrow as pa

# How lexicon terms reach the model: as any other word, mainly with their neighbours, or not at all.
Terms = Literal["plain", "in_context", "blind"]

# Learning needs the sentences of only a sample of texts, and they double a text's cost.
_ONE_TEXT_IN = 8
_STAND_IN = "person"


@dataclass(frozen=True, slots=True)
class Encoded:
    features: Features
    passages: Passages | None
    mentions: Membership
    keys: NDArray[np.uint64]  # a hash of each text, as it was written
    sketches: Sketches
    quotes: "Quotes | None" = None  # only of texts that are read to be scored, if any has one
    spared: Bools | None = None  # likewise only for scoring: see `edition_2`
    base: Floats | None = None  # the base's log-odds of any abuse, then of each of its labels
    words: NDArray[np.object_] | None = None  # as strings, for a Transformer that is fine-tuned
    tuned: Floats | None = None  # its scores, once it has been asked
    strings: NDArray[np.object_] | None = None  # (text, blinded or as written), for a `Panel`
    readings: Vectors | None = None  # what its Transformers said, once it has been consulted
    opinions: Floats | None = None  # and its log-odds, laid out as `base` is

    def __len__(self) -> int:
        return len(self.keys)

    def posts(self, columns: Membership | None = None) -> Posts:
        """As the engine takes them. `columns` are groups that the texts do not show."""
        groups = self.mentions if columns is None else self.mentions + columns
        base = None if self.base is None else self.base[:, 0]
        return Posts(
            self.features,
            groups,
            self.passages,
            self.keys,
            self.sketches,
            base,
            self.tuned,
        )

    def __getitem__(self, rows: slice | NDArray[np.intp]) -> Self:
        passages = self.passages and self.passages[rows]
        quotes = self.quotes and self.quotes.among(np.arange(len(self))[rows])
        optional: list[Any] = [self.spared, self.base, self.words, self.tuned]
        optional += self.strings, self.readings, self.opinions
        return type(self)(
            self.features[rows],
            passages,
            self.mentions[rows],
            self.keys[rows],
            self.sketches[rows],
            quotes,
            *(None if column is None else column[rows] for column in optional),
        )


@dataclass(frozen=True, slots=True)
class Quotes:
    rows: NDArray[np.intp]  # the texts that have a quote, in order
    encoded: Encoded  # all that each of them quotes, as one text

    def among(self, chosen: NDArray[np.intp]) -> "Quotes | None":
        """Those of the `chosen` texts, numbered by their places in `chosen`."""
        rows = np.flatnonzero(np.isin(chosen, self.rows))
        if not len(rows):
            return None
        return Quotes(rows, self.encoded[np.searchsorted(self.rows, chosen[rows])])


class Located(NamedTuple):
    visible: Traced  # its `span` leads from the visible text back to the original
    words: list[tuple[int, int]]  # the start and end of each, in the visible text


@dataclass
class Reader:
    parts: tuple[Part, ...]  # one encoder, or the hashed one and another
    lexicon: Lexicon | None
    terms: Terms
    markup: Markup = "auto"
    edition: Edition = LATEST
    base: Base | None = None
    keeps_words: bool = False
    spares_statements: bool = False
    guidelines: tuple[Guideline, ...] = ()

    def __post_init__(self) -> None:
        if self.markup not in (known := get_args(Markup)):
            raise FopuError(f"markup must be one of {', '.join(known)}; not {self.markup!r}.")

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
        reads = self.guidelines or not isinstance(self.base, BaseScores | None)
        return self.keeps_words or bool(reads)

    @property
    def transformers(self) -> tuple[HubClassifier | Guideline, ...]:
        """The bases that are too slow to read every post, and so are asked later."""
        return (
            (self.base, *self.guidelines)
            if isinstance(self.base, HubClassifier)
            else self.guidelines
        )

    @property
    def labels(self) -> tuple[str, ...]:
        """The kinds of abuse that the base and the guidelines tell apart."""
        bases = [self.base, *self.guidelines]
        return tuple(label for base in bases if base for label in base.labels)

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

    def read(self, texts: Any, base_scores: Any = None, *, to_score: bool = False) -> Encoded:
        """Each text's own words; with `to_score`, also its quotes and all its sentences."""
        texts = Texts.of(texts)
        own, quoting, quotes = self.visible(texts)
        encoded = self._read(own, texts.keys(), base_scores, to_score)
        # A column of base scores has no score for the quotes.
        if to_score and len(quoting) and base_scores is None:
            return replace(encoded, quotes=Quotes(quoting, self.read_visible(quotes)))
        return encoded

    def read_visible(self, texts: Any, base_scores: Any = None) -> Encoded:
        """To score texts whose markup is gone already, such as parts of what `locate` gives."""
        texts = Texts.of(texts)
        return self._read(texts, texts.keys(), base_scores, to_score=True)

    def locate(self, text: str) -> Located:
        """What `text` is judged on, and the words in that."""
        seen = trace(text, self.markup, self.edition)
        spans = tokenize(Texts.of(seen.text), self.edition).spans
        return Located(seen, [(start, end) for start, end in spans.tolist()])

    def _read(self, texts: Texts, keys: NDArray[np.uint64], given: Any, to_score: bool) -> Encoded:
        scores, encoded = self.base_scores(given, len(texts)), self._encode(texts, keys, to_score)
        if isinstance(self.base, BaseScores):
            assert scores is not None
            encoded = replace(encoded, base=self.base.log_odds(scores))
        elif self.base and not isinstance(self.base, HubClassifier):
            none = np.zeros((0, 1 + len(self.base.labels)))
            odds = self.base.log_odds(*self._for_bases(texts)) if len(texts) else none
            encoded = replace(encoded, base=odds)
        if self.transformers:
            encoded = replace(encoded, strings=np.array(self._for_bases(texts), object).T)
        if self.keeps_words:
            encoded = replace(encoded, words=np.array(self._strings(texts).to_pylist(), object))
        return encoded

    def _for_bases(self, texts: Texts) -> tuple[list[str], list[str]]:
        """Without the names of groups, and with them. A model from before edition 3 hid none."""
        written = texts.strings()
        if self.lexicon and self.identity_blind and self.edition > 2:
            return blinded(texts, self.lexicon, self.edition), written
        return written, written

    def _encode(self, texts: Texts, keys: NDArray[np.uint64], to_score: bool) -> Encoded:
        tokens = tokenize(texts, self.edition)
        sketches = sketch(tokens.text_starts, tokens.hashes)
        mentions, terms, spared = Membership.none(len(texts)), None, None
        if self.lexicon:
            matches = self.lexicon._find(tokens, self.edition)
            mentions = Membership(self.lexicon.names, self.lexicon._members(matches))
            if self.terms != "plain":
                terms = matches.lengths
                if to_score and self.spares_statements:
                    spared = plain_statements(tokens, terms, matches.groups > 0)

        first, last = self.parts[0], self.parts[-1]
        if not isinstance(first, Hashed):
            vectors = first.encode(self._strings(texts))
            return Encoded(vectors, None, mentions, keys, sketches, spared=spared)
        chosen = np.ones(len(keys), np.bool_) if to_score else (keys >> 32) % _ONE_TEXT_IN == 0
        contacts = contacts_in(texts) if self.edition > 2 else Contacts.none(len(texts))
        rows, passages = self._hash(first, tokens, terms, contacts, chosen)
        if not isinstance(last, Hashed):
            rows = joined(rows, last.encode(self._strings(texts)))
        return Encoded(rows, passages, mentions, keys, sketches, spared=spared)

    def _hash(
        self,
        hashed: Hashed,
        tokens: Tokens,
        terms: NDArray[np.int32] | None,
        contacts: Contacts,
        chosen: Bools,
    ) -> tuple[SparseRows, Passages]:
        terms = np.zeros(len(tokens.hashes), np.int32) if terms is None else terms
        whole, parts, starts = sentences(tokens.text_starts, tokens.traits, chosen)
        values = BLIND if self.identity_blind else IN_CONTEXT
        rows = hashed.rows(tokens, whole, terms, values, contacts)
        # A sentence that is scored alone has no context, so its identity terms are left out.
        apart = hashed.rows(tokens, parts, terms, UNSEEN, Contacts.none(len(parts)))
        return rows, Passages(apart, starts, chosen, hashed.features_per_word)

    def _strings(self, texts: Texts) -> "pa.Array":
        import pyarrow as pa

        strings = texts.strings()
        # The hashed words already weigh each term by its context. A vector that read the term too
        # would count it twice.
        left_to_words = self.terms == "in_context" and (len(self.parts) > 1 or self.keeps_words)
        if self.lexicon and (self.identity_blind or left_to_words):
            matches = self.lexicon._find(tokenize(texts, self.edition), self.edition)
            for row in np.flatnonzero(matches.groups):
                strings[row] = self.lexicon._replace_terms(strings[row], _STAND_IN, self.edition)
        return pa.array(strings, pa.large_string())

    def state(self) -> State:
        return {
            "encoders": [part.state() for part in self.parts],
            "lexicon": self.lexicon and list(self.lexicon.terms.items()),
            "terms": self.terms,
            "markup": self.markup,
            "edition": self.edition,
            "spares_statements": self.spares_statements,
            "guidelines": [each.state() for each in self.guidelines],
        }

    @classmethod
    def restore(
        cls,
        state: State,
        base: Base | None = None,
        keeps_words: bool = False,
        encoder: Callable[..., Any] | None = None,
    ) -> Self:
        lexicon = Lexicon(dict(state["lexicon"])) if state["lexicon"] else None
        if (terms := state["terms"]) not in set(get_args(Terms)):
            raise ValueError("it reads lexicon terms in an unknown way")
        markup, edition, spares = state["markup"], state["edition"], state["spares_statements"]
        if markup not in get_args(Markup) or edition not in get_args(Edition):
            raise ValueError("it reads text in an unknown way")
        if encoder is not None and state["encoders"][-1]["kind"] != "function":
            raise FopuError("Its encoder is not a function, so leave `encoder=` out.")
        first, *others = (restore_part(part, encoder) for part in state["encoders"])
        parts = (first, *others[:1])
        guidelines = tuple(map(Guideline.restore, state.get("guidelines", ())[:MOST_GUIDELINES]))
        return cls(
            parts, lexicon, terms, markup, edition, base, keeps_words, bool(spares), guidelines
        )
