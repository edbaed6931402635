"""From users' strings to folded tokens."""

from fopu._text.texts import Texts
from fopu._text.tokens import Tokens, tokenize

__all__ = ["Texts", "Tokens", "tokenize"]
