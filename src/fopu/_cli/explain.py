"""`fopu explain`"""

import math
import sys
from pathlib import Path
from typing import Annotated

import typer

from fopu._base.errors import FopuError
from fopu._cli.printing import say
from fopu._cli.startup import limit_blas_threads

_LONGEST_INPUT = 1_000_000
_LONGEST_WORD = 30
_BAR = 20
_NEGLIGIBLE = 0.005


def explain(
    model: Annotated[Path, typer.Argument(metavar="MODEL", help="A model from fopu train.")],
    text: Annotated[str, typer.Argument(metavar="TEXT", help="A post, or - for standard input.")],
    words: Annotated[int, typer.Option(metavar="N", min=1, help="How many words to list.")] = 10,
    reason: Annotated[
        str | None, typer.Option(metavar="NAME", help="Explain this reason's score.")
    ] = None,
    base_score: Annotated[
        float | None, typer.Option(metavar="X", help="For a model trained with --base-score.")
    ] = None,
) -> None:
    """Show which words raised or lowered a post's score."""
    limit_blas_threads()
    from fopu._models.loading import load_moderator

    moderator = load_moderator(model)
    if text == "-":
        content = sys.stdin.buffer.read(_LONGEST_INPUT + 1)
        if len(content) > _LONGEST_INPUT:
            raise FopuError(f"The post is over {_LONGEST_INPUT:,} bytes.")
        text = content.decode(errors="replace")
    found = moderator.assess([text], base_scores=base_score)
    effects = moderator.explain(text, reason, base_score=base_score)
    say(f"Score {_decision(found.score[0], found.flagged[0])}.")
    for name, own in found.reasons.items():
        say(f"  {name} {_decision(own.score[0], own.flagged[0])}")
    if not math.isnan(found.quote_score[0]):
        say(f"What it quotes scores {found.quote_score[0]:.3f}.")
    groups = [
        name for name, member in zip(found.group_names, found.groups[0], strict=True) if member
    ]
    if groups:
        say(f"Mentions {', '.join(groups)}.")

    effects = [each for each in effects if abs(each.effect) >= _NEGLIGIBLE]
    strongest = sorted(effects, key=lambda each: -abs(each.effect))[:words]
    if not strongest:
        say("No word moved the score.")
        return
    say(f"\nWhat each word adds to the log-odds{f' of {reason}' if reason else ''}:")
    for each in sorted(strongest, key=lambda each: -each.effect):
        length = max(1, round(_BAR * abs(each.effect / strongest[0].effect)))
        bar = ("+" if each.effect > 0 else "-") * length
        say(f"  {each.effect:+6.2f}  {bar:<{_BAR}}  {' '.join(each.word.split())[:_LONGEST_WORD]}")


def _decision(score: float, flagged: bool) -> str:
    return f"{score:.3f}: {'flagged' if flagged else 'not flagged'}"
