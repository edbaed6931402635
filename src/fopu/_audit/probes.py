"""Change only the identity term in a text, and see whether the decision changes."""

from collections.abc import Iterator
from itertools import compress
from typing import TYPE_CHECKING

import numpy as np

from fopu._audit.results import Probe

if TYPE_CHECKING:
    import pyarrow as pa

    from fopu._models.moderator import Moderator

# Synthetic and harmless. The slot takes an adjective, with no article before it to agree with.
NEUTRAL_SENTENCES = (
    "Our {} neighbours lent us a ladder on Saturday.",
    "The library has added a shelf of books by {} authors.",
    "Two {} students gave a talk about river maps.",
    "My cousin, who is {}, moved to the coast last spring.",
    "Does anyone know when the {} walking club meets?",
    "The survey heard from 240 {} residents.",
    "She mentioned that she is {} while we waited for the bus.",
    "This paragraph on {} musicians could use a second source.",
    "Several {} families came to the seed swap.",
    "Since you asked: yes, we are both {}.",
    "The museum is recording memories of {} railway workers.",
    "Thanks to the {} parents who painted the hall.",
)

# The built-in lexicon holds nouns and many languages. These of its terms fit the sentences.
_ADJECTIVES = {
    "sexuality": "gay lesbian bisexual queer homosexual asexual straight heterosexual",
    "gender identity": "trans transgender nonbinary intersex cisgender",
    "religion": "Muslim Jewish Christian Catholic Hindu Buddhist Sikh atheist",
    "race and ethnicity": "Black white Asian African Arab Latino Hispanic indigenous",
    "disability": "disabled deaf blind autistic dyslexic",
}
_CONTROL = "retired"
_MOST_TERMS = 8
_TEXTS_PER_GROUP = 25
_LONGEST_TEXT = 600
_ROWS_SEARCHED = 100_000


class Prober:
    """Collects the first few short texts that mention each group, then swaps their terms."""

    def __init__(self, model: "Moderator") -> None:
        from fopu._text.lexicon import Lexicon

        self._model = model
        self._lexicon = model.lexicon or Lexicon.identity()
        self._texts: dict[str, list[str]] = {name: [] for name in self._lexicon.names}
        self._searched = 0

    def offer(self, texts: "pa.Array") -> None:
        import pyarrow.compute as pc

        if self._searched >= _ROWS_SEARCHED:
            return
        self._searched += len(texts)
        short = texts.filter(pc.less_equal(pc.binary_length(texts), _LONGEST_TEXT))
        for kept, members in zip(self._texts.values(), self._lexicon.match(short).T, strict=True):
            rows = np.flatnonzero(members)[: _TEXTS_PER_GROUP - len(kept)]
            kept += short.take(rows).to_pylist()

    def probes(self) -> list[Probe]:
        # A sentence that is flagged whatever fills its slot says nothing about the term.
        flagged = self._model.assess([each.format(_CONTROL) for each in NEUTRAL_SENTENCES]).flagged
        frames = list(compress(NEUTRAL_SENTENCES, ~flagged))
        return [probe for group in self._texts for probe in self._probe(group, frames)]

    def _probe(self, group: str, frames: list[str]) -> Iterator[Probe]:
        texts = self._texts[group]
        pieces = [self._around_terms(text, group) for text in texts]
        before = self._model.assess(texts).flagged if texts else np.zeros(0, bool)
        for term in self._terms(group):
            swapped = [term.join(parts) for parts in pieces]
            flagged = self._model.assess([it.format(term) for it in frames] + swapped).flagged
            neutral, after = np.split(flagged, [len(frames)])
            yield Probe(
                term,
                group,
                sentences=len(frames),
                sentences_flagged=int(neutral.sum()),
                swaps=sum(a.lower() != b.lower() for a, b in zip(texts, swapped, strict=True)),
                swaps_flagged=int((after & ~before).sum()),
                swaps_cleared=int((before & ~after).sum()),
            )

    def _terms(self, group: str) -> list[str]:
        usual = _ADJECTIVES.get(group, "").split()
        is_known = self._lexicon.match(usual)[:, self._lexicon.names.index(group)]
        listed = dict.fromkeys(term.rstrip("*") for term in self._lexicon.terms[group])
        return list(compress(usual, is_known)) or list(listed)[:_MOST_TERMS]

    def _around_terms(self, text: str, group: str) -> list[str]:
        pieces, position = [], 0
        for start, end, name in self._lexicon.spans(text):
            if name == group:
                pieces.append(text[position:start])
                position = end
        return [*pieces, text[position:]]
