"""All that learning takes from the tally. It is refreshed now and then, at fixed rows."""

from dataclasses import dataclass, field
from typing import Self

import numpy as np

from fopu._base.arrays import Bools, Floats, State, restored


@dataclass(frozen=True)
class Guidance:
    rates: Floats  # (slot, 2): the chance of a report for a positive, and for a clean post
    # Added to each score in the likelihood: the log of the prevalence. So a post of unknown words
    # counts as an average one, and a new report rate leaves the weights as good as before.
    lift: float
    cut: float
    # By group: the chance that a harmless post of it is reported.
    brigades: dict[str, float] = field(default_factory=dict)
    # For each group that a text can name, the log of its prevalence over that of all posts.
    group_lifts: Floats = field(default_factory=lambda: np.zeros(0))

    def shifts(self, members: Bools) -> Floats:
        """What is added to each post's score in the likelihood.

        A group that draws more abuse gets its share of it here, so no weight has to learn that
        naming the group is a sign of abuse.
        """
        named = members[:, : len(self.group_lifts)]
        return np.asarray(self.lift + named @ self.group_lifts / np.maximum(named.sum(1), 1))

    def report_rates(self, members: Bools) -> tuple[Floats, Floats]:
        """Each post's chance of a report if positive, and if clean.

        A post in several groups gets the chances of the one that differs most from all posts.
        """
        oddness = np.abs(self.rates - self.rates[0]).sum(axis=1)
        slots = np.zeros(len(members), np.intp)
        for slot in np.argsort(oddness):
            if oddness[slot] > 1e-3:
                slots[members[:, slot - 1]] = slot
        return self.rates[slots, 0], self.rates[slots, 1]

    def state(self) -> State:
        return vars(self).copy()

    @classmethod
    def restore(cls, state: State, most_groups: int) -> Self:
        groups = min(max(len(state["rates"]) - 1, 0), most_groups)
        rates = restored(state["rates"], like=np.empty((1 + groups, 2)))
        if not ((rates[:, 1] >= 0) & (rates[:, 1] < rates[:, 0]) & (rates[:, 0] <= 1)).all():
            raise ValueError("its report rates are out of range")
        lift, cut = restored([state["lift"], state["cut"]], like=np.empty(2)).tolist()
        brigades = {name: float(rate) for name, rate in state["brigades"].items()}
        group_lifts = state["group_lifts"][:groups]
        group_lifts = restored(group_lifts, like=np.empty(len(group_lifts)))
        return cls(rates, lift, cut, brigades, group_lifts)
