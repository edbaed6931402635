"""How a stored model reads text. It goes on reading as it did, or its weights would not fit."""

from fopu._base.arrays import State


def upgraded_reader(reader: State) -> State:
    format_1: State = {"markup": "none", "edition": 1}
    format_2 = {"spares_statements": "edition" in reader}
    reader = format_1 | format_2 | reader
    first, *others = reader["encoders"]
    if first["kind"] in ("hashed", "words"):
        first = {"literal": reader["edition"] == 1} | first
    return reader | {"encoders": [first, *others]}
