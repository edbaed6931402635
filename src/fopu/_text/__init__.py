"""From users' strings to folded tokens."""

from fopu._text.texts import Edit, Texts, edited
from fopu._text.tokens import Tokens, tokenize

__all__ = ["Edit", "Texts", "Tokens", "edited", "tokenize"]
