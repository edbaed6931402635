"""Fairness-aware online positive-unlabeled learning.

The names in `__all__` are the whole public surface. Each is imported when first used, so that the
command starts quickly and no extra is needed before it is used.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from fopu._models.older import pickles

if TYPE_CHECKING:
    from fopu._audit import Audit, audit, compare
    from fopu._audit.rendering import write_report
    from fopu._base.errors import FopuError, FopuWarning
    from fopu._core.decision.aims import FlagBudget, PrecisionTarget
    from fopu._core.learners import Linear
    from fopu._core.learners.networks.settings import LSTM, MLP
    from fopu._core.objective import Fairness
    from fopu._models.classifier import FOPUClassifier
    from fopu._models.loading import load
    from fopu._models.moderator import Moderator
    from fopu._models.policy import ReviewBudget
    from fopu._models.river_classifier import RiverClassifier as RiverClassifier
    from fopu._models.scorer import pu_scorer
    from fopu._models.torch_loss import FairPULoss as FairPULoss
    from fopu._text.bases import BaseScores
    from fopu._text.encoders.doc2vec import Doc2Vec
    from fopu._text.encoders.tokens import Tokens
    from fopu._text.encoders.transformer import Transformer
    from fopu._text.lexicon import Lexicon

# FairPULoss and RiverClassifier are public too. They are left out so that `from fopu import *`
# works without PyTorch and River.
__all__ = [
    "LSTM",
    "MLP",
    "Audit",
    "BaseScores",
    "Doc2Vec",
    "FOPUClassifier",
    "Fairness",
    "FlagBudget",
    "FopuError",
    "FopuWarning",
    "Lexicon",
    "Linear",
    "Moderator",
    "PrecisionTarget",
    "ReviewBudget",
    "Tokens",
    "Transformer",
    "audit",
    "compare",
    "load",
    "pu_scorer",
    "write_report",
]

_HOMES = {
    "_audit": ("Audit", "audit", "compare"),
    "_models.classifier": ("FOPUClassifier",),
    "_text.bases": ("BaseScores",),
    "_text.encoders.doc2vec": ("Doc2Vec",),
    "_text.encoders.tokens": ("Tokens",),
    "_text.encoders.transformer": ("Transformer",),
    "_base.errors": ("FopuError", "FopuWarning"),
    "_text.lexicon": ("Lexicon",),
    "_core.learners": ("Linear",),
    "_core.learners.networks.settings": ("LSTM", "MLP"),
    "_models.loading": ("load",),
    "_models.moderator": ("Moderator",),
    "_core.objective": ("Fairness",),
    "_audit.rendering": ("write_report",),
    # Pickled scorers refer to `pu_score` by this name.
    "_models.scorer": ("pu_scorer", "pu_score"),
    "_core.decision.aims": ("FlagBudget", "PrecisionTarget"),
    "_models.policy": ("ReviewBudget",),
    "_models.river_classifier": ("RiverClassifier",),
    "_models.torch_loss": ("FairPULoss",),
}


def __getattr__(name: str) -> Any:
    for module, names in _HOMES.items():
        if name in names:
            return getattr(import_module(f"fopu.{module}"), name)
    raise AttributeError(f"module 'fopu' has no attribute {name!r}")


def __dir__() -> list[str]:
    return list(__all__)


pickles.answer_old_imports()
