"""All that scoring takes from the tally.

It is saved with the model, so that a file decides the same way under any later estimator.
"""

from typing import NamedTuple, Self, get_args

import numpy as np

from fopu._base.arrays import State, restored
from fopu._core.evidence.curve import Curve
from fopu._core.tally import Cuts, Estimates
from fopu._core.tally.estimates import Doubt


class Decision(NamedTuple):
    estimates: Estimates
    cuts: Cuts  # with offsets for the groups that are known when scoring
    passage_margin: float
    # Format 1 added this for posts that name an identity, and made no allowance for length.
    mention_margin: float | None = None

    def state(self) -> State:
        overall, groups, brigaded, doubt = self.estimates
        return {
            "curves": np.array([overall, *groups]),
            "brigaded": np.array(brigaded, np.bool_),
            "doubt": doubt,
            "cuts": np.array([self.cuts.cut, *self.cuts.offsets]),
            "passage_margin": self.passage_margin if np.isfinite(self.passage_margin) else None,
            "mention_margin": self.mention_margin,
        }

    @classmethod
    def restore(cls, state: State, groups: int, visible_groups: int) -> Self:
        curves = restored(state["curves"], like=np.empty((1 + groups, 4)))
        brigaded = restored(state["brigaded"], like=np.empty(groups, np.bool_))
        cuts = restored(state["cuts"], like=np.empty(1 + visible_groups))
        overall, *others = (Curve(*curve) for curve in curves.tolist())
        if not all(c.slope > 0 and 0 <= c.false_rate < c.rate <= 1 for c in (overall, *others)):
            raise ValueError("its report curves are out of range")
        if (doubt := state["doubt"]) not in {None, *get_args(Doubt)}:
            raise ValueError("its doubt is of an unknown kind")
        margin, mention = state["passage_margin"], state["mention_margin"]
        return cls(
            Estimates(overall, others, brigaded.tolist(), doubt),
            Cuts(float(cuts[0]), cuts[1:]),
            np.inf if margin is None else float(margin),
            None if mention is None else float(mention),
        )
