"""`fopu inspect`."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from fopu._cli.printing import say

if TYPE_CHECKING:
    from fopu._models.moderator import Moderator


def inspect(
    model: Annotated[Path, typer.Argument(metavar="MODEL", help="A model file.")],
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON, for programs.")] = False,
) -> None:
    """Show a model's settings and what it has found."""
    from fopu._cli.describing import describe
    from fopu._cli.settings import learning_flags, moderator_flags
    from fopu._models.loading import load
    from fopu._models.moderator import Moderator
    from fopu._models.views import policy_of

    loaded = load(model)
    summary, settings = loaded.summary(), loaded._engine.settings
    flags = moderator_flags(loaded) if isinstance(loaded, Moderator) else learning_flags(settings)
    rules = _rules(loaded) if isinstance(loaded, Moderator) and policy_of(loaded) else {}
    if as_json:
        named = {name.replace("-", "_"): value for name, value in flags.items()}
        say(
            json.dumps(
                {"schema_version": 1, "settings": named, **asdict(summary), **rules}, indent=2
            )
        )
        return
    say(
        describe(
            summary,
            is_rate_given=bool(settings.report_rate or settings.prior),
            of_table=not isinstance(loaded, Moderator),
        )
    )
    for notice in summary.notices:
        say(f"\nWarning: {notice.message}")
    if rules:
        _say_rules(**rules)
    say("\nSettings:")
    for name, value in flags.items():
        say(f"  {name:<18} {value}")


def _rules(model: "Moderator") -> dict[str, Any]:
    thresholds = [{"reason": name, **each._asdict()} for name, each in model.thresholds.items()]
    return {"thresholds": thresholds, "terms": model.terms, "precedents": model.precedents}


def _say_rules(
    thresholds: list[dict[str, Any]], terms: dict[str, list[str]], precedents: dict[str, bool]
) -> None:
    from fopu._cli.describing import counted

    say("\nSet since training, and not part of the figures above:")
    for each in thresholds:
        hiding = "hide nothing" if each["hide"] is None else f"hide above {each['hide']:.3f}"
        say(f"  {each['reason'] or 'thresholds':<18} review above {each['review']:.3f}, {hiding}")
    for name, listed in terms.items():
        say(f"  {f'{name} terms':<18} {', '.join(listed) or 'none'}")
    say(f"  {'precedents':<18} {counted(len(precedents), 'verdict')}")
