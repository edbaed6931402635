"""What a plan's runs measured, and whether the fairness terms made a difference."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from scipy import stats

from fopu._base.arrays import Floats, State
from fopu._paper.datasets import Dataset
from fopu._paper.plan import Cell, Plan
from fopu._paper.training import Fit

# A loss of F1 up to this still counts as "the same F1".
F1_TOLERANCE = 0.01
_FEWEST_SEEDS = 3


class Run(NamedTuple):
    fit: Fit
    outcome: State


class Change(NamedTuple):
    """A mean difference over seeds, and half the width of its 95% interval."""

    mean: float
    margin: float

    @classmethod
    def of(cls, differences: Floats) -> "Change":
        known = differences[~np.isnan(differences)]
        if len(known) < _FEWEST_SEEDS:
            return cls(float(known.mean()) if len(known) else np.nan, np.nan)
        return cls(float(known.mean()), stats.t.ppf(0.975, len(known) - 1) * stats.sem(known))


@dataclass
class Results:
    dataset: Dataset
    plan: Plan
    runs: dict[Cell, list[Run]] = field(default_factory=dict)
    products: dict[str, list[State]] = field(default_factory=dict)
    regret: list[State] = field(default_factory=list)
    samples: dict[str, Dataset] = field(default_factory=dict)  # the rows that each encoder got

    def values(self, cell: Cell, metric: str) -> Floats:
        return np.array([run.outcome[metric] for run in self.runs[cell]], np.float64)

    def spread(self, cell: Cell, metric: str) -> tuple[float, float]:
        return mean_and_deviation(self.values(cell, metric))

    def change(self, cell: Cell, metric: str, against: Cell | None = None) -> Change:
        """Paired by seed, as a seed fixes the split, the reports and the starting weights."""
        return Change.of(self.values(cell, metric) - self.values(against or cell.baseline, metric))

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

    def table(self, *, main: bool) -> pa.Table:
        """A row for each run: of Tables 1 to 3, or of the studies beside them."""
        cells = [cell for cell in self.runs if cell.is_main == main]
        return pa.Table.from_pylist([_row(run) for cell in cells for run in self.runs[cell]])


def mean_and_deviation(values: Floats) -> tuple[float, float]:
    """Over the seeds on which the figure could be measured."""
    known = values[~np.isnan(values)]
    mean = float(known.mean()) if len(known) else np.nan
    return mean, float(known.std(ddof=1)) if len(known) > 1 else np.nan


def _row(run: Run) -> State:
    fit, cell = run.fit, run.fit.cell
    measured = {name: None if value != value else value for name, value in run.outcome.items()}
    return {
        "setting": cell.setting,
        "model": cell.model,
        "risk": cell.risk,
        "labels": cell.labels,
        "seed": fit.seed,
        **{name: measured.pop(name) for name in ("f1", "dp", "eod", "recall")},
        **measured,
        "selection": "reports" if cell.blind else "oracle",
        "penalty": cell.fair and cell.penalty,
        "hidden": cell.hidden,
        "report_rate": fit.report_rate,
        "rate": fit.choice.rate,
        "term": fit.choice.term,
        "learns_from": cell.learns_from,
    }
