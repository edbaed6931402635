"""AdaGrad for a linear model, with three changes that suit an endless stream of text.

- Old gradients are forgotten. Otherwise steps shrink for ever, and a new topic is never learned.
- On sparse rows a weight's step grows with its size. Few words carry most of the evidence, and
  this finds them from fewer reports.
- Scores come from a running average of the weights. The weights themselves swing from round to
  round, further than any threshold could follow.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fopu._base.arrays import Bools, Features, Floats, SparseRows, State, Vectors, restored
from fopu._core.learners import adagrad_kernels as kernels
from fopu._core.learners import surges
from fopu._core.learners.adagrad_kernels import LAG, LEVEL, ROWS, SCALE, SEEN, SQUARES, WEIGHT, Pace
from fopu._core.learners.base import Criterion, Observations, Watch, diverged
from fopu._core.learners.products import product, transposed_product

# A sparse weight's step starts at this share of the rate, and grows with the weight's size.
_SPARSE_RATE, _GROWTH = 0.5, 4.0
# A post whose slope is under this share of the report rate is right already. Passing over it saves
# most of the work, and the weights generalise better.
_LEAST_SLOPE = 0.1
_KEPT_AT_RESTART = 0.5
_LARGEST_RATE = 1e6


class Followed(NamedTuple):
    scores: Floats  # of each row, just before it was learned
    probed: Floats  # of its probes, at the same moment
    raided: Bools  # whether a raid was on


class AdaGradLearner:
    """The last weight is the intercept."""

    def __init__(self, width: int, rate: float, l2: float, radius: float | None) -> None:
        self._rate, self._l2, self._radius = rate, l2, radius
        self._table = np.zeros((width + 1, 4), np.float32)
        self._clock, self._surge = kernels.new_clock(), surges.calm()

    @property
    def weights(self) -> Vectors:
        return self._averages(self._table[:-1])

    @property
    def intercept(self) -> float:
        return float(self._averages(self._table[-1]))

    def scores(self, features: Features) -> Floats:
        if not isinstance(features, SparseRows):
            return product(features, self.weights) + self.intercept
        return kernels.scores(_arrays(features), self._table, self._clock[SCALE])

    @property
    def is_raided(self) -> bool:
        return bool(self._surge[surges.IS_ON])

    def follow(
        self,
        features: Features,
        seen: Observations,
        watch: Watch | None = None,
        probes: tuple[SparseRows, NDArray[np.int64]] | None = None,
        *,
        late: bool = False,
    ) -> Followed:
        """Learn row by row: new rows, or `late` news of old ones.

        `probes` are more rows to score, and where those of each learned row start.
        """
        rows, none = _sparse(features), np.zeros(len(features))
        others, starts = probes or (rows[:0], np.zeros(len(rows) + 1, np.int64))
        watch = watch or Watch(none, none > 0, none > 0, none)
        pace = self._pace(features, seen.report_rate)
        arrays = _arrays(rows), seen[:4], watch, _arrays(others), starts
        return Followed(*kernels.follow(*arrays, self._table, self._clock, self._surge, pace, late))

    def step(self, features: Features, criterion: Criterion) -> Floats:
        scores, weights = self.scores(features), self._table[:, WEIGHT]
        _, slopes = criterion(0, product(features, weights[:-1]) + weights[-1])
        slopes = slopes * len(slopes)  # summed, so that a row counts the same in any round
        if not np.isfinite(slopes).all():
            raise diverged("adagrad", self._rate)
        pace, gradient = self._pace(features), np.empty(len(weights), np.float32)
        gradient[:-1], gradient[-1] = transposed_product(features, slopes), slopes.sum()
        if self._l2:
            gradient[:-1] += self._l2 * len(slopes) * weights[:-1]
        kernels.update(self._table, gradient, self._clock[SCALE], pace)
        self._project()
        kernels.age(self._table, self._clock, len(slopes), False)
        return scores

    def restart(self) -> None:
        """The stream has changed: take large steps again, from the latest weights."""
        self._table[:, [WEIGHT, SEEN]] *= _KEPT_AT_RESTART
        self._table[:, SQUARES] *= _KEPT_AT_RESTART**2
        self._table[:, LAG] = self._clock[[ROWS, LEVEL]] = 0
        surges.trust(self._surge)

    def keep_only_weights(self) -> None:
        """The sums that set the steps would show which features came together in a post."""
        self._table[:, WEIGHT] = self._averages(self._table)
        self._table[:, [LAG, SQUARES, SEEN]] = 0

    def _pace(self, features: Features, report_rate: float = 0.0) -> Pace:
        if self._rate > _LARGEST_RATE:
            raise diverged("adagrad", self._rate)
        if not isinstance(features, SparseRows):
            return Pace(self._rate, 0.0, 0.0)
        return Pace(_SPARSE_RATE * self._rate, _GROWTH, _LEAST_SLOPE * float(report_rate))

    def _averages(self, table: Vectors) -> Vectors:
        return table[..., WEIGHT] - np.float32(self._clock[SCALE]) * table[..., LAG]

    def _project(self) -> None:
        weights = self._table[:-1, WEIGHT]
        if self._radius and (norm := np.linalg.norm(weights)) > self._radius:
            change = weights * (self._radius / norm - 1)
            weights += change
            self._table[:-1, LAG] += change / self._clock[SCALE]

    def state(self) -> State:
        return {"table": self._table, "clock": self._clock, "surge": self._surge}

    def restore(self, state: State) -> None:
        self._table = restored(state["table"], like=self._table)
        self._clock = clock = restored(state["clock"], like=self._clock)
        self._surge = restored(state["surge"], like=self._surge)
        if not (0 < clock[SCALE] <= 1 and clock[ROWS] >= 0 and self._table[:, SQUARES].min() >= 0):
            raise ValueError("AdaGrad's state is out of range")


def _sparse(features: Features) -> SparseRows:
    if isinstance(features, SparseRows):
        return features
    rows, width = features.shape
    columns = np.tile(np.arange(width, dtype=np.int32), rows)
    values = np.clip(features, -1e30, 1e30).astype(np.float32, order="C").ravel()
    return SparseRows(np.arange(rows + 1) * width, columns, values, width)


def _arrays(rows: SparseRows) -> kernels.Rows:
    return rows.starts, rows.columns, rows.values
