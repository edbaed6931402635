"""Choose the rows whose true labels would narrow an audit's gaps most."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fopu._audit.counts import Counts
from fopu._audit.inference import Inference
from fopu._base.arrays import Bools, Floats
from fopu._base.errors import FopuError
from fopu._core.records import Records
from fopu._core.reports.population import Population
from fopu._core.reports.table import LABELLED

MOST_REVIEWS = 100_000

# False-positive rates are small, so a point of doubt costs more there than in the TPR.
_TPR_WEIGHT = 0.3
# This share of the effort is spread evenly, so that every row has a chance.
_EVEN_SHARE = 0.05
# A group of a few rows would otherwise draw all the effort, and still get no verdict.
_SMALL_GROUP = 50


class ReviewPlan:
    """How much each kind of row is worth reviewing: Neyman's allocation, less what reports show."""

    def __init__(
        self, counts: Counts, size: int, report_rate: float | None = None, seed: int = 0
    ) -> None:
        check_size(size)
        inference = Inference(counts, report_rate, seed)
        self._bands = inference.bands
        self._even = _EVEN_SHARE * size / counts.rows
        strata = {None: _Strata(inference.overall, inference.measurable)} | {
            name: _Strata(inference.compare(self._bands.table(rows)).group, inference.measurable)
            for name, rows in counts.groups.items()
        }
        low, high = 0.0, 40.0
        for _ in range(40):
            effort = (low + high) / 2
            total = sum(each.reviews(np.exp(effort)).sum() for each in strata.values())
            low, high = (effort, high) if total < size else (low, effort)
        self._chances = {name: each.chances(np.exp(high)) for name, each in strata.items()}

    def priorities(
        self, scores: Floats, flagged: Bools, records: Records, groups: Mapping[str, Bools]
    ) -> Floats:
        """Numbers in proportion to the chances that the rows should have.

        They are 0 for rows with no score, and for those with a verdict.
        """
        cells = self._bands.locate(scores), flagged.astype(np.intp), records.fate
        priorities = self._chances[None][cells]
        for name, members in groups.items():
            if name in self._chances:
                priorities = np.maximum(priorities, members * self._chances[name][cells])
        return np.where(np.isnan(scores) | records.judged, 0, priorities + self._even)


def check_size(size: int) -> None:
    if not 0 < size <= MOST_REVIEWS:
        raise FopuError(f"A review has 1 to {MOST_REVIEWS:,} rows, not {size:,}.")


class _Strata:
    """A population's unlabelled rows, by flagged and fate."""

    def __init__(self, population: Population, measurable: bool) -> None:
        table = population.table
        unlabelled = table.rows - table.labels[LABELLED]
        self._sizes = unlabelled.sum(0)
        if measurable:
            chance = np.repeat(population.positive_chance[:, None], 2, axis=1)
            # From the 95% range, rather than a variance, so that long tails count.
            doubt = np.ptp(np.quantile(population.here.positives, [0.025, 0.975], axis=0), 0) / 3
        else:
            chance = np.broadcast_to([[0.05, 0.5, 0.5], [0.5, 0.5, 0.5]], table.rows.shape)
            doubt = self._sizes
        self._spread = np.sqrt(np.maximum(chance * (1 - chance), 0.02))
        self._total_spread = (self._spread * unlabelled).sum(0)
        self._worth_of_reports = (self._total_spread / np.maximum(doubt, 1e-3)) ** 2

        positives = (chance * table.rows).sum((0, 2))
        negatives = table.rows.sum((0, 2)) - positives
        self._influence = np.hypot(_influence(negatives), _TPR_WEIGHT * _influence(positives))

    def reviews(self, effort: float) -> Floats:
        wanted = effort * self._influence[:, None] * self._total_spread - self._worth_of_reports
        return np.asarray(np.clip(wanted, 0, self._sizes))

    def chances(self, effort: float) -> Floats:
        per_spread: Floats = self.reviews(effort) / np.maximum(self._total_spread, 1e-9)
        return np.asarray(self._spread * per_spread)


def _influence(by_flag: Floats) -> Floats:
    """How far one more row, unflagged or flagged, moves the flagged share of such rows."""
    return np.asarray((by_flag[::-1] + 1) / (by_flag.sum() + _SMALL_GROUP) ** 2)


class PrioritySample:
    """A fixed number of items from a stream, with known chances (Duffield, Lund and Thorup)."""

    def __init__(self, size: int, seed: int = 0) -> None:
        self._size = size
        self._rng = np.random.default_rng([seed, 1])
        self._keys = self._priorities = np.empty(0)
        self._items: NDArray[np.object_] = np.empty(0, object)

    def offer(
        self, priorities: Floats, describe: Callable[[NDArray[np.intp]], Iterable[Any]]
    ) -> None:
        """`describe(indices)` gives the items of the few rows that may be kept."""
        keys = priorities / (1 - self._rng.random(len(priorities)))
        rows = np.flatnonzero(keys > self._bar)
        rows = rows[np.argsort(-keys[rows])[: self._size + 1]]
        keys = np.concatenate([self._keys, keys[rows]])
        kept = np.argsort(-keys)[: self._size + 1]
        items = np.fromiter(describe(rows), object, len(rows))
        self._keys = keys[kept]
        self._priorities = np.concatenate([self._priorities, priorities[rows]])[kept]
        self._items = np.concatenate([self._items, items])[kept]

    def drawn(self) -> tuple[list[Any], Floats]:
        """The items and their chances, shuffled, so that the first few are a fair sample too."""
        order = self._rng.permutation(min(self._size, len(self._keys)))
        priorities = self._priorities[order]
        return self._items[order].tolist(), priorities / np.maximum(priorities, self._bar)

    @property
    def _bar(self) -> float:
        return float(self._keys[-1]) if len(self._keys) > self._size else 0.0


def choose_reviews(
    scores: Floats,
    records: Records,
    groups: Mapping[str, Bools],
    size: int,
    *,
    threshold: float = 0.5,
    flagged: Bools | None = None,
    seed: int = 0,
) -> tuple[NDArray[np.intp], Floats]:
    """The unlabelled rows to review, among rows held in memory, and the chance that each had."""
    flagged = scores >= threshold if flagged is None else flagged
    counts = Counts(threshold).add(scores, records, groups, flagged=flagged)
    priorities = ReviewPlan(counts, size, seed=seed).priorities(scores, flagged, records, groups)
    sample = PrioritySample(size, seed)
    sample.offer(priorities, iter)
    rows, chances = sample.drawn()
    return np.array(rows, np.intp), chances
