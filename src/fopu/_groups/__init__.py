"""From texts or columns to group membership."""

from fopu._groups.lexicon import Lexicon
from fopu._groups.membership import Membership

__all__ = ["Lexicon", "Membership"]
