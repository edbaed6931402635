"""All that an audit keeps of its rows: histograms of fixed size."""

from collections import Counter
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fopu._audit.rows import Rows, Scored
from fopu._base.arrays import Floats
from fopu._base.errors import FopuError
from fopu._core.evidence.table import FATES, LAYERS, Table, label_layers
from fopu._core.membership import check_group_count

# In place of a round of review: labels that came with no chance, and those found to be chosen.
UNDRAWN, CHOSEN = 0, -1

# The score grid is logarithmic: _STEPS bins for each factor of e, over _REACH factors each way.
_STEPS, _REACH = 24, 16
_SPAN = 2 * _STEPS * _REACH
BINS = 5 * _SPAN
_KINDS = 2 * FATES  # of post in a bin


def score_bins(scores: Floats, threshold: float) -> NDArray[np.intp]:
    """Place scores of any scale on a grid that is finest near 0, 1 and the threshold.

    The grid cannot depend on the data, which comes a batch at a time.
    """
    with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
        inside = _SPAN + _log_step(scores / (1 - scores))
        outside = np.where(scores < 0, _SPAN - 1 - _log_step(scores), 2 * _SPAN + _log_step(scores))
        distance = _log_step(scores - threshold)
    by_value = np.where((scores >= 0) & (scores <= 1), inside, outside)
    bins: NDArray[np.intp] = by_value + np.where(
        scores >= threshold, _SPAN + distance, _SPAN - 1 - distance
    )
    return bins


def _log_step(values: Floats) -> NDArray[np.intp]:
    steps: Floats = (np.log(np.abs(values)) + _REACH) * _STEPS
    return np.asarray(np.fmin(np.fmax(steps, 0), _SPAN - 1), np.intp)


@dataclass
class Histogram:
    """The posts of one population. The last two axes of every array are flagged and fate."""

    rows: Floats = field(default_factory=lambda: np.zeros((BINS, 2, FATES)))
    labels: dict[int, Floats] = field(default_factory=dict)  # by the round of review
    unanswered: Counter[int] = field(default_factory=Counter)  # drawn in each round, but not judged
    days: dict[int, Floats] = field(default_factory=dict)  # by the codes of `dates`

    @property
    def table(self) -> Table:
        no_labels = np.broadcast_to(0.0, (LAYERS, *self.rows.shape))
        return Table(self.rows, sum(self.labels.values(), no_labels))

    def add(
        self, cells: NDArray[np.intp], labels: Floats, chances: Floats, rounds: Floats, days: Floats
    ) -> None:
        np.add.at(self.rows.reshape(-1), cells, 1.0)
        known = ~np.isnan(labels)
        self.unanswered.update(rounds[~known & (rounds > 0)].astype(int).tolist())
        for number in map(int, np.unique(rounds[known])):
            if number not in self.labels:
                self.labels[number] = np.zeros((LAYERS, BINS, 2, FATES))
            posts = known & (rounds == number)
            amounts = label_layers(labels[posts], chances[posts])
            for layer, amount in zip(self.labels[number], amounts, strict=True):
                np.add.at(layer.reshape(-1), cells[posts], amount)
        if (dated := ~np.isnan(days)).any():
            distinct, index = np.unique(days[dated].astype(np.int64), return_inverse=True)
            totals = np.bincount(
                _KINDS * index + cells[dated] % _KINDS, minlength=_KINDS * len(distinct)
            )
            for day, posts in zip(distinct.tolist(), totals.reshape(-1, 2, FATES), strict=True):
                self.days.setdefault(day, np.zeros((2, FATES)))[:] += posts


class Counts:
    """Scored rows, counted overall and by group, in memory that does not grow with the rows."""

    def __init__(self, threshold: float) -> None:
        if not np.isfinite(threshold):
            raise FopuError(f"The threshold must be a finite number, not {threshold}.")
        self.threshold = float(threshold)
        self.overall = Histogram()
        self.groups: dict[str, Histogram] = {}
        self.lowest = np.full(BINS, np.inf)  # the lowest score seen in each bin
        self.unscored = self.learned = 0

    @property
    def rows(self) -> int:
        return int(self.overall.rows.sum())

    def add(self, rows: Rows, scored: Scored) -> None:
        check_group_count(len(self.groups.keys() | rows.groups.keys()))
        scores, records = np.asarray(scored.scores, np.float64), rows.records
        known = ~np.isnan(scores)
        bins = score_bins(scores, self.threshold)
        np.minimum.at(self.lowest, bins[known], scores[known])
        self.unscored += int((~known).sum())
        self.learned += scored.learned
        columns: list[NDArray[Any]] = [
            _KINDS * bins + FATES * scored.flagged + records.fate,
            records.verdicts,
            np.nan_to_num(records.chances, nan=1.0),
            np.where(np.isnan(records.chances), UNDRAWN, 1 if rows.rounds is None else rows.rounds),
            np.full(len(scores), np.nan) if rows.days is None else rows.days,
        ]
        self.overall.add(*(column[known] for column in columns))
        for name, members in rows.groups.items():
            if len(own := np.flatnonzero(members & known)):
                self.groups.setdefault(name, Histogram()).add(*(it[own] for it in columns))
