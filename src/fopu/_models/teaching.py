"""Verdicts that a moderator gave on picked posts, and how a model takes them in."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from fopu._models.moderator import Moderator
from fopu._models.reports import Reports
from fopu._models.views import parts_of
from fopu._text import Texts


class Answer(NamedTuple):
    text: str
    upheld: bool
    reason: str | None = None
    base_score: float | None = None


def teach(model: Moderator, answers: Sequence[Answer]) -> None:
    """A verdict corrects a post that the model has learned. Any other post is learned with it."""
    categories, keys = parts_of(model)[1], Texts.of([each.text for each in answers]).keys()
    is_known = categories.overall.window.holds(keys)
    if known := [each for each, yes in zip(answers, is_known, strict=True) if yes]:
        categories.note_picked(keys[is_known])
        model.correct(**_arguments(model, known))
    if new := [each for each, yes in zip(answers, is_known, strict=True) if not yes]:
        scores = None if new[0].base_score is None else [each.base_score for each in new]
        model.learn(**_arguments(model, new), base_scores=scores)
        categories.note_picked(keys[~is_known], in_stream=False)


def _arguments(model: Moderator, answers: Sequence[Answer]) -> dict[str, Any]:
    """A post that is fine breaks no rule. One that is upheld teaches the reason that was given."""
    rulings = [
        (row, reason, each.upheld)
        for row, each in enumerate(answers)
        for reason in ([each.reason] if each.upheld else model.reasons)
        if reason
    ]
    rows, reasons, verdicts = zip(*rulings, strict=True) if rulings else [()] * 3
    return {
        "texts": [each.text for each in answers],
        "verdicts": np.array([each.upheld for each in answers], np.float64),
        "reports": Reports.of(rows, [None] * len(rows), reasons, verdicts, weights=0),
    }
