"""Format 2 kept a judged post's pairs of words, from which the post could be read again."""

from itertools import pairwise

import numpy as np

from fopu._base.arrays import State
from fopu._models.policy.precedents import digest

_FIRST_PAIR = 17  # before it stand a hash of the post's quote, and cells to look it up by


def upgraded_fingerprint(stored: bytes) -> bytes:
    cells = np.frombuffer(stored, "<u4")
    if len(cells) <= _FIRST_PAIR:
        raise ValueError("its precedents are out of range")
    return digest(int(cells[0]), cells[_FIRST_PAIR:])


def upgraded_policy(policy: State | None) -> State | None:
    if not (policy and (old := policy["precedents"]) and "cells" in old):
        return policy
    cells, bounds = old["cells"].astype("<u4"), pairwise(old["starts"].tolist())
    prints = b"".join(upgraded_fingerprint(cells[start:stop].tobytes()) for start, stop in bounds)
    return policy | {"precedents": old | {"fingerprints": np.frombuffer(prints, np.uint8)}}
