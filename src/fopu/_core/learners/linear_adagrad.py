"""AdaGrad for a linear model, with three changes that suit an endless stream of text.

- Old gradients are forgotten. Otherwise steps shrink for ever, and a new topic is never learned.
- On sparse rows a weight's step grows with its size. Few words carry most of the evidence, and
  this finds them from fewer reports.
- Scores come from a running average of the weights. The weights themselves swing from round to
  round, further than any threshold could follow.
"""

import numpy as np
from numpy.typing import NDArray

from fopu._base.arrays import Features, Floats, SparseRows, State, Vectors, restored
from fopu._core.learners import adagrad_kernels as kernels
from fopu._core.learners.adagrad_kernels import LAG, PULL, SQUARES, WEIGHT, Pace
from fopu._core.learners.base import Criterion, Observations, diverged
from fopu._core.learners.linear_kernels import product, transposed_product

# A sparse weight's step starts at this share of the rate, and grows with the weight's size.
_SPARSE_RATE, _GROWTH = 0.5, 4.0
# A post whose slope is under this share of the report rate is right already. Passing over it saves
# most of the work, and the weights generalise better.
_LEAST_SLOPE = 0.1
_KEPT_AT_RESTART = 0.5
_LARGEST_RATE = 1e6
_NEWS_PER_BALANCE = 20
_WEIGHT_IN_BULK = 0.5  # steps for news in bulk are halved, since no averaging damps them


class AdaGradLearner:
    """The last weight is the intercept."""

    def __init__(self, width: int, rate: float, l2: float, radius: float | None) -> None:
        self._rate, self._l2, self._radius = rate, l2, radius
        self._table = np.zeros((width + 1, 4), np.float32)
        self._clock = np.array([1.0, 0.0])  # the scale of the lags, and the rows so far

    @property
    def weights(self) -> Vectors:
        return self._averages(self._table[:-1])

    @property
    def intercept(self) -> float:
        return float(self._averages(self._table[-1]))

    def scores(self, features: Features) -> Floats:
        if not isinstance(features, SparseRows):
            return product(features, self.weights) + self.intercept
        return kernels.scores(_arrays(features), self._table, self._clock[0])

    def follow(
        self,
        features: Features,
        seen: Observations,
        probes: tuple[SparseRows, NDArray[np.int64]] | None = None,
    ) -> tuple[Floats, Floats]:
        """Learn row by row, and return the score that each had just before.

        `probes` are more rows to score, and where those of each learned row start. Their scores,
        taken at the same moment, are returned too.
        """
        rows = _sparse(features)
        others, starts = probes or (rows[:0], np.zeros(len(rows) + 1, np.int64))
        pace = self._pace(features, seen.report_rate)
        arrays = _arrays(rows), seen[:4], _arrays(others), starts
        return kernels.follow(*arrays, self._table, self._clock, pace, True)[:2]

    def amend(self, features: Features, news: Observations, in_bulk: bool) -> Floats:
        """Learn late news of old rows, and return the score that each had just before.

        News in bulk moves all scores one way, with no new rows to balance it. So the table's pull,
        the summed gradient of the rows that were learned as clean, is applied again in proportion.
        Those rows then keep their mean score. If it falls, only half of the fall is undone, because
        rows that are like a dismissed one should fall with it.
        """
        if not in_bulk:
            return self.follow(features, news)[0]
        pace, scores = self._pace(features, news.report_rate), np.empty(len(features))
        level, pull = kernels.level(self._table), self._table[-1, PULL]
        news = news._replace(weights=_WEIGHT_IN_BULK * news.weights)
        for start in range(0, len(features), _NEWS_PER_BALANCE):
            part = slice(start, start + _NEWS_PER_BALANCE)
            rows, said = _sparse(features[part]), tuple(each[part] for each in news[:4])
            arrays = _arrays(rows), said, _arrays(rows[:0]), np.zeros(len(rows) + 1, np.int64)
            scores[part], _, push = kernels.follow(*arrays, self._table, self._clock, pace, False)
            if pull:
                kernels.update(
                    self._table, self._table[:, PULL] * np.float32(-push / pull), np.inf, pace
                )
                self._table[-1, WEIGHT] += min(level - kernels.level(self._table), 0) / pull
        if pull:
            self._table[-1, WEIGHT] += (level - kernels.level(self._table)) / pull / 2
        return scores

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
        kernels.update(self._table, gradient, self._clock[0], pace)
        self._project()
        kernels.age(self._table, self._clock, len(slopes))
        return scores

    def restart(self) -> None:
        """Start again from the latest weights, which know the new topic better than the averages.

        The old gradients are shrunk but kept, since `amend` needs them to balance news in bulk.
        """
        self._table[:, [WEIGHT, PULL]] *= _KEPT_AT_RESTART
        self._table[:, SQUARES] *= _KEPT_AT_RESTART**2
        self._table[:, LAG] = self._clock[1] = 0

    def _pace(self, features: Features, report_rate: float = 0.0) -> Pace:
        if self._rate > _LARGEST_RATE:
            raise diverged("adagrad", self._rate)
        if not isinstance(features, SparseRows):
            return Pace(self._rate, 0.0, 0.0)
        return Pace(_SPARSE_RATE * self._rate, _GROWTH, _LEAST_SLOPE * float(report_rate))

    def _averages(self, table: Vectors) -> Vectors:
        return table[..., WEIGHT] - np.float32(self._clock[0]) * table[..., LAG]

    def _project(self) -> None:
        weights = self._table[:-1, WEIGHT]
        if self._radius and (norm := np.linalg.norm(weights)) > self._radius:
            change = weights * (self._radius / norm - 1)
            weights += change
            self._table[:-1, LAG] += change / self._clock[0]

    def state(self) -> State:
        return {"table": self._table, "lag_scale": self._clock[0], "rows": int(self._clock[1])}

    def restore(self, state: State) -> None:
        self._table = restored(state["table"], like=self._table)
        self._clock[:] = lag_scale, rows = float(state["lag_scale"]), int(state["rows"])
        if not (0 < lag_scale <= 1 and rows >= 0 and self._table[:, SQUARES].min() >= 0):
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
