"""A text model's reader and categories as data, and back. Its base may be such a model too."""

from collections.abc import Callable
from typing import Any

import numpy as np

from fopu._base.arrays import Floats, State
from fopu._base.errors import FopuError
from fopu._core.engine import Engine
from fopu._core.layout import Layout
from fopu._core.settings import Given
from fopu._models.categories import Categories
from fopu._models.older.moderators import upgraded_moderator
from fopu._text.bases import Base, BaseScores, Function, HubClassifier
from fopu._text.reader import Reader


def packed(reader: Reader, categories: Categories) -> State:
    return {
        "kind": "moderator",
        "reader": reader.state(),
        "base": reader.base and reader.base.state(),
        "engine": categories.overall.state(),
        "categories": categories.state(),
    }


def unpacked(state: State, given: Given) -> tuple[Reader, Categories]:
    """From today's format."""
    base = _restored_base(state.get("base"), given.get("base"))
    categories = state.get("categories")
    is_tuned = bool(categories and categories["tuner"])
    reader = Reader.restore(state["reader"], base, is_tuned, given.get("encoder"))
    layout = Layout.restore(state["engine"]["layout"])
    names = reader.lexicon.names if reader.lexicon else ()
    if (layout.width, layout.visible_groups, layout.text) != (reader.width, names, True):
        raise ValueError("its weights are not for its encoder and lexicon")
    has_base = bool(base or (reader.guidelines and layout.has_base))  # or they came later
    if (layout.has_base, layout.tuned) != (has_base, is_tuned):
        raise ValueError("its score is not made of the parts that it has")
    return reader, Categories.restore(Engine.restore(state["engine"], given), categories, reader)


class ModelBase:
    """Another fopu model. It never learns, so only its weights are held."""

    def __init__(self, name: str, state: State) -> None:
        if state["kind"] != "moderator":
            raise FopuError("A base must be a text model, and this one reads a table.")
        if (state.get("base") or {}).get("kind") in ("scores", "function"):
            raise FopuError(f"The base {name} cannot score a post without help of its own.")
        self.name = name
        self._reader, self._categories = unpacked(upgraded_moderator(state), {})
        if not self._categories.last_summary:
            self._categories.keep_only_weights(self._categories.summary())
        self.labels = tuple(self._categories.reasons)

    def log_odds(self, blinded: list[str], written: list[str]) -> Floats:
        reader, categories = self._reader, self._categories
        texts = written if reader.identity_blind else blinded
        odds = categories.log_odds(reader.read_visible(texts))
        above = {name: odds[name] - engine.threshold for name, engine in categories.engines.items()}
        any_kind = np.max([above[name] for name in categories.deciding], axis=0)
        return np.column_stack([any_kind, *(above[name] for name in self.labels)])

    def state(self) -> State:
        return {"kind": "model", "name": self.name, "model": packed(self._reader, self._categories)}


def _restored_base(state: State | None, function: Callable[..., Any] | None) -> Base | None:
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
