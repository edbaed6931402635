"""`fopu inspect`."""

import json
from dataclasses import asdict
from typing import Annotated

from fopu._cli.describing import counted, describe
from fopu._cli.options import Model, option
from fopu._cli.printing import say


def inspect(
    model: Model,
    as_json: Annotated[bool, option("json", None, "Print JSON, for programs.")] = False,
) -> None:
    """Show a model's settings and what it has found."""
    from fopu._cli.settings import learning_flags, moderator_flags
    from fopu._models.loading import load
    from fopu._models.moderator import Moderator
    from fopu._models.views import policy_of

    loaded = load(model)
    summary, settings = loaded.summary(), loaded._engine.settings
    flags = moderator_flags(loaded) if isinstance(loaded, Moderator) else learning_flags(settings)
    ruled = loaded if isinstance(loaded, Moderator) and policy_of(loaded) else None
    if as_json:
        named = {name.replace("-", "_"): value for name, value in flags.items()}
        found = {"schema_version": 1, "settings": named, **asdict(summary)}
        if ruled:
            pairs = [{"reason": name, **it._asdict()} for name, it in ruled.thresholds.items()]
            found |= {"thresholds": pairs, "terms": ruled.terms, "precedents": ruled.precedents}
        say(json.dumps(found, indent=2))
        return
    is_rate_given = bool(settings.report_rate or settings.prior)
    say(describe(summary, is_rate_given=is_rate_given, of_table=not isinstance(loaded, Moderator)))
    for notice in summary.notices:
        say(f"\nWarning: {notice.message}")
    if ruled:
        say("\nSet since training, and not part of the figures above:")
        for reason, pair in ruled.thresholds.items():
            hiding = "hide nothing" if pair.hide is None else f"hide above {pair.hide:.3f}"
            say(f"  {reason or 'thresholds':<18} review above {pair.review:.3f}, {hiding}")
        for name, listed in ruled.terms.items():
            say(f"  {f'{name} terms':<18} {', '.join(listed) or 'none'}")
        say(f"  {'precedents':<18} {counted(len(ruled.precedents), 'verdict')}")
    say("\nSettings:")
    for name, value in flags.items():
        say(f"  {name:<18} {value}")
