"""What a plan's runs measured, and whether the fairness terms made a difference."""

from dataclasses import dataclass, field
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy import stats

from fopu._base.arrays import State
from fopu._paper.data.dataset import Dataset
from fopu._paper.plan import Cell, Plan

# A loss of F1 up to this still counts as "the same F1".
F1_TOLERANCE = 0.01
_FEWEST_SEEDS = 3


class Mean(NamedTuple):
    """Over the seeds on which a figure could be measured. What is not known is NaN."""

    mean: float
    margin: float = np.nan

    @classmethod
    def of(cls, values: ArrayLike, *, with_interval: bool = False) -> Self:
        """The margin is the standard deviation, or else half the width of the 95% interval."""
        known = np.asarray(values)[~np.isnan(values)]
        if len(known) < (_FEWEST_SEEDS if with_interval else 2):
            return cls(known.mean() if len(known) else np.nan)
        scale = stats.t.ppf(0.975, len(known) - 1) / np.sqrt(len(known)) if with_interval else 1
        return cls(known.mean(), scale * known.std(ddof=1))

    def __format__(self, style: str) -> str:
        margin = "" if np.isnan(self.margin) else f" ± {self.margin:{style.lstrip('+')}}"
        return "-" if np.isnan(self.mean) else f"{self.mean:{style}}{margin}"


def spread(runs: list[State], metric: str) -> Mean:
    return Mean.of([run[metric] for run in runs])


@dataclass
class Results:
    """A run is one seed's figures, by their names."""

    dataset: Dataset
    plan: Plan
    runs: dict[Cell, list[State]] = field(default_factory=dict)
    products: dict[str, list[State]] = field(default_factory=dict)
    regret: list[State] = field(default_factory=list)
    samples: dict[str, Dataset] = field(default_factory=dict)  # the rows that each encoder got

    def change(self, cell: Cell, metric: str, against: Cell | None = None) -> Mean:
        """Paired by seed, as a seed fixes the split, the reports and the starting weights."""
        pairs = zip(self.runs[cell], self.runs[against or cell.baseline], strict=True)
        return Mean.of([ours[metric] - other[metric] for ours, other in pairs], with_interval=True)

    def verdict(self, cell: Cell) -> str:
        """On the paper's claim: a smaller gap at the same F1."""
        gap = self.change(cell, "eod")
        if np.isnan(gap.margin):
            return "too few seeds"
        if abs(gap.mean) <= gap.margin:
            return "within noise"
        if gap.mean > 0:
            return "wider gap"
        return "holds" if self.change(cell, "f1").mean >= -F1_TOLERANCE else "costs F1"
