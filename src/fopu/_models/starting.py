"""The base that a model starts from: what users may give as one, and how it is found again."""

import os
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np

from fopu._base.arrays import Floats, State
from fopu._base.errors import FopuError
from fopu._text.bases import Base, BaseScores, Function, HubClassifier
from fopu._text.bases.guidelines import (
    ENTAILMENT_MODEL,
    GuidelineChoice,
    guidelines_of,
    read_rules,
)
from fopu._text.reader import Reader

if TYPE_CHECKING:
    from fopu._models.categories import Categories
    from fopu._models.moderator import Moderator

BaseChoice: TypeAlias = "Moderator | BaseScores | str | os.PathLike[str] | Callable[..., Any]"

NOT_READY = (
    "The model is not ready: it has no base and too few reports, so a low score does not mean "
    "that a post is safe. Start it with --base unitary/toxic-bert or --guidelines FILE, or give it "
    "reports or verdicts."
)


class ModelBase:
    """Another fopu model. It never learns, so only its weights are held."""

    def __init__(self, name: str, state: State) -> None:
        from fopu._models.moderator import Moderator

        if (state.get("base") or {}).get("kind") in ("scores", "function"):
            raise FopuError(f"The base {name} cannot score a post without help of its own.")
        self.name, self._model = name, Moderator._restore(state)._keep_only_weights()
        self.labels = self._model.reasons

    def log_odds(self, blinded: list[str], written: list[str]) -> Floats:
        categories = self._model._categories
        reader = self._model._reader
        odds = categories.log_odds(
            reader.read_visible(written if reader.identity_blind else blinded)
        )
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


def rewritten(
    reader: Reader, categories: "Categories", choice: GuidelineChoice, model: str | None
) -> Reader:
    """The reader with other guidelines, which the categories then follow."""
    rules = read_rules(choice) if isinstance(choice, str | os.PathLike) else choice
    model = model or next((each.model for each in reader.guidelines), ENTAILMENT_MODEL)
    wanted = guidelines_of(rules, model) if rules else ()
    if not wanted and categories.has_base and reader.base is None:
        raise FopuError("This model starts from its guidelines alone, so it needs at least one.")
    changed = set(wanted) ^ set(reader.guidelines)
    stale = set(filter(None, (categories.renaming(each.name) for each in changed)))
    if taken := (stale & categories.reasons.keys()) - set(categories.guidelines):
        raise FopuError(f"The model has a category {min(taken)!r} already. Choose another name.")
    reader = replace(reader, guidelines=wanted)
    categories.relabel(reader, stale)
    return reader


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
