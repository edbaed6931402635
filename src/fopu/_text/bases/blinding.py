"""Posts as a base reads them, with every group under the same name.

A pretrained model has learned that some groups' names go with abuse. Told "person" in their place,
it forgets that, but also misses attacks on a group. "Minority" keeps that a group is meant, and a
little of the prejudice. So a classifier reads both, and its mean opinion counts.
"""

from fopu._text import Texts
from fopu._text.matching import Matcher


def blinded(texts: Texts, matcher: Matcher) -> list[str]:
    def minority(term: str) -> str:
        # "Jews" is a plural because "Jew" is a term too. "Trans" is none.
        return "minorities" if term[-1] in "sS" and matcher.spans(term[:-1]) else "minority"

    return matcher.replaced(texts, minority)


def as_anyone(blinded: str) -> str:
    return blinded.replace("minorities", "people").replace("minority", "person")
