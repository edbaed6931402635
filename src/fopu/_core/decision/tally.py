"""The window's records, counted by score. A tally is made when it is needed, and never edited."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from fopu._base.arrays import Bools, Floats
from fopu._core.decision.bins import BINS, bins_of, by_bin
from fopu._core.decision.blend import Blend
from fopu._core.decision.eras import at_todays_rate
from fopu._core.decision.guard import Peaks
from fopu._core.evidence.curve import FEWEST_REPORTS
from fopu._core.evidence.table import FATES, HIDDEN, LAYERS, REPORTED, SQUARED_WEIGHT, label_layers
from fopu._core.layout import Layout
from fopu._core.learners.guesses import MOST_GUESSED
from fopu._core.settings import Settings
from fopu._core.window.columns import Columns, member_of, unpacked
from fopu._core.window.window import Window

_RECENT_POSTS, _POSTS_IN_A_LEVEL, _POSTS_IN_A_SPREAD = 2000, 25, 200


class Counter:
    """Counts any part of some records as (layer, bin, fate).

    Layer 0 counts the posts, and the others are those of `Table.labels`.
    """

    def __init__(self, columns: Columns, scores: Floats, weights: Floats) -> None:
        records = columns.records()
        self.bins, self._weights = bins_of(scores), weights * columns.sound()
        self._unseen = records.unseen
        self._reports = at_todays_rate(
            records.reports(scores), self._weights * ~self._unseen, self.bins, columns.eras
        )
        self._labels, self._chances = records.sampled_labels()

    def count(self, rows: Bools | None = None) -> Floats:
        places = slice(None) if rows is None else np.flatnonzero(rows)
        counts = np.zeros((1 + LAYERS, BINS, FATES))
        counts[0] = self._by_fate(places, self._weights[places])
        labelled = ~np.isnan(self._labels)
        if len(places := np.flatnonzero(labelled if rows is None else labelled & rows)):
            weights = self._weights[places]
            layers = label_layers(self._labels[places], self._chances[places]) * weights
            layers[SQUARED_WEIGHT] *= weights
            counts[1:] = [self._by_fate(places, layer) for layer in layers]
        return counts

    def _by_fate(self, places: slice | NDArray[np.intp], amounts: Floats) -> Floats:
        bins = self.bins[places]
        posts, reports, unseen = (
            by_bin(bins, each)
            for each in (amounts, amounts * self._reports[places], amounts * self._unseen[places])
        )
        seen = np.maximum(posts - unseen, 0)
        reports = np.minimum(reports, seen)
        return np.column_stack([seen - reports, reports, unseen])


@dataclass(frozen=True)
class Tally:
    """The first three hold populations, each as a `Counter` gives it."""

    everyone: Floats
    groups: list[Floats]
    guessed: list[tuple[Floats, Floats]]  # the posts rightly guessed to be in a group, and wrongly
    recent: Floats  # by bin: the latest posts
    late: Floats  # by bin: the reports that came late, as the learner scored them by then
    taught: Floats  # (verdict, bin): the posts that the model picked, dismissed and upheld
    peaks: Peaks
    staleness: float  # see `Clock`
    has_samples: bool  # the reported rows are a separate sample of positives

    @classmethod
    def of(cls, window: Window, blend: Blend, settings: Settings, layout: Layout) -> Self:
        columns, has_samples = window.columns, settings.labels == "samples"
        scores, weights = blend.scores(columns.scores), window.ripe_weights()
        counter = Counter(columns, scores, weights)
        members = [member_of(columns.groups, group) for group in range(len(window.groups))]
        unseen = members[len(layout.visible_groups) :][:MOST_GUESSED]
        guessed = []
        for at, inside in enumerate(unseen if layout.text and settings.learns_post_by_post else ()):
            guess = member_of(columns.guesses, at)
            guessed.append((counter.count(guess & inside), counter.count(guess & ~inside)))

        def rescored(own: NDArray[np.float32]) -> tuple[NDArray[np.intp], Floats]:
            """The records that have another score by the learner, and what it makes theirs."""
            rows = np.flatnonzero(~np.isnan(own))
            return rows, blend.with_own(scores[rows], columns.scores[rows, 0], own[rows])

        latest = columns.at(slice(-_RECENT_POSTS, None))
        recent = latest.counts * ~(has_samples & (latest.reported > 0))
        (late, late_scores), (sampled, raised) = map(rescored, (columns.late_scores, columns.peaks))
        taught = window.taught() * (columns.verdicts == np.arange(2)[:, None])
        named = unpacked(columns.groups[sampled], len(layout.visible_groups))
        return cls(
            counter.count(),
            [counter.count(inside) for inside in members],
            guessed,
            by_bin(bins_of(_as_of_now(scores[-_RECENT_POSTS:])), recent),
            by_bin(bins_of(late_scores), (weights * ~columns.raided)[late]),
            np.array([by_bin(counter.bins, each) for each in taught]),
            Peaks(scores[sampled], raised, weights[sampled], np.asarray(named.any(axis=1))),
            window.clock.staleness,
            has_samples,
        )

    @property
    def posts(self) -> Floats:
        """(bin, fate)"""
        return self.everyone[0]  # type: ignore[no-any-return]

    @property
    def is_taught(self) -> bool:
        """Whether verdicts on picked posts are enough to weigh the parts of a score."""
        return bool(self.taught.sum() >= FEWEST_REPORTS)

    @property
    def reported_share(self) -> float:
        """Of the visible posts, as if ten more had been seen and one of them reported."""
        by_fate = self.posts.sum(0)
        return float((by_fate[REPORTED] + 1) / (by_fate[:HIDDEN].sum() + 10))

    def flaggable(self, counts: Floats) -> Floats:
        """The posts that flags are meant for: all but a separate sample of positives."""
        return np.asarray(counts * (np.arange(FATES) != REPORTED)) if self.has_samples else counts

    def latest(self, posts: float) -> Floats:
        """By bin: the recent posts, and as many of the others as it takes to have this many.

        Scores spread out as a model learns, so a share of posts is best found among the latest.
        """
        usual = self.flaggable(self.posts).sum(1)
        missing = max(posts - self.recent.sum(), 0)
        return np.asarray(self.recent + usual * missing / max(usual.sum(), posts))


def _as_of_now(scores: Floats) -> Floats:
    """Each of a few reports lifts and spreads all scores. Give them the latest level and spread."""
    if len(scores) < 2 * _POSTS_IN_A_LEVEL:
        return scores
    levels = _trend(scores, _POSTS_IN_A_LEVEL)
    spreads = np.sqrt(_trend((scores - levels) ** 2, _POSTS_IN_A_SPREAD)) + 1e-9
    return np.asarray(levels[-1] + (scores - levels) * spreads[-1] / spreads)


def _trend(values: Floats, posts: int) -> Floats:
    """The mean of each run of so many posts, as far as the runs differ by more than chance."""
    runs = np.arange(len(values)) * max(len(values) // posts, 1) // len(values)
    sizes = np.bincount(runs)
    strays = np.bincount(runs, values) / sizes - values.mean()
    by_chance = (values - strays[runs]).var() / sizes.mean()
    real = np.maximum(1 - 2 * by_chance / (np.maximum(strays**2 / 2, strays.var()) + 1e-12), 0)
    return np.asarray(values.mean() + (real * strays)[runs])
