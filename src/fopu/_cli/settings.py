"""A model's settings as the options that choose them, and back."""

from dataclasses import replace
from pathlib import Path
from typing import Any, TypeAlias

from fopu._base.errors import FopuError
from fopu._core.aims import FlagBudget, PrecisionTarget
from fopu._core.learners import learner_settings
from fopu._core.objective import Fairness
from fopu._core.objective.own import name_of
from fopu._core.settings import Settings
from fopu._models.moderator import Moderator
from fopu._text.bases import BaseScores, HubClassifier
from fopu._text.bases.guidelines import read_rules
from fopu._text.lexicon import Lexicon
from fopu._text.pretrained import source_of

# By the option's name, without its dashes. One that was not given is absent.
Flags: TypeAlias = dict[str, Any]

_THRESHOLDS: dict[str, Any] = {
    "threshold": lambda aim: aim,
    "flag-budget": FlagBudget,
    "precision": PrecisionTarget,
}
_PLAIN = (
    "encoder",
    "risk",
    "loss",
    "report-rate",
    "prior",
    "identity-blind",
    "seed",
    "markup",
    "by-reason",
    "base",
    "guidelines",
    "entailment-model",
    "fine-tune",
)


def new_model(flags: Flags) -> Moderator:
    options = learning_options(flags)
    if "base-score" in flags:
        if "base" in flags:
            raise FopuError("Give --base or --base-score, not both: a model has one base.")
        options["base"] = BaseScores(flags["base-score"], _scale(flags.get("base-scale")))
    elif "base-scale" in flags:
        raise FopuError("--base-scale goes with --base-score.")
    options["base_labels"] = flags.get("base-label", ())
    if "reasons" in flags:
        options["reasons"] = flags["reasons"]
    if "lexicon" in flags:
        options["lexicon"] = _lexicon(flags["lexicon"])
    return Moderator(**options)


def learning_options(flags: Flags) -> dict[str, Any]:
    """The arguments that a model of text and one of a table both take."""
    options = {name.replace("-", "_"): flags[name] for name in _PLAIN if name in flags}
    aims = [name for name in _THRESHOLDS if name in flags]
    if len(aims) > 1:
        raise FopuError(f"Give --{aims[0]} or --{aims[1]}, not both: each sets the threshold.")
    if aims:
        options["threshold"] = _THRESHOLDS[aims[0]](flags[aims[0]])
    learner: Any = learner_settings(flags.get("model", "linear"))
    if "optimizer" in flags:
        learner = replace(learner, optimizer=flags["optimizer"])
    fairness = Fairness(flags.get("fairness", "eod"))
    if "fairness-strength" in flags:
        fairness = replace(fairness, strength=flags["fairness-strength"])
    return options | {"learner": learner, "fairness": fairness}


def check_unchanged(model: Moderator, flags: Flags, path: str) -> None:
    """A resumed model keeps its settings, so an option may only repeat them."""
    held = moderator_flags(model)
    for name, value in flags.items():
        if name == "lexicon":
            given = _lexicon(value)
            is_same = (given and given.terms) == (model.lexicon and model.lexicon.terms)
        elif name == "guidelines":
            is_same = read_rules(value) == model.guidelines
        elif name in ("base", "entailment-model", "fine-tune"):
            is_same = held.get(name) in (value, source_of(value), Path(value).name)
        elif name == "base-scale":
            is_same = _scale(value) == _scale(held.get(name))
        else:
            is_same = value == held.get(name)
        if not is_same and name == "reasons":
            raise FopuError(
                f"{path} merges and skips reasons in another way, and a resumed model keeps its "
                "settings. Leave out --merge-reasons and --skip-reason, or train a new model."
            )
        if not is_same:
            trained = f"with --{name} {held[name]}" if name in held else f"without --{name}"
            raise FopuError(
                f"{path} was trained {trained}, and a resumed model keeps its settings. "
                f"Leave --{name} out, or train a new model."
            )


def moderator_flags(model: Moderator) -> Flags:
    flags: Flags = {
        "encoder": model._reader.name,
        "lexicon": ", ".join(model.lexicon.names) if model.lexicon else "none",
        "markup": model._reader.markup,
    }
    if isinstance(base := model._reader.base, BaseScores):
        flags["base-score"] = base.name
        if isinstance(base.scale, tuple):
            flags["base-scale"] = "{:g}..{:g}".format(*base.scale)
        elif base.scale:
            flags["base-scale"] = base.scale
    elif base:
        flags["base"] = base.name
    if isinstance(base, HubClassifier):
        flags |= {"base-label": list(base.abusive), "base-revision": base.revision}
    if guidelines := model._reader.guidelines:
        flags["guidelines"] = "; ".join(f"{it.name}: {it.description}" for it in guidelines)
        flags["entailment-model"] = guidelines[0].model
    if tuner := model._categories.opinions.tuner:
        flags["fine-tune"] = tuner.name
    if model._categories.by_reason:
        flags["by-reason"] = True
    if targets := model._categories.renaming.targets:
        flags["reasons"] = targets
    flags["identity-blind"] = model._reader.identity_blind
    return flags | learning_flags(model._engine.settings)


def learning_flags(settings: Settings) -> Flags:
    aim = settings.threshold
    is_online = getattr(settings.learner, "hedge", True)
    flags = {
        "model": settings.learner.kind + ("" if is_online else "-offline"),
        "optimizer": getattr(settings.learner, "optimizer", None),
        "risk": settings.risk,
        "loss": name_of(settings.loss),
        "fairness": name_of(settings.fairness.constraint),
        "fairness-strength": settings.fairness.strength,
        "report-rate": settings.report_rate,
        "prior": settings.prior,
        "threshold": aim if isinstance(aim, str | float) else None,
        "flag-budget": aim.share if isinstance(aim, FlagBudget) else None,
        "precision": aim.precision if isinstance(aim, PrecisionTarget) else None,
        "seed": settings.seed,
    }
    return {name: value for name, value in flags.items() if value is not None}


def _scale(spelled: str | None) -> Any:
    if spelled is None or spelled == "log-odds":
        return spelled
    try:
        low, high = map(float, spelled.split(".."))
    except ValueError:
        raise FopuError(f"--base-scale is like 0..100, or log-odds; not {spelled!r}.") from None
    return low, high


def _lexicon(name: str) -> Lexicon | None:
    if name == "none":
        return None
    return Lexicon.identity() if name == "identity" else Lexicon.read(name)
