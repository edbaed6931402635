"""Which posts to ask a moderator about: those nearest to the line between allowed and flagged."""

from collections.abc import Iterator
from itertools import islice
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fopu._base.arrays import Floats
from fopu._base.errors import FopuError
from fopu._models.categories import Categories, batches
from fopu._text import Texts
from fopu._text.reader import Reader

_ALIKE = 0.7  # the share of two sketches that agree, for near-copies


def picked(
    reader: Reader, categories: Categories, texts: Texts, count: int, base_scores: Any
) -> NDArray[np.intp]:
    """Posts that have a verdict or no words are left out, and so are near-copies of a pick."""
    if not (isinstance(count, int | np.integer) and count >= 0):
        raise FopuError(f"The number of posts to pick must be 0 or more, not {count!r}.")
    given = reader.base_scores(base_scores, len(texts))
    distances, sketches = [], []
    for part in batches(len(texts)):
        encoded = reader.read(texts[part], None if given is None else given[part])
        odds = categories.log_odds(encoded)
        apart = [np.abs(odds[name] - it.threshold) for name, it in categories.deciding.items()]
        distances.append(np.min(apart, axis=0))
        sketches.append(encoded.sketches)
    if not distances:
        return np.zeros(0, np.intp)
    keys, sketch = texts.keys(), np.concatenate(sketches)
    # A model that knows nothing scores all posts alike. Their hashes then give a random order.
    order = np.lexsort([keys, np.concatenate(distances)])
    is_open = sketch.any(axis=1) & ~categories.are_judged(keys)
    rows = np.fromiter(islice(_distinct(order[is_open[order]], sketch), count), np.intp)
    categories.note_picked(keys[rows])
    return rows


def _distinct(order: NDArray[np.intp], sketches: NDArray[np.uint16]) -> Iterator[int]:
    """Only the latest picks are compared with, since copies score alike and so stand together."""
    taken: list[int] = []
    for row in order.tolist():
        own, others = sketches[row], sketches[taken[-200:]]
        filled = (others > 0) | (own > 0)
        agreement: Floats = ((others == own) & filled).sum(axis=1) / filled.sum(axis=1)
        if not (agreement >= _ALIKE).any():
            taken.append(row)
            yield row
