"""`fopu explain`"""

import math
import sys
from itertools import compress
from typing import Annotated

import typer

from fopu._base.errors import FopuError, warn
from fopu._cli import tabular
from fopu._cli.grouping import with_groups
from fopu._cli.options import Model, optional
from fopu._cli.printing import say

_LONGEST_INPUT = 1_000_000
_LONGEST_WORD = 30
_TEXT = "A post, or - for standard input; or a table's file."
_BAR = 20
_NEGLIGIBLE = 0.005


@with_groups
def explain(
    model: Model,
    text: Annotated[str, typer.Argument(metavar="TEXT", help=_TEXT)],
    words: int = optional("N", "How many words to list.", 10, min=1),
    row: int = optional("N", "Which row of a table.", 1, min=1),
    reason: str | None = optional("NAME", "Explain this reason's score."),
    base_score: float | None = optional("X", "For a model trained with --base-score."),
) -> None:
    """Show which words, or which cells of a row, raised or lowered a score."""
    from fopu._models.loading import load
    from fopu._models.moderator import Moderator
    from fopu._models.starting import NOT_READY

    moderator = load(model)
    if not isinstance(moderator, Moderator):
        score, flagged, cells = tabular.explained(moderator, text, row)
        say(f"Row {row:,} scores {_decision(score, flagged)}.")
        _say_effects(list(cells.items()), words, "cell", " of an average row")
        return
    if text == "-":
        content = sys.stdin.buffer.read(_LONGEST_INPUT + 1)
        if len(content) > _LONGEST_INPUT:
            raise FopuError(f"The post is over {_LONGEST_INPUT:,} bytes.")
        text = content.decode(errors="replace")
    found = moderator.assess([text], base_scores=base_score)
    effects = Moderator.explain(moderator, text, reason, base_score=base_score)
    if not moderator.ready:
        warn(NOT_READY)
    say(f"Score {_decision(found.score[0], found.flagged[0])}.")
    for name, own in found.reasons.items():
        say(f"  {name} {_decision(own.score[0], own.flagged[0])}")
    if not math.isnan(found.quote_score[0]):
        say(f"What it quotes scores {found.quote_score[0]:.3f}.")
    if groups := list(compress(found.group_names, found.groups[0])):
        say(f"Mentions {', '.join(groups)}.")

    by_word = [(each.word[:_LONGEST_WORD], each.effect) for each in effects]
    _say_effects(by_word, words, "word", f" of {reason}" if reason else "")


def _say_effects(effects: list[tuple[str, float]], most: int, noun: str, whose: str) -> None:
    effects = [each for each in effects if abs(each[1]) >= _NEGLIGIBLE]
    strongest = sorted(effects, key=lambda each: -abs(each[1]))[:most]
    if not strongest:
        say(f"No {noun} moved the score.")
        return
    say(f"\nWhat each {noun} adds to the log-odds{whose}:")
    for name, effect in sorted(strongest, key=lambda each: -each[1]):
        bar = ("+" if effect > 0 else "-") * max(1, round(_BAR * abs(effect / strongest[0][1])))
        say(f"  {effect:+6.2f}  {bar:<{_BAR}}  {' '.join(name.split())}")


def _decision(score: float, flagged: bool) -> str:
    return f"{score:.3f}: {'flagged' if flagged else 'not flagged'}"
