"""All that scoring takes from the window, as a pure function of it and the settings.

It is saved with the model, so that a file decides the same way under any later estimator.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from fopu._base.arrays import Floats, State, restored
from fopu._core.aims import PrecisionTarget, Threshold
from fopu._core.decision.blend import Blend
from fopu._core.decision.estimates import Estimates
from fopu._core.decision.guard import Guard
from fopu._core.decision.ranges import promise
from fopu._core.decision.tally import Tally
from fopu._core.decision.thresholds import fair_cuts, plain_cut
from fopu._core.decision.weighing import weigh
from fopu._core.layout import Layout
from fopu._core.settings import Settings
from fopu._core.window.fading import STALE
from fopu._core.window.window import Window


@dataclass(frozen=True)
class Decision:
    """A post is flagged if its blended score, less its groups' mean offset, is above `cut`."""

    blend: Blend
    estimates: Estimates
    cut: float
    offsets: Floats  # of the visible groups, then of the guessed ones
    guard: Guard

    @property
    def threshold(self) -> float:
        """The log-odds above which a post is flagged."""
        return float(self.calibrated(np.array(self.cut)))

    def calibrated(self, scores: Floats) -> Floats:
        """The log-odds that blended scores stand for."""
        curve = self.estimates.overall
        return curve.slope * scores + curve.intercept

    def state(self) -> State:
        return {
            "blend": self.blend.state(),
            "estimates": self.estimates.state(),
            "cuts": np.array([self.cut, *self.offsets]),
            "guard": np.array(self.guard),
        }

    @classmethod
    def restore(cls, state: State, layout: Layout, groups: int, offsets: int) -> Self:
        cuts = restored(state["cuts"], like=np.empty(1 + offsets))
        return cls(
            Blend.restore(state["blend"], layout),
            Estimates.restore(state["estimates"], groups),
            float(cuts[0]),
            cuts[1:],
            Guard(*restored(state["guard"], like=np.array(Guard())).tolist()),
        )


def fit(window: Window, settings: Settings, layout: Layout) -> Decision:
    tally, estimates = weigh(window, settings, layout)
    cut, offsets = fair_cuts(tally, estimates, cut_for(settings.threshold, tally, estimates))
    # The scores from before a bulk of late reports would give too small a margin.
    is_known = not estimates.doubt and window.clock.staleness < STALE
    guard = Guard.fit(tally.peaks, cut, settings.threshold) if is_known else Guard()
    offsets = offsets[: len(layout.visible_groups) + len(tally.guessed)]
    return Decision(tally.blend, estimates, cut, offsets, guard)


def cut_for(aim: Threshold, tally: Tally, estimates: Estimates) -> float:
    """The cut that meets `aim`, whatever the gaps."""
    if isinstance(aim, PrecisionTarget):
        return promise(aim, tally, estimates).cut
    return plain_cut(tally, estimates, aim)
