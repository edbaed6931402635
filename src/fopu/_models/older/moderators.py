"""A text model's state, in any format, as today's."""

from fopu._base.arrays import State
from fopu._models.older.precedents import upgraded_policy
from fopu._models.older.readers import upgraded_reader


def upgraded_moderator(state: State) -> State:
    return state | {
        "reader": upgraded_reader(state["reader"]),
        "policy": upgraded_policy(state.get("policy")),
    }
