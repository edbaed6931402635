"""Opening the pickles of release 19fd98a, which named private classes.

Those classes are gone. Stand-ins take in their attributes, and `format_1_state` turns these into
what a model file of that release would have held.
"""

import sys
from importlib import import_module
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any, Self

_OLD_FOLDERS = ("_classifier", "_engine", "_learners", "_objective", "_scorer", "_tally")
_RATES = ("rows", "mass", "flagged", "softly_flagged", "baseline")


class StandIn:
    """Any old class. Pickle sets an object's attributes, and passes a named tuple's fields."""

    fields: tuple[Any, ...]

    def __new__(cls, *fields: Any) -> Self:
        stand_in = super().__new__(cls)
        stand_in.fields = fields
        return stand_in


class _OldModules:
    """Answers pickle's imports of the modules that are gone."""

    def find_spec(self, name: str, *_: object) -> ModuleSpec | None:
        if name.startswith("fopu.") and name.split(".")[1] in _OLD_FOLDERS:
            return ModuleSpec(name, self, is_package=True)  # type: ignore[arg-type]
        return None

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        vars(module)["__getattr__"] = _old_name


def _old_name(name: str) -> Any:
    if name.startswith("_"):
        raise AttributeError(name)
    return getattr(import_module("fopu"), name, StandIn)


def answer_old_imports() -> None:
    sys.meta_path.append(_OldModules())


def format_1_state(engine: Any, scaler: Any) -> dict[str, Any]:
    settings = vars(engine.settings).copy()
    settings.pop("fields", None)
    settings["learner"] = {"kind": settings["learner"].kind, **vars(settings["learner"])}
    settings["fairness"] = vars(settings["fairness"])
    settings["threshold"] = getattr(settings["threshold"], "__dict__", settings["threshold"])
    return {
        "engine": {
            "width": engine.width,
            "settings": settings,
            "visible_groups": [],
            "learner": _learner(engine.learner),
            "heads": {str(head): _head(*_fields(each)) for head, each in engine._heads.items()},
            "monitor": _monitor(vars(engine.monitor)),
            "stepped_rows": engine.stepped_rows,
        },
        "scaler": {
            "mode": scaler._mode,
            "spread": scaler._spread,
            "rows": scaler._rows,
            "columns": [scaler._mean, scaler._squares, scaler._reach],
        },
    }


def _fields(named_tuple: Any) -> Any:
    return getattr(named_tuple, "fields", named_tuple)


def _learner(learner: Any) -> dict[str, Any]:
    state = {name.removeprefix("_"): value for name, value in vars(learner).items()}
    if "table" in state:
        state["table"] = state["table"][:, :3]
    if state.get("architecture"):
        state["reads"] = state["architecture"].reads
    return state


def _head(negative_risk: float, rates: Any, steering: Any) -> dict[str, Any]:
    return {
        "negative_risk": negative_risk,
        "rates": dict(zip(_RATES, _fields(rates), strict=True)),
        "steering": dict(zip(("mass", "flagged"), _fields(steering), strict=True)),
    }


def _monitor(attributes: dict[str, Any]) -> dict[str, Any]:
    state = {name.removeprefix("_"): value for name, value in attributes.items()}
    state |= {name: state[name].counts for name in ("tally", "recent", "peaks")}
    if "current" not in state:  # pickled after learning, before anything was scored
        return state | {"current": None}
    estimates, cuts, _ = _fields(state["current"])
    (overall, groups, brigaded, doubt), (cut, _) = _fields(estimates), _fields(cuts)
    curves = [_fields(curve) for curve in (overall, *groups)]
    current = {"curves": curves, "brigaded": brigaded, "doubt": doubt, "cuts": [cut]}
    return state | {"current": current | {"passage_margin": None}}
