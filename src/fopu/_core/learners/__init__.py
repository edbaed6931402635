"""Models by name: their weights, and how a gradient in the scores changes them."""

from dataclasses import asdict
from typing import Any, cast

from fopu._base.arrays import State
from fopu._base.errors import FopuError
from fopu._core.learners.base import Criterion, Learner, LearnerSettings
from fopu._core.learners.linear import Linear

__all__ = ["Criterion", "Learner", "LearnerSettings", "Linear", "learner_settings", "saved_learner"]

# The paper's offline networks: one output, and no Hedge.
_SHORTHANDS: dict[str, State] = {
    "mlp-offline": {"kind": "mlp", "size": 128, "hedge": False},
    "lstm-offline": {"kind": "lstm", "hedge": False},
}


def learner_settings(learner: str | LearnerSettings | State) -> LearnerSettings:
    """Settings from a shorthand, from what `saved_learner` wrote, or as they are."""
    if not isinstance(learner, str | dict):
        if not hasattr(learner, "build"):
            raise FopuError(f"The learner is a name, Linear, MLP or LSTM; not {learner!r}.")
        return learner
    if isinstance(learner, str):
        learner = _SHORTHANDS.get(learner, {"kind": learner})
    options = dict(learner)
    kind = options.pop("kind")
    if kind == Linear.kind:
        return Linear(**options)
    from fopu._core.learners.networks.settings import LSTM, MLP

    for network in (MLP, LSTM):
        if kind == network.kind:
            return network(**options)
    raise FopuError(f"The learner is linear, mlp, lstm, {' or '.join(_SHORTHANDS)}; not {kind!r}.")


def saved_learner(settings: LearnerSettings) -> State:
    return {"kind": settings.kind, **asdict(cast("Any", settings))}
