"""The posts that a model stored in format 2 never flags, such as "I am a gay man."

Its weights read identity terms, and would flag such posts without this rule. No new model uses it.
"""

import re
from functools import cache

import numpy as np
from numpy.typing import NDArray

from fopu._base.arrays import Bools, Floats
from fopu._text import Texts, Tokens, tokenize

_MOST_TOKENS = 40
_HIGHEST_ODDS = -3.0
_TERM, _OTHER = "T", "?"

# Model-written, for the languages of the built-in lexicon. A word has the first role that lists it.
_ROLES = {
    "S": (  # a subject, or a verb that implies one
        "i im we he she they being proud soy somos sou je j nous ich "
        "wir sono siamo ik wij jestem jesteśmy ben biz я мы أنا نحن मैं हम 我 私 저는 나는"
    ),
    "P": "my our mi meu minha mon ma mein meine mio mia mijn mój moja мой моя",  # a possessive
    "V": "am m is s are re was were have has identify es é est suis ai bin ist sind è jest 是",
    "N": (  # a person
        "man woman person people men women guy girl boy lady student teacher parent parents mother "
        "father mom mum dad sister brother son daughter child wife husband partner friend friends "
        "family couple neighbour neighbor colleague boyfriend girlfriend user american hombre "
        "mujer persona homem mulher pessoa homme femme personne mann frau uomo donna vrouw 人 者"
    ),
    "F": (  # a filler
        "a an the and also too as to be with of who proudly openly happily both young here "
        "hi hello yes well ! un una y yo eu um uma e une et ein eine und io een en bir и हूँ हूं हैं "
        "एक 一 个 名 们 は で す 입니다"
    ),
}
# The verb must follow its subject directly, so that a claim about a group cannot match.
_STATEMENT = re.compile(r"F*+(?:(?:S|P[TF]*+N)F?+V?+[FNT]*+)+")


def plain_statements(tokens: Tokens, terms: NDArray[np.int32], members: Bools) -> Bools:
    """`terms` has the length of each lexicon term, and `members` the groups of each text."""
    plain, roles = np.zeros(len(members), np.bool_), _roles()
    for row in np.flatnonzero(members.any(axis=1) & (np.diff(tokens.text_starts) <= _MOST_TOKENS)):
        (at, stop), spelled = tokens.text_starts[row : row + 2], ""
        while at < stop and not spelled.endswith(_OTHER):
            spelled += _TERM if terms[at] else roles.get(int(tokens.hashes[at]), _OTHER)
            at += max(terms[at], 1)
        plain[row] = _STATEMENT.fullmatch(spelled) is not None
    return plain


def spare(odds: Floats, plain: Bools, threshold: float) -> Floats:
    return np.where(plain, odds.clip(max=min(_HIGHEST_ODDS, threshold - 1)), odds)


@cache
def _roles() -> dict[int, str]:
    return {
        word: role
        for role, words in reversed(_ROLES.items())
        for word in tokenize(Texts.of(words.split())).hashes.tolist()
    }
