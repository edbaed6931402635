"""The options of `fopu serve` for clients that were written for Perspective or OpenAI."""

import re
from dataclasses import dataclass
from typing import Any

from fopu._base.errors import FopuError
from fopu._cli.options import optional, switch


@dataclass(frozen=True)
class Clients:
    """A group of options, for `with_groups`."""

    attribute: list[str] | None = optional(
        "NAME[=CATEGORY]",
        "Answer for a Perspective attribute or an OpenAI category with one of the model's "
        "categories, or with its overall score. Repeatable.",
        show_default="TOXICITY",
    )
    one_score: bool = switch("Let the overall score stand for Perspective's usual six.")
    client_threshold: str = optional(
        "SCORE|none", "The score above which your Perspective client hides a comment.", "0.8"
    )
    allow_origin: list[str] | None = optional(
        "ORIGIN", "A site or extension whose pages may call the Perspective routes. Repeatable."
    )

    @property
    def settings(self) -> dict[str, Any]:
        return {
            "attributes": tuple(map(_attribute, self.attribute or ["TOXICITY"])),
            "one_score": self.one_score,
            "client_threshold": _threshold(self.client_threshold),
            "origins": tuple(map(_origin, self.allow_origin or ())),
        }


def _attribute(text: str) -> str:
    if not re.fullmatch(r"[^=]+(=[^=]+)?", text):
        raise FopuError(f"--attribute takes NAME or NAME=CATEGORY; not {text!r}.")
    return text


def _threshold(text: str) -> float:
    if text == "none":
        return 1.0  # no score is above it
    if not re.fullmatch(r"0?\.\d+|[01]|1\.0+", text):
        raise FopuError(f"--client-threshold takes a score from 0 to 1, or 'none'; not {text!r}.")
    return float(text)


def _origin(text: str) -> str:
    origin = text.lower().removesuffix("/")
    if not re.fullmatch(r"[a-z-]+://[a-z0-9.:\[\]-]+", origin):
        raise FopuError(f"--allow-origin takes one origin, like https://example.org; not {text!r}.")
    return origin
