"""A group against all other posts, as the positives and negatives that each cut would flag."""

from typing import NamedTuple, Self

import numpy as np

from fopu._base.arrays import Floats
from fopu._core.decision.bins import CENTRES, EDGES, above, table_of
from fopu._core.decision.estimates import Estimates
from fopu._core.decision.tally import Tally
from fopu._core.evidence.curve import Curve, Observed
from fopu._core.evidence.groups import reshaped

# Reports cannot show how many of the top-scored posts are clean. Assuming none would hide the gaps
# in false flags, since those posts are the false flags.
_CLEAN_AT_THE_TOP = 0.05


def classes_above(posts: Floats, curve: Curve) -> Floats:
    """The expected positives and negatives above each edge, as (class, edge)."""
    positive = curve.positive(CENTRES)
    return above(posts.sum(-1) * np.array([positive, 1 - positive]))


def _impure_classes(posts: Floats, curve: Curve) -> Floats:
    positives, negatives = classes_above(posts, curve)
    # Where nearly all posts are abusive, that share would outnumber the clean ones that are known.
    mistaken = positives * min(_CLEAN_AT_THE_TOP, negatives[0] / 2 / max(positives[0], 1e-9))
    return np.array([positives - mistaken, negatives + mistaken])


def sums_at(sums_above: Floats, cuts: Floats | float) -> Floats:
    """Sums such as those of `classes_above`, at any cuts in place of the last axis."""
    found = [np.interp(cuts, EDGES, sums) for sums in sums_above.reshape(-1, len(EDGES))]
    return np.reshape(found, (*sums_above.shape[:-1], *np.shape(cuts)))


class Sides(NamedTuple):
    """Both are (side, class, edge), with the group's own side first."""

    moved: Floats  # the posts that the group's offset applies to
    unmoved: Floats

    @classmethod
    def of(cls, everyone: Floats, group: Floats, overall: Curve, own: Curve, *, seen: bool) -> Self:
        """The offset of a group that is `seen` applies to its posts."""
        inside = np.array([_impure_classes(group[0], own), np.zeros((2, len(EDGES)))])
        rest = np.maximum(everyone[0] - group[0], 0)
        outside = np.array([np.zeros((2, len(EDGES))), _impure_classes(rest, overall)])
        return cls(inside, outside) if seen else cls(0 * inside, inside + outside)

    @classmethod
    def of_guessed(
        cls,
        everyone: Floats,
        group: Floats,
        overall: Curve,
        own: Curve,
        guessed: tuple[Floats, Floats],
    ) -> Self:
        """The offset applies to the posts that are `guessed` to be in the group."""
        rightly, wrongly = guessed
        cells = (rightly, wrongly, group - rightly, everyone - group - wrongly)

        def classes(cell: Floats, like: Curve) -> Floats:
            cell = np.maximum(cell, 0)
            return _impure_classes(cell[0], reshaped(Observed.of(table_of(cell), CENTRES), like))

        found = np.array(list(map(classes, cells, (own, overall) * 2)))
        return cls(found[:2], found[2:])

    @property
    def sizes(self) -> Floats:
        """(side, class)"""
        return self.moved[..., 0] + self.unmoved[..., 0]

    @property
    def share_moved(self) -> float:
        return float(self.moved[..., 0].sum() / max(self.sizes.sum(), 1e-9))

    def swapped(self) -> Self:
        return type(self)(self.moved[::-1], self.unmoved[::-1])

    def flagged(self, cuts: Floats | float, offsets: Floats | float = 0.0) -> Floats:
        """(side, class, ...)"""
        return sums_at(self.moved, np.add(cuts, offsets)) + sums_at(self.unmoved, cuts)


def sides_of(tally: Tally, estimates: Estimates) -> list[Sides]:
    """Each group against the rest."""
    everyone, overall, found = tally.flaggable(tally.everyone), estimates.overall, []
    visible = len(tally.layout.visible_groups)
    for at, (counts, own) in enumerate(zip(tally.groups, estimates.groups, strict=True)):
        populations = everyone, tally.flaggable(counts), overall, own
        if 0 <= at - visible < len(tally.guessed):
            found.append(Sides.of_guessed(*populations, tally.guessed[at - visible]))
        else:
            found.append(Sides.of(*populations, seen=at < visible))
    return found


def first_of_pairs(groups: list[Sides]) -> list[int]:
    """For each group, the earlier group that is its exact complement, or else itself.

    Such a pair, men and women for example, has one gap between them, which one offset closes.
    """
    posts = np.reshape([(each.moved + each.unmoved).sum(1) for each in groups], (-1, 2, len(EDGES)))
    return [
        int(np.append(np.isclose(posts[:at, 1], own, atol=0.5).all(1) & own.any(), True).argmax())
        for at, own in enumerate(posts[:, 0])
    ]
