"""What a model can start from: another classifier's judgement, and written guidelines."""

from typing import TypeAlias

from fopu._text.bases.column import BaseScores
from fopu._text.bases.function import Function
from fopu._text.bases.guidelines import Guideline, guidelines_of
from fopu._text.bases.hub import HubClassifier
from fopu._text.bases.kind import Opinion, TextBase

Base: TypeAlias = TextBase | BaseScores | HubClassifier

__all__ = [
    "Base",
    "BaseScores",
    "Function",
    "Guideline",
    "HubClassifier",
    "Opinion",
    "TextBase",
    "guidelines_of",
]
