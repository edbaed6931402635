"""Fairness-aware online positive-unlabeled learning.

The names in `__all__` are the whole public surface. Each is imported when first used, so that the
command starts quickly and no extra is needed before it is used.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from fopu import _old_pickles

if TYPE_CHECKING:
    from fopu._auditing import Audit, audit
    from fopu._classifier import FOPUClassifier
    from fopu._encoders.doc2vec import Doc2Vec
    from fopu._encoders.tokens import Tokens
    from fopu._encoders.transformer import Transformer
    from fopu._errors import FopuError, FopuWarning
    from fopu._groups import Lexicon
    from fopu._learners import Linear
    from fopu._learners.networks import LSTM, MLP
    from fopu._loading import load
    from fopu._moderator import Moderator
    from fopu._objective import Fairness
    from fopu._rendering import write_report
    from fopu._scorer import pu_scorer
    from fopu._tally import FlagBudget, PrecisionTarget
    from fopu._torch_loss import FairPULoss as FairPULoss

# FairPULoss is public too. It is left out so that `from fopu import *` works without PyTorch.
__all__ = [
    "LSTM",
    "MLP",
    "Audit",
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
    "Tokens",
    "Transformer",
    "audit",
    "load",
    "pu_scorer",
    "write_report",
]

_HOMES = {
    "_auditing": ("Audit", "audit"),
    "_classifier": ("FOPUClassifier",),
    "_encoders.doc2vec": ("Doc2Vec",),
    "_encoders.tokens": ("Tokens",),
    "_encoders.transformer": ("Transformer",),
    "_errors": ("FopuError", "FopuWarning"),
    "_groups": ("Lexicon",),
    "_learners": ("Linear",),
    "_learners.networks": ("LSTM", "MLP"),
    "_loading": ("load",),
    "_moderator": ("Moderator",),
    "_objective": ("Fairness",),
    "_rendering": ("write_report",),
    "_scorer": ("pu_scorer", "pu_score"),  # a pickled scorer refers to the second
    "_tally": ("FlagBudget", "PrecisionTarget"),
    "_torch_loss": ("FairPULoss",),
}


def __getattr__(name: str) -> Any:
    for module, names in _HOMES.items():
        if name in names:
            return getattr(import_module(f"fopu.{module}"), name)
    raise AttributeError(f"module 'fopu' has no attribute {name!r}")


def __dir__() -> list[str]:
    return list(__all__)


_old_pickles.answer_old_imports()
