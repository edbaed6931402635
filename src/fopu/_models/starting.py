"""The base that a model starts from: what users may give as one, and how it is found again."""

import os
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np

from fopu._base.arrays import Floats, State
from fopu._base.errors import FopuError
from fopu._text.bases import Base, BaseScores, Function, HubClassifier

if TYPE_CHECKING:
    from fopu._models.moderator import Moderator

BaseChoice: TypeAlias = "Moderator | BaseScores | str | os.PathLike[str] | Callable[..., Any]"


class ModelBase:
    """Another fopu model. It is held as it was when it was given, and never learns."""

    def __init__(self, name: str, state: State) -> None:
        from fopu._models.moderator import Moderator

        if (state.get("base") or {}).get("kind") in ("scores", "function"):
            raise FopuError(f"The base {name} cannot score a post without help of its own.")
        self.name, self._model = name, Moderator._restore(state)
        self.labels = self._model.reasons

    def log_odds(self, texts: list[str]) -> Floats:
        categories = self._model._categories
        odds = categories.log_odds(self._model._reader.read_visible(texts))
        above = {name: odds[name] - engine.threshold for name, engine in categories.engines.items()}
        any_kind = np.max([above[name] for name in categories.deciding], axis=0)
        return np.column_stack([any_kind, *(above[name] for name in self.labels)])

    def state(self) -> State:
        return {"kind": "model", "name": self.name, "model": self._model._state()}


def base_of(choice: BaseChoice, labels: Sequence[str] = ()) -> Base:
    from fopu._models.loading import load_moderator
    from fopu._models.moderator import Moderator

    name = "a fopu model"
    if isinstance(choice, str | os.PathLike):
        path = Path(choice)
        if not (path.is_file() or path.suffix == ".fopu"):
            return HubClassifier.of(str(choice), [labels] if isinstance(labels, str) else labels)
        name, choice = path.name, load_moderator(path)
    if labels:
        raise FopuError("Labels can be chosen only of a Hugging Face classifier.")
    if isinstance(choice, Moderator):
        return ModelBase(name, choice._state())
    if isinstance(choice, BaseScores):
        return choice
    if not callable(choice):
        raise FopuError(
            "A base is a Moderator or its file, a Hugging Face name or folder, a function, or "
            f"fopu.BaseScores(); not {type(choice).__name__}."
        )
    return Function(choice)


def restored_base(state: State | None, function: Callable[..., Any] | None) -> Base | None:
    """`function` is the user's, for a model whose base was one."""
    if function and (state is None or state["kind"] != "function"):
        raise FopuError("Its base is not a function, so leave `base=` out.")
    if state is None:
        return None
    name = str(state["name"])
    if state["kind"] == "function":
        if function is None:
            raise FopuError(
                f"Its base is the Python function {name}, which no file can hold. Open it in "
                "Python, with fopu.load(path, base=the_function)."
            )
        if not (given := Function(function)).is_like(state):
            raise FopuError(f"It learned from {name}, and {given.name} gives other scores.")
        return given
    if state["kind"] == "model":
        return ModelBase(name, state["model"])
    if state["kind"] == "scores":
        return BaseScores(name, state["scale"])
    return HubClassifier.restore(state)
