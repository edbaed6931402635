"""All that an audit keeps of its rows: histograms of fixed size."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from fopu._base.arrays import Bools, Floats
from fopu._base.errors import FopuError
from fopu._core.evidence.table import FATES, LAYERS, Table, label_layers
from fopu._core.window.records import Records

MAX_GROUPS = 256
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

    def __init__(self, threshold: float = 0.5) -> None:
        if not np.isfinite(threshold):
            raise FopuError(f"The threshold must be a finite number, not {threshold}.")
        self.threshold = float(threshold)
        self.overall = Histogram()
        self.groups: dict[str, Histogram] = {}
        self.lowest = np.full(BINS, np.inf)  # the lowest score seen in each bin
        self.unscored = 0
        self.learned = 0  # rows that the model was trained on; the caller counts them
        self.labels_are_a_sample = False  # though they have no chances; else they were chosen

    @property
    def rows(self) -> int:
        return int(self.overall.rows.sum())

    def add(
        self,
        scores: Floats,
        records: Records,
        groups: Mapping[str, Bools] | None = None,
        *,
        flagged: Bools | None = None,
        days: Floats | None = None,
        rounds: Floats | None = None,
    ) -> Self:
        """Count a batch. NaN marks a missing score or day.

        `rounds` numbers, from 1, the reviews that were drawn one after another.
        """
        groups = groups or {}
        check_group_count(len(self.groups.keys() | groups.keys()))
        scores = np.asarray(scores, np.float64)
        scored = ~np.isnan(scores)
        labels, chances = records.verdicts, np.nan_to_num(records.chances, nan=1.0)
        rounds = np.where(np.isnan(records.chances), UNDRAWN, 1 if rounds is None else rounds)
        days = np.full(len(scores), np.nan) if days is None else days

        bins = score_bins(scores, self.threshold)
        flagged = scores >= self.threshold if flagged is None else np.asarray(flagged, bool)
        cells = _KINDS * bins + FATES * flagged + records.fate
        np.minimum.at(self.lowest, bins[scored], scores[scored])
        self.unscored += int((~scored).sum())
        columns: list[NDArray[Any]] = [cells, labels, chances, rounds, days]
        self.overall.add(*(column[scored] for column in columns))
        for name, members in groups.items():
            if len(rows := np.flatnonzero(members & scored)):
                self.groups.setdefault(name, Histogram()).add(*(it[rows] for it in columns))
        return self


def check_group_count(count: int, where: str = "The rows have") -> None:
    if count > MAX_GROUPS:
        raise FopuError(
            f"{where} at least {count:,} groups, and an audit compares at most {MAX_GROUPS}. "
            "Choose a column of categories rather than identifiers, or merge the rare values."
        )
