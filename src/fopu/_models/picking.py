"""Which posts to ask a moderator about: those nearest to the line between allowed and flagged."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from fopu._base.errors import FopuError
from fopu._core.window.copies import near_copies
from fopu._core.window.records import Records
from fopu._models.categories import Categories, batches, remembered
from fopu._text import Texts

_COMPARED = 200  # of the latest picks, since copies score alike and so stand together


def picked(categories: Categories, texts: Texts, count: int, base_scores: Any) -> NDArray[np.intp]:
    """Posts that have a verdict or no words are left out, and so are near-copies of a pick."""
    if not (isinstance(count, int | np.integer) and count >= 0):
        raise FopuError(f"The number of posts to pick must be 0 or more, not {count!r}.")
    given = categories.reader.base_scores(base_scores, len(texts))
    if not len(texts):
        return np.zeros(0, np.intp)
    distances, sketched = np.zeros(len(texts)), list[Any]()
    for part in batches(len(texts)):
        posts = categories.reader.read(texts[part], None if given is None else given[part])
        odds = categories.log_odds(posts)
        apart = [np.abs(odds[name] - it.threshold) for name, it in categories.deciding.items()]
        distances[part] = np.min(apart, axis=0)
        sketched.append(posts.sketches)
    keys, sketches, rows = texts.keys(), np.concatenate(sketched), list[int]()
    found, records, _ = remembered(categories.overall, keys, Records.of(len(keys), False))
    is_open = sketches.any(axis=1) & ~(found & records.judged)
    # A model that knows nothing scores all posts alike. Their hashes then give a random order.
    order = np.lexsort([keys, distances])
    for row in order[is_open[order]].tolist():
        if len(rows) < count and not len(near_copies(sketches[row], sketches[rows[-_COMPARED:]])):
            rows.append(row)
    categories.note_picked(keys[rows])
    return np.array(rows, np.intp)
