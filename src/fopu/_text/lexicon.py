"""Groups that are defined by the words a text uses."""

import os
import tomllib
from collections.abc import Iterable, Mapping
from functools import cache
from importlib.resources import files
from types import MappingProxyType
from typing import Any, Self

from fopu._base.arrays import Bools
from fopu._base.errors import FopuError
from fopu._base.public import public
from fopu._text import Texts, tokenize
from fopu._text.folding import LATEST
from fopu._text.markup import trace, visible
from fopu._text.matching import matcher_of
from fopu._text.toml import read_toml

MOST_GROUPS = 64
MOST_BYTES = 1_000_000
_EXAMPLE = 'age = ["teenager*", "old people"]'


@public
class Lexicon:
    """Named groups of terms. A text belongs to each group whose terms it uses.

    A term is a word or a phrase in any script. It matches whole words, whatever their case, accents
    or disguise; with `*` at the end it matches any ending. Markup is read as a `Moderator` reads
    it by default: terms inside a tag, or in a quote that the post answers, do not count.

    >>> lexicon = Lexicon({"age": ["teenager*", "old people"]})
    >>> lexicon.match(["Teenagers these days", "an old book"]).tolist()
    [[True], [False]]
    """

    def __init__(self, terms: Mapping[str, Iterable[str]]) -> None:
        if not 0 < len(terms) <= MOST_GROUPS:
            raise FopuError(f"A lexicon has 1 to {MOST_GROUPS} groups, not {len(terms)}.")
        self._terms = {str(name): checked_terms(name, group) for name, group in terms.items()}
        self._matcher = matcher_of(tuple(self._terms.values()), LATEST)

    @classmethod
    def identity(cls) -> "Lexicon":
        """The built-in groups: sexuality, gender identity, religion, race, disability."""
        return _identity()

    @classmethod
    def read(cls, path: str | os.PathLike[str]) -> Self:
        """From a TOML file with a list of terms for each group: `age = ["teenager*"]`."""
        terms = read_toml(path, "lexicon", _EXAMPLE, MOST_BYTES)
        try:
            return cls(terms)
        except FopuError as error:
            raise FopuError(f"Cannot read the lexicon {path}: {error}") from error

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(self._terms)

    @property
    def terms(self) -> Mapping[str, tuple[str, ...]]:
        return MappingProxyType(self._terms)

    def match(self, texts: Any) -> Bools:
        """Whether each text (row) mentions each group (column)."""
        return self._matcher.find(tokenize(visible(Texts.of(texts), "auto").own)).members

    def spans(self, text: str) -> list[tuple[int, int, str]]:
        """The start, end and group of each term in `text`."""
        seen = trace(text, "auto")
        return [
            (*seen.span(start, end), name)
            for start, end, groups in self._matcher.spans(seen.text)
            for bit, name in enumerate(self.names)
            if groups >> bit & 1
        ]

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self._terms,)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Lexicon) and self._terms == other._terms

    def __hash__(self) -> int:
        return hash(frozenset(self._terms.items()))

    def __repr__(self) -> str:
        return f"<Lexicon of {', '.join(self.names)}>"


def checked_terms(name: str, terms: object) -> tuple[str, ...]:
    listed = [*terms] if isinstance(terms, Iterable) and not isinstance(terms, str | dict) else []
    if not listed or not all(isinstance(term, str) for term in listed):
        raise FopuError(f"The group {name!r} needs a list of terms.")
    return tuple(term.strip() for term in listed)


@cache
def _identity() -> Lexicon:
    return Lexicon(tomllib.loads((files("fopu._text") / "identity.toml").read_text("utf-8")))
