"""Posts as the engine takes them: numbers alone, with no text."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from fopu._base.arrays import Features, Floats, Keys
from fopu._core.membership import Membership
from fopu._core.passages import Passages
from fopu._core.window.copies import Sketches


@dataclass(frozen=True, slots=True)
class Posts:
    """What the engine is told of some posts' content. All but the first two are for text only."""

    features: Features
    groups: Membership | None = None
    passages: Passages | None = None
    keys: Keys | None = None  # with these, the posts are remembered for late news
    sketches: Sketches | None = None  # with these, copies count for less
    base: Floats | None = None  # the log-odds from the base; from several, (post, part)
    tuned: Floats | None = None  # a Transformer's score, or NaN where it was not asked

    def parts(self, own: Floats, rows: slice | NDArray[np.intp] = slice(None)) -> Floats:
        """(post, part): the learner's `own` scores of these rows, then those from outside it."""
        outside = [part[rows] for part in (self.base, self.tuned) if part is not None]
        return np.column_stack([own, *outside]) if outside else own[:, None]
