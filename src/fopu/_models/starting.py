"""What users may give a model to start from, and what it says while it has nothing."""

import os
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeAlias

from fopu._base import modelfile
from fopu._base.errors import FopuError
from fopu._core.findings.summary import Notice
from fopu._models.storing import ModelBase
from fopu._text.bases import Base, BaseScores, HubClassifier
from fopu._text.functions import BaseFunction

BaseChoice: TypeAlias = BaseScores | str | os.PathLike[str] | Callable[..., Any]

_CURE = "A base works from the first post: start with --base unitary/toxic-bert."
NOT_READY = (
    "The model is not ready: it has no base and too few reports, so a low score does not mean "
    "that a post is safe. Start it with --base unitary/toxic-bert or --guidelines FILE, or give it "
    "reports or verdicts."
)


def base_of(choice: BaseChoice | ModelBase, labels: Sequence[str] = ()) -> Base:
    if isinstance(choice, str | os.PathLike):
        path = Path(choice)
        if not (path.is_file() or path.suffix == ".fopu"):
            return HubClassifier.of(str(choice), [labels] if isinstance(labels, str) else labels)
        state = modelfile.load(path)
        with modelfile.restoring(str(path)):
            choice = ModelBase(path.name, state)
    if labels:
        raise FopuError("Labels can be chosen only of a Hugging Face classifier.")
    if isinstance(choice, ModelBase | BaseScores):
        return choice
    if not callable(choice):
        raise FopuError(
            "A base is a Moderator or its file, a Hugging Face name or folder, a function, or "
            f"fopu.BaseScores(); not {type(choice).__name__}."
        )
    return BaseFunction(choice)


def with_cure(notice: Notice, ready: bool) -> Notice:
    """For a model with no base: a notice that it lacks reports also says what to do."""
    if notice.kind not in ("few_reports", "no_signal"):
        return notice
    return replace(notice, message=f"{notice.message} {_CURE}" if ready else NOT_READY)
