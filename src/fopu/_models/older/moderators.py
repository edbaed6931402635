"""A text model's state, in any format, as today's."""

from functools import partial

from fopu._base.arrays import State
from fopu._models.older.engines import upgraded_engine
from fopu._models.older.precedents import upgraded_policy
from fopu._models.older.readers import upgraded_reader


def upgraded_moderator(state: State) -> State:
    categories = state.get("categories")
    tuned = bool(categories and categories["tuner"])
    upgraded = partial(upgraded_engine, has_base=bool(state.get("base")), tuned=tuned)
    if categories:
        reasons = [[name, upgraded(engine)] for name, engine in categories["reasons"]]
        categories = categories | {"reasons": reasons}
    return state | {
        "reader": upgraded_reader(state["reader"]),
        # In format 1 the ledger stood beside the engine.
        "engine": upgraded({"ledger": state.get("ledger")} | state["engine"]),
        "categories": categories,
        "policy": upgraded_policy(state.get("policy")),
    }
