"""Figures with their intervals, and the draws that they are read from."""

from collections.abc import Callable
from dataclasses import dataclass
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from fopu._base.arrays import Floats
from fopu._core.evidence.population import Filling, Population

Z_95 = NormalDist().inv_cdf(0.975)


def z_among(groups: int) -> float:
    """Standard errors that cover both gaps of every group at once (Bonferroni)."""
    return NormalDist().inv_cdf(1 - 0.025 / (2 * groups))


@dataclass(frozen=True)
class Estimate:
    """A figure and its 95% interval. All three are None where it cannot be measured."""

    estimate: float | None = None
    low: float | None = None
    high: float | None = None

    @classmethod
    def of_draws(cls, draws: Floats) -> "Estimate":
        """The median and the central 95%."""
        defined = draws[~np.isnan(draws)]
        if 2 * len(defined) <= len(draws):
            return cls()
        return cls(*np.quantile(defined, [0.5, 0.025, 0.975]).tolist())

    def __float__(self) -> float:
        return float("nan") if self.estimate is None else self.estimate

    def __repr__(self) -> str:
        if self.estimate is None:
            return "unknown"
        return f"{self.estimate:.3f} [{self.low:.3f}, {self.high:.3f}]"

    def values(self) -> tuple[float, float, float] | None:
        if self.estimate is None or self.low is None or self.high is None:
            return None
        return self.estimate, self.low, self.high

    @property
    def smallest(self) -> float:
        """The smallest size that a gap's range allows."""
        return max(self.low or 0.0, -(self.high or 0.0), 0.0)

    @property
    def largest(self) -> float:
        return max(map(abs, self.values() or [1.0]))

    def subtracted_from(self, whole: float) -> "Estimate":
        if not (values := self.values()):
            return self
        return Estimate(whole - values[0], whole - values[2], whole - values[1])

    def covering(self, draws: Floats) -> "Estimate":
        """With its interval stretched over that of `draws`."""
        if (own := self.values()) and (wider := Estimate.of_draws(draws).values()):
            return Estimate(own[0], min(own[1], wider[1]), max(own[2], wider[2]))
        return self

    def among(self, groups: int) -> "Estimate":
        """A gap, widened so that those of all the groups are covered at once."""
        if not (values := self.values()):
            return self
        stretch = z_among(groups) / Z_95
        middle, low, high = (values[0] + stretch * (it - values[0]) for it in values)
        return Estimate(middle, max(low, -1.0), min(high, 1.0))


class Draws(NamedTuple):
    """Of one figure: in the audited posts, and in new ones like them."""

    here: Floats
    beyond: Floats

    def __sub__(self, other: "Draws") -> "Draws":
        return Draws(self.here - other.here, self.beyond - other.beyond)

    def estimate(self, scant: bool = False) -> Estimate:
        """A figure that is exact, or rests on scant evidence, gets the interval for new posts."""
        figure = Estimate.of_draws(self.here)
        return figure.covering(self.beyond) if scant or figure.low == figure.high else figure


def rates_of(
    posts: Population, read: Callable[[Filling], dict[str, Floats]] = Filling.rates
) -> dict[str, Draws]:
    here, beyond = read(posts.here), read(posts.beyond)
    return {rate: Draws(here[rate], beyond[rate]) for rate in here}
