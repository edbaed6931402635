"""The two lists of terms that admins keep. Terms match as a lexicon's do."""

import re
import unicodedata
from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from fopu._base.errors import FopuError
from fopu._text import Tokens
from fopu._text.folding import LATEST
from fopu._text.lexicon import checked_terms
from fopu._text.matching import matcher_of

MOST_TERMS = 5_000


class TermList:
    def __init__(self, terms: Iterable[str]) -> None:
        if isinstance(terms, str) or not isinstance(terms, Iterable):
            raise FopuError("Give the terms as a list.")
        listed = list(terms)
        if len(listed) > MOST_TERMS:
            raise FopuError(f"A list holds at most {MOST_TERMS:,} terms.")
        self.terms = checked_terms("terms", listed) if listed else ()
        self._matcher = matcher_of((self.terms,), LATEST)
        self._spellings = set(map(_spelling, self.terms))

    def rows(self, tokens: Tokens) -> NDArray[np.intp]:
        """The texts that use a term."""
        return np.flatnonzero(self._matcher.find(tokens).members)

    def first_in(self, text: str) -> str:
        start, end, _ = self._matcher.spans(text)[0]
        return text[start:end]

    def taken_from(self, text: str) -> tuple[str, str] | None:
        """The first term that `text` spells as it is listed, and the text without any such term.

        A disguised term is meant otherwise, and "dick" is not the name "Dick".
        """
        first = None
        for start, end, _ in reversed(self._matcher.spans(text)):
            written = _spelling(text[start:end])
            if not self._spellings.isdisjoint([written, written.lower()]):
                first, text = text[start:end], text[:start] + text[end:]
        return (first, text) if first else None


def _spelling(term: str) -> str:
    return " ".join(re.findall(r"[\w@$*]+", unicodedata.normalize("NFC", term)))


class TermLists:
    """Posts with a `review` term always go to review. `harmless` terms are not read at all."""

    def __init__(self, review: Iterable[str] = (), harmless: Iterable[str] = ()) -> None:
        self.review, self.harmless = TermList(review), TermList(harmless)
        if stems := [term for term in self.harmless.terms if term.endswith("*")]:
            raise FopuError(
                f"{stems[0]!r} would excuse every word that starts so. List whole words."
            )

    def __bool__(self) -> bool:
        return bool(self.review.terms or self.harmless.terms)
