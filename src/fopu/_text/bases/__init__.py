"""What a model can start from: the judgement of another classifier."""

from fopu._text.bases.column import BaseScores
from fopu._text.bases.function import Function
from fopu._text.bases.hub import HubClassifier
from fopu._text.bases.kind import Base, TextBase, log_odds_of

__all__ = ["Base", "BaseScores", "Function", "HubClassifier", "TextBase", "log_odds_of"]
