"""An audit of a table speaks of rows and positives, in place of posts and abuse."""

import re
from dataclasses import is_dataclass, replace
from typing import Any

# Longer phrases come first. "Abuse" turns plural, and takes its verb along.
_PHRASES = {
    "abuse is": "positives are",
    "abuse that is": "positives that are",
    "abuse reads": "positives read",
    "abuse caught goes": "positives caught go",
    "abuse": "positives",
    "an abusive": "a positive",
    "abusive": "positive",
    "harmless": "negative",
    "moderator": "reviewer",
    "posts": "rows",
    "post": "row",
}
# Users' names stand in quotation marks, and a word may be part of a file's name. Both stay.
_PHRASE = re.compile(rf"“[^”]*”|(?<![\w./-])({'|'.join(_PHRASES)})(?![\w/-]|\.\w)", re.IGNORECASE)
# The fields of the results that hold sentences.
_PROSE = {"headline", "summary", "basis", "caveat", "next_step", "assumptions"}
_PROSE |= {"finding", "reason", "message"}


def for_table(said: Any, is_prose: bool = True) -> Any:
    """A sentence, a list or dict of them, or a result that holds some."""
    if isinstance(said, list):
        return [for_table(each, is_prose) for each in said]
    if isinstance(said, dict):
        return {key: for_table(each, is_prose) for key, each in said.items()}
    if is_dataclass(type(said)):
        return replace(
            said, **{key: for_table(it, key in _PROSE) for key, it in vars(said).items()}
        )
    return _PHRASE.sub(_reworded, said) if is_prose and isinstance(said, str) else said


def _reworded(match: re.Match[str]) -> str:
    phrase = _PHRASES[match[1].lower()] if match[1] else match[0]
    return phrase.capitalize() if match[0][0].isupper() else phrase
