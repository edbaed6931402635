"""Fairness-aware online positive-unlabeled learning.

`__init__.pyi` lists the public names. Each is imported when first used, so that the command starts
quickly and no extra is needed before it is used.
"""

import lazy_loader

from fopu._models.older import pickles

__getattr__, _, _names = lazy_loader.attach_stub(__name__, __file__)
# `from fopu import *` must work without PyTorch and River.
__all__ = sorted({*_names} - {"FairPULoss", "RiverClassifier", "pu_score"})
__dir__ = __all__.copy

pickles.answer_old_imports()
