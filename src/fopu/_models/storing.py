"""A text model's categories as data, and back. Its base may be such a model too."""

from dataclasses import asdict, replace

import numpy as np

from fopu._base.arrays import Floats, State
from fopu._base.errors import FopuError
from fopu._core.engine import Engine
from fopu._core.findings.summary import Summary
from fopu._core.layout import Layout
from fopu._core.settings import Given
from fopu._models.categories import MOST_REASONS, Categories, layout_of
from fopu._models.older.moderators import upgraded_moderator
from fopu._models.panel import Panel
from fopu._models.reasons import Renaming, reason_name
from fopu._text.bases import Base, BaseScores, HubClassifier
from fopu._text.functions import BaseFunction
from fopu._text.reader import Reader


def packed(categories: Categories) -> State:
    reader, opinions = categories.reader, categories.opinions
    return {
        "kind": "moderator",
        "reader": reader.state(),
        "base": reader.base and reader.base.state(),
        "engine": categories.overall.state(),
        "categories": {
            "by_reason": categories.by_reason,
            "renaming": list(categories.renaming.targets.items()),
            "reasons": [[name, engine.state()] for name, engine in categories.reasons.items()],
            "alone": list(categories.alone),
            "label_flags": dict(opinions.flags),
            "reporters": categories.reporters.state(),
            "panel": opinions.panel and opinions.panel.state(),
            "tuner": opinions.tuner and opinions.tuner.state(),
            "last_summary": categories.last_summary and asdict(categories.last_summary),
        },
    }


def unpacked(state: State, given: Given) -> Categories:
    """From today's format. `given` has the user's functions."""
    for role, part in (("base", state["base"]), ("encoder", state["reader"]["encoders"][-1])):
        if given.get(role) and not (part and part["kind"] == "function"):
            raise FopuError(f"Its {role} is not a function, so leave `{role}=` out.")
    saved, tuner = state["categories"], None
    reader = Reader.restore(state["reader"], given.get("encoder"))
    reader.base = state["base"] and _restored_base(state["base"], given)
    if saved["tuner"]:
        from fopu._models.fine_tuning import Tuner

        reader.keeps_words, tuner = True, Tuner.restore(saved["tuner"])
    # Guidelines that came later are no part of the overall score.
    first = reader.guidelines if Layout.restore(state["engine"]["layout"]).has_base else ()
    overall = _engine(state["engine"], layout_of(replace(reader, guidelines=first)), given)
    panel = saved["panel"] and Panel.restore(reader, saved["panel"])
    renaming = Renaming.of(dict(saved["renaming"]))
    categories = Categories(reader, overall, renaming, bool(saved["by_reason"]), tuner, panel)
    for name, own in saved["reasons"][: MOST_REASONS + 1]:
        categories.reasons[reason_name(name)] = _engine(own, categories.layout(name), given)
    categories.alone = [name for name in categories.guidelines if name in saved["alone"]]
    categories.opinions.flags.update({name: int(it) for name, it in saved["label_flags"].items()})
    categories.last_summary = saved["last_summary"] and Summary.restore(saved["last_summary"])
    if saved["reporters"]:
        categories.reporters.restore(saved["reporters"])
    return categories


class ModelBase:
    """Another fopu model. It never learns, so only its weights are held."""

    def __init__(self, name: str, state: State) -> None:
        if state["kind"] != "moderator":
            raise FopuError("A base must be a text model, and this one reads a table.")
        if (state.get("base") or {}).get("kind") in ("scores", "function"):
            raise FopuError(f"The base {name} cannot score a post without help of its own.")
        self._categories = categories = unpacked(upgraded_moderator(state), {})
        if not categories.last_summary:
            categories.keep_only_weights(categories.summary())
        self.name, self.labels = name, tuple(categories.reasons)

    def log_odds(self, blinded: list[str], written: list[str]) -> Floats:
        reader, categories = self._categories.reader, self._categories
        texts = written if reader.identity_blind else blinded
        odds = categories.log_odds(reader.read_visible(texts))
        above = {name: odds[name] - engine.threshold for name, engine in categories.engines.items()}
        any_kind = np.max([above[name] for name in categories.deciding], axis=0)
        return np.column_stack([any_kind, *(above[name] for name in self.labels)])

    def state(self) -> State:
        return {"kind": "model", "name": self.name, "model": packed(self._categories)}


def _engine(state: State, wanted: Layout, given: Given) -> Engine:
    """The kernels trust that an engine's weights are for the features that they are given."""
    layout = replace(Layout.restore(state["layout"]), base_learns=wanted.base_learns)
    if replace(layout, parts=wanted.parts) != wanted or layout.parts.keys() != wanted.parts.keys():
        raise ValueError("its weights are not for its encoder, lexicon and base")
    return Engine.restore(state | {"layout": layout.state()}, given)


def _restored_base(state: State, given: Given) -> Base:
    name = str(state["name"])
    if state["kind"] == "function":
        return BaseFunction.restore(state, given.get("base"))
    if state["kind"] == "model":
        return ModelBase(name, state["model"])
    if state["kind"] == "scores":
        return BaseScores(name, state["scale"])
    return HubClassifier(name, str(state["revision"]), tuple(map(str, state["abusive"])))
