"""`fopu inspect`."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from fopu._cli.printing import say
from fopu._cli.startup import limit_blas_threads


def inspect(
    model: Annotated[Path, typer.Argument(metavar="MODEL", help="A model file.")],
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON, for programs.")] = False,
) -> None:
    """Show a model's settings and what it has found."""
    limit_blas_threads()
    from fopu._cli.describing import describe
    from fopu._cli.settings import learning_flags, moderator_flags
    from fopu._models.loading import load
    from fopu._models.moderator import Moderator

    loaded = load(model)
    summary, settings = loaded.summary(), loaded._engine.settings
    flags = moderator_flags(loaded) if isinstance(loaded, Moderator) else learning_flags(settings)
    if as_json:
        named = {name.replace("-", "_"): value for name, value in flags.items()}
        say(json.dumps({"schema_version": 1, "settings": named, **asdict(summary)}, indent=2))
        return
    say(describe(summary, is_rate_given=bool(settings.report_rate or settings.prior)))
    for notice in summary.notices:
        say(f"\nWarning: {notice.message}")
    say("\nSettings:")
    for name, value in flags.items():
        say(f"  {name:<18} {value}")
