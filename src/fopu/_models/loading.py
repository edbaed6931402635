"""Opening a saved model of either kind."""

import os
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from fopu._base import modelfile
from fopu._base.arrays import State
from fopu._base.errors import FopuError
from fopu._core.settings import Given
from fopu._models.moderator import Moderator

if TYPE_CHECKING:
    from fopu._models.classifier import FOPUClassifier


def load(
    path: str | os.PathLike[str],
    *,
    base: Callable[..., Any] | None = None,
    encoder: Callable[..., Any] | None = None,
    loss: Callable[..., Any] | None = None,
    fairness: Callable[..., Any] | None = None,
) -> "Moderator | FOPUClassifier":
    """Open a model file. It holds only numbers and settings, so no code from it is run.

    If the model's `base` or `encoder` was a function, give it again. A function that was its
    `loss` or `fairness` is needed only to go on learning.
    """
    given = {"base": base, "encoder": encoder, "loss": loss, "fairness": fairness}
    return restore(modelfile.load(path), str(path), given)


def load_moderator(path: str | os.PathLike[str]) -> Moderator:
    model = load(path)
    if not isinstance(model, Moderator):
        raise FopuError(
            f"{path} holds a FOPUClassifier, which reads a table. This needs a text model."
        )
    return model


def restore(state: State, source: str, given: Given | None = None) -> "Moderator | FOPUClassifier":
    with modelfile.restoring(source):
        if state["kind"] == "classifier":
            from fopu._models.classifier import FOPUClassifier

            return FOPUClassifier._restore(state, given)
        if state["kind"] == "moderator":
            return Moderator._restore(state, given)
        raise ValueError("it holds an unknown kind of model")
