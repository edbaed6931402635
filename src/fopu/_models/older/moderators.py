"""A text model's state, in any format, as today's.

It goes on reading text as it did, or its weights would not fit.
"""

from functools import partial

from fopu._base.arrays import State
from fopu._models.older.engines import upgraded_engine
from fopu._models.older.precedents import upgraded_policy

_NO_CATEGORIES: State = {"by_reason": False, "renaming": [], "reasons": [], "alone": []}
_NO_CATEGORIES |= dict.fromkeys(["reporters", "panel", "tuner", "last_summary"])


def upgraded_moderator(state: State) -> State:
    base, categories = state.get("base"), _NO_CATEGORIES | (state.get("categories") or {})
    upgraded = partial(upgraded_engine, has_base=bool(base), tuned=bool(categories["tuner"]))
    categories["reasons"] = [[name, upgraded(engine)] for name, engine in categories["reasons"]]
    # A model that never counted its labels' flags has no rare labels.
    categories.setdefault("label_flags", {name: 2**62 for name, _ in categories["reasons"]})
    return {
        "reader": upgraded_reader(state["reader"]),
        "base": base,
        # In format 1 the ledger stood beside the engine.
        "engine": upgraded({"ledger": state.get("ledger")} | state["engine"]),
        "categories": categories,
        "policy": upgraded_policy(state.get("policy")),
    }


def upgraded_reader(reader: State) -> State:
    format_1: State = {"markup": "none", "edition": 1, "guidelines": []}
    format_2 = {"spares_statements": "edition" in reader}
    reader = format_1 | format_2 | reader
    first, *others = reader["encoders"]
    if first["kind"] in ("hashed", "words"):
        first = {"literal": reader["edition"] == 1, "contacts": False} | first
    return reader | {"encoders": [first, *others]}
