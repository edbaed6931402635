"""Posts as the engine takes them: numbers alone, with no text."""

from dataclasses import dataclass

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
    base: Floats | None = None  # the base's log-odds
    tuned: Floats | None = None  # a Transformer's score, or NaN where it was not asked
