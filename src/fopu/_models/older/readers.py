"""How a stored model reads text. It goes on reading as it did, or its weights would not fit."""

from fopu._base.arrays import State


def upgraded_reader(reader: State) -> State:
    format_1 = {"markup": "none", "edition": 1}
    format_2 = {"spares_statements": "edition" in reader}
    return format_1 | format_2 | reader
