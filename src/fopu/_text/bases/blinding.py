"""Posts as a base reads them, with every group under the same name.

A pretrained model has learned that some groups' names go with abuse. Told "person" in their place,
it forgets that, but also misses attacks on a group. "Minority" keeps that a group is meant, and a
little of the prejudice. So a classifier reads both, and its mean opinion counts.
"""

import numpy as np

from fopu._text import Texts, tokenize
from fopu._text.folding import Edition
from fopu._text.lexicon import Lexicon


def blinded(texts: Texts, lexicon: Lexicon, edition: Edition) -> list[str]:
    strings = texts.strings()
    for row in np.flatnonzero(lexicon._find(tokenize(texts, edition), edition).groups):
        text, done = strings[row], 0
        pieces: list[str] = []
        for start, end in sorted({span[:2] for span in lexicon._spans(text, edition)}):
            term = text[start:end]
            # "Jews" is a plural because "Jew" is a term too. "Trans" is none.
            is_plural = term[-1] in "sS" and lexicon._spans(term[:-1], edition)
            pieces += text[done:start], "minorities" if is_plural else "minority"
            done = end
        strings[row] = "".join([*pieces, text[done:]])
    return strings


def as_anyone(blinded: str) -> str:
    return blinded.replace("minorities", "people").replace("minority", "person")
