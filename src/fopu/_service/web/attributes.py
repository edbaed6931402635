"""Which of the model's scores answers for a name from another API, such as INSULT or `hate`."""

import logging
import re
import time
from collections.abc import Collection, Iterator
from typing import NamedTuple

from fopu._models.reasons import reason_name
from fopu._service.settings import HOUR, Settings
from fopu._service.web.scorer import Scored

logger = logging.getLogger("fopu")

OVERALL = ""  # the score for any reason at all; no category has this name
USUAL_SIX = ("TOXICITY", "SEVERE_TOXICITY", "IDENTITY_ATTACK", "INSULT", "PROFANITY", "THREAT")

# Each row means one thing, as Perspective, OpenAI, Jigsaw's data sets and forums spell it.
_SYNONYMS = (
    ("toxicity", "toxic"),
    ("severe_toxicity", "severe_toxic"),
    ("identity_attack", "identity_hate", "hate", "hate_speech"),
    ("profanity", "obscene"),
    ("threat", "harassment_threatening"),
    ("sexually_explicit", "sexual_explicit", "sexual"),
    ("illicit", "illegal"),
)
_MOST_REFUSALS_SHOWN = 30
_REFUSAL_SHOWN_SECONDS = HOUR


class Reading(NamedTuple):
    score: float
    flagged: bool


def reading(result: Scored, category: str) -> Reading:
    own = result if category == OVERALL else result.reasons[category]
    return Reading(own.score, own.flagged)


class Attributes:
    def __init__(self, settings: Settings) -> None:
        parts = [each.partition("=") for each in settings.attributes]
        self._mapped = {name: reason_name(category) for name, _, category in parts if category}
        self._overall = {name for name, _, category in parts if not category} or {"TOXICITY"}
        if settings.one_score:
            self._overall.update(USUAL_SIX)
        self._refused: dict[str, float] = {}

    def category(self, name: str, known: Collection[str]) -> str | None:
        """Which of the `known` categories answers for `name`, or else `OVERALL` or None."""
        plain = name.removesuffix("_EXPERIMENTAL")
        if mapped := self._mapped.get(name) or self._mapped.get(plain):
            namesakes: tuple[str, ...] = (mapped,)
        else:
            own = reason_name(plain)
            namesakes = (own, *next((row for row in _SYNONYMS if own in row), ()))
        otherwise = OVERALL if self._overall & {name, plain} else None
        return next((each for each in namesakes if each in known), otherwise)

    def refuse(self, names: Collection[str], known: Collection[str]) -> str:
        """Tell the operator, since many clients drop an error in silence. Gives the advice."""
        now = time.monotonic()
        for name in filter(_is_plain, names):
            if name not in self._refused and len(self._refused) < _MOST_REFUSALS_SHOWN:
                logger.warning(_refusal([name], known))
            elif name not in self._refused:
                continue
            self._refused[name] = now
        return _advice(names, known)

    def warnings(self, known: Collection[str]) -> Iterator[str]:
        since = time.monotonic() - _REFUSAL_SHOWN_SECONDS
        recent = [name for name, at in list(self._refused.items()) if at > since]
        if names := [name for name in recent if self.category(name, known) is None]:
            yield _refusal(names, known)


def _is_plain(name: str) -> bool:
    return bool(re.fullmatch(r"[A-Za-z0-9_@]{1,50}", name))


def _refusal(names: Collection[str], known: Collection[str]) -> str:
    return (
        f"A Perspective client asked for {', '.join(names)} and was refused, so its posts may "
        f"go unchecked. {_advice(names, known)}"
    )


def _advice(names: Collection[str], known: Collection[str]) -> str:
    name = next(filter(_is_plain, names), "NAME")
    are_usual = all(each.removesuffix("_EXPERIMENTAL") in USUAL_SIX for each in names)
    setting = "--one-score" if are_usual else f"--attribute {name}"
    advice = f"To answer with the model's overall score, start fopu serve with {setting}."
    if known:
        advice += f" To answer with a category, use --attribute {name}=CATEGORY"
        advice += f", with one of: {', '.join(known)}."
    return advice
