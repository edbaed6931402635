"""Groups that are defined by the words a text uses."""

import os
import tomllib
from collections.abc import Iterable, Mapping
from functools import cache
from importlib.resources import files
from pathlib import Path
from types import MappingProxyType
from typing import Any, Self

import numpy as np

from fopu._base.arrays import Bools
from fopu._base.errors import FopuError
from fopu._base.public import public
from fopu._text import Texts, Tokens, tokenize
from fopu._text.folding import LATEST, Edition
from fopu._text.markup import trace, visible
from fopu._text.matching import Matches, build_trie

MOST_GROUPS = 64
MOST_BYTES = 1_000_000
_BITS = 1 << np.arange(MOST_GROUPS, dtype=np.uint64)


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
        self._terms = {str(name): _checked(name, group) for name, group in terms.items()}
        self._tries = {LATEST: build_trie(list(self._terms.values()), LATEST)}

    @classmethod
    def identity(cls) -> "Lexicon":
        """The built-in groups: sexuality, gender identity, religion, race, disability."""
        return _identity()

    @classmethod
    def read(cls, path: str | os.PathLike[str]) -> Self:
        """From a TOML file with a list of terms for each group: `age = ["teenager*"]`."""
        try:
            with Path(path).open("rb") as file:
                content = file.read(MOST_BYTES + 1)
            if len(content) > MOST_BYTES:
                raise FopuError(f"it is over {MOST_BYTES:,} bytes")
            utf16 = content[:2] in (b"\xff\xfe", b"\xfe\xff")
            return cls(tomllib.loads(content.decode("utf-16" if utf16 else "utf-8-sig")))
        except UnicodeDecodeError as error:
            raise FopuError(f"Cannot read the lexicon {path}: save it as UTF-8.") from error
        except (tomllib.TOMLDecodeError, RecursionError) as error:
            hint = (
                'It is TOML, with a line such as age = ["teenager*", "old people"] for each group'
            )
            raise FopuError(f"Cannot read the lexicon {path}: {error}. {hint}.") from error
        except (OSError, FopuError) as error:
            reason = getattr(error, "strerror", None) or error
            raise FopuError(f"Cannot read the lexicon {path}: {reason}") from error

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(self._terms)

    @property
    def terms(self) -> Mapping[str, tuple[str, ...]]:
        return MappingProxyType(self._terms)

    def match(self, texts: Any) -> Bools:
        """Whether each text (row) mentions each group (column)."""
        return self._members(self._find(tokenize(visible(Texts.of(texts), "auto").own), LATEST))

    def spans(self, text: str) -> list[tuple[int, int, str]]:
        """The start, end and group of each term in `text`."""
        seen = trace(text, "auto")
        return [
            (*seen.span(start, end), name) for start, end, name in self._spans(seen.text, LATEST)
        ]

    def _spans(self, text: str, edition: Edition) -> list[tuple[int, int, str]]:
        tokens = tokenize(Texts.of(text), edition)
        _, lengths, groups = self._find(tokens, edition)
        spans, free = [], 0
        for first in np.flatnonzero(lengths).tolist():
            if first >= free:
                free = first + int(lengths[first])
                start, end = int(tokens.spans[first, 0]), int(tokens.spans[free - 1, 1])
                bits = int(groups[first])
                spans += [(start, end, name) for i, name in enumerate(self.names) if bits >> i & 1]
        return spans

    def _replace_terms(self, text: str, stand_in: str, edition: Edition) -> str:
        for start, end in sorted({span[:2] for span in self._spans(text, edition)}, reverse=True):
            text = text[:start] + stand_in + text[end:]
        return text

    def _find(self, tokens: Tokens, edition: Edition) -> Matches:
        if edition not in self._tries:
            self._tries[edition] = build_trie(list(self._terms.values()), edition)
        return self._tries[edition].find(tokens)

    def _members(self, matches: Matches) -> Bools:
        return (matches.groups[:, None] & _BITS[: len(self._terms)]).astype(np.bool_)

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self._terms,)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Lexicon) and self._terms == other._terms

    def __hash__(self) -> int:
        return hash(frozenset(self._terms.items()))

    def __repr__(self) -> str:
        return f"<Lexicon of {', '.join(self.names)}>"


def _checked(name: str, terms: object) -> tuple[str, ...]:
    listed = (
        tuple(terms) if isinstance(terms, Iterable) and not isinstance(terms, str | dict) else ()
    )
    if not listed or not all(isinstance(term, str) for term in listed):
        raise FopuError(f"The group {name!r} needs a list of terms.")
    return tuple(term.strip() for term in listed)


@cache
def _identity() -> Lexicon:
    return Lexicon(tomllib.loads((files("fopu._text") / "identity.toml").read_text("utf-8")))
