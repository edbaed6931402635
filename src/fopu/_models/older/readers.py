"""How a stored model reads text. It goes on reading as it did, or its weights would not fit."""

from fopu._base.arrays import State
from fopu._text.folding import LATEST


def upgraded_reader(reader: State) -> State:
    format_1: State = {"markup": "none", "edition": 1}
    format_2 = {"spares_statements": "edition" in reader}
    reader = format_1 | format_2 | reader
    first, *others = reader["encoders"]
    if first["kind"] in ("hashed", "words"):
        first = {"literal": reader["edition"] == 1} | first
    return reader | {"encoders": [first, *others]}


def renewed_reader(reader: State, *, has_learned: bool) -> State:
    """For a model that is about to learn its posts again. Plain words keep their features."""
    first, *others = reader["encoders"]
    if "literal" in first and not has_learned:
        first = first | {"literal": False}
    markup = "auto" if reader["edition"] == 1 else reader["markup"]
    return reader | {"edition": LATEST, "markup": markup, "encoders": [first, *others]}
