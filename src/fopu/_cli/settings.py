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
from fopu._models.views import origins, parts_of
from fopu._text.bases import BaseScores, HubClassifier
from fopu._text.bases.guidelines import read_rules
from fopu._text.lexicon import Lexicon
from fopu._text.pretrained import source_of

# By the option's name, without its dashes. One that was not given is absent.
Flags: TypeAlias = dict[str, Any]

_AIMS: Flags = {"threshold": lambda it: it, "flag-budget": FlagBudget, "precision": PrecisionTarget}


def new_model(flags: Flags) -> Moderator:
    options = learning_options(flags)
    if "base-score" in flags:
        if "base" in flags:
            raise FopuError("Give --base or --base-score, not both: a model has one base.")
        scale = _scale(options.pop("base_scale", None))
        options["base"] = BaseScores(options.pop("base_score"), scale)
    elif "base-scale" in flags:
        raise FopuError("--base-scale goes with --base-score.")
    if "lexicon" in flags:
        options["lexicon"] = _lexicon(flags["lexicon"])
    return Moderator(base_labels=options.pop("base_label", ()), **options)


def learning_options(flags: Flags) -> dict[str, Any]:
    """The arguments of a model of text or of a table. Most have their options' names."""
    options = {name.replace("-", "_"): it for name, it in flags.items() if name not in _AIMS}
    if len(aims := [name for name in _AIMS if name in flags]) > 1:
        raise FopuError(f"Give --{aims[0]} or --{aims[1]}, not both: each sets the threshold.")
    if aims:
        options["threshold"] = _AIMS[aims[0]](flags[aims[0]])
    learner: Any = learner_settings(options.pop("model", "linear"))
    if "optimizer" in options:
        learner = replace(learner, optimizer=options.pop("optimizer"))
    fairness = Fairness(options.pop("fairness", "eod"))
    if "fairness_strength" in options:
        fairness = replace(fairness, strength=options.pop("fairness_strength"))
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
        if not is_same:
            trained = f"with --{name} {held[name]}" if name in held else f"without --{name}"
            if name == "reasons":
                trained, name = "with other reasons merged", "merge-reasons and --skip-reason"
            raise FopuError(
                f"{path} was trained {trained}, and a resumed model keeps its settings. "
                f"Leave --{name} out, or train a new model."
            )


def moderator_flags(model: Moderator) -> Flags:
    reader, categories = parts_of(model)
    flags: Flags = {
        "encoder": reader.name,
        "lexicon": ", ".join(model.lexicon.names) if model.lexicon else "none",
        "markup": reader.markup,
    }
    if isinstance(base := reader.base, BaseScores):
        scale = "{:g}..{:g}".format(*base.scale) if isinstance(base.scale, tuple) else base.scale
        flags |= {"base-score": base.name, "base-scale": scale}
    elif base:
        flags["base"] = base.name
    if isinstance(base, HubClassifier):
        flags |= {"base-label": list(base.abusive), "base-revision": base.revision}
    if guidelines := reader.guidelines:
        flags["guidelines"] = "; ".join(f"{it.name}: {it.description}" for it in guidelines)
        flags["entailment-model"] = guidelines[0].model
    flags["fine-tune"] = origins(model)[1]
    flags["by-reason"] = categories.by_reason or None
    flags["reasons"] = categories.renaming.targets or None
    flags["identity-blind"] = reader.identity_blind
    return _set(flags) | learning_flags(categories.overall.settings)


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
    return _set(flags)


def _set(flags: Flags) -> Flags:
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
