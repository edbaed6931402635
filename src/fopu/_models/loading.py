"""Opening a saved model of either kind."""

import os
from typing import TYPE_CHECKING

from fopu._base import modelfile
from fopu._base.arrays import State
from fopu._base.errors import FopuError
from fopu._models.moderator import Moderator

if TYPE_CHECKING:
    from fopu._models.classifier import FOPUClassifier


def load(path: str | os.PathLike[str]) -> "Moderator | FOPUClassifier":
    """Open a model file. It holds only numbers and settings, so no code from it is run."""
    return restore(modelfile.load(path), str(path))


def load_moderator(path: str | os.PathLike[str]) -> Moderator:
    model = load(path)
    if not isinstance(model, Moderator):
        raise FopuError(
            f"{path} holds a FOPUClassifier, which reads numbers. This needs a text model."
        )
    return model


def restore(state: State, source: str) -> "Moderator | FOPUClassifier":
    try:
        if state["kind"] == "classifier":
            from fopu._models.classifier import FOPUClassifier

            return FOPUClassifier._restore(state)
        if state["kind"] == "moderator":
            return Moderator._restore(state)
        raise ValueError("it holds an unknown kind of model")
    except FopuError as error:
        raise FopuError(f"Cannot open {source}: {error}") from error
    except (LookupError, TypeError, ValueError, AttributeError, ArithmeticError) as error:
        raise FopuError(f"{source} is damaged: {type(error).__name__}: {error}") from error
