"""The window's records, counted by score. A tally holds until the window next changes."""

from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from fopu._base.arrays import Bools, Floats, Vectors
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


class Tally:
    """`everyone`, `groups` and `guessed` hold populations, each as a `Counter` gives it."""

    def __init__(self, window: Window, blend: Blend, settings: Settings, layout: Layout) -> None:
        self.window, self.blend, self.settings, self.layout = window, blend, settings, layout
        self._columns, self._weights = window.columns, window.ripe_weights()
        self._scores = blend.scores(self._columns.scores)
        self._counter = Counter(self._columns, self._scores, self._weights)
        self._members = [member_of(self._columns.groups, at) for at in range(len(window.groups))]
        self.everyone = self._counter.count()
        self.posts: Floats = self.everyone[0]  # (bin, fate)
        self.groups = [self._counter.count(inside) for inside in self._members]
        self.has_samples = settings.labels == "samples"  # the reported rows are a separate sample

    @cached_property
    def guessed(self) -> list[tuple[Floats, Floats]]:
        """The posts that were rightly guessed to be in each group, and wrongly."""
        if not (self.layout.text and self.settings.learns_post_by_post):
            return []
        unseen, count = self._members[len(self.layout.visible_groups) :], self._counter.count
        guesses = (member_of(self._columns.guesses, at) for at in range(MOST_GUESSED))
        pairs = zip(guesses, unseen, strict=False)
        return [(count(guess & inside), count(guess & ~inside)) for guess, inside in pairs]

    @cached_property
    def late(self) -> Floats:
        """By bin: the reports that came late, as the learner scored them by then."""
        rows, scores = self._rescored(self._columns.late_scores)
        return by_bin(bins_of(scores), self._weights[rows] * ~self._columns.raided[rows])

    @cached_property
    def taught(self) -> Floats:
        """(verdict, bin): the posts that the model picked, dismissed and upheld."""
        taught = self.window.taught() * (self._columns.verdicts == np.arange(2)[:, None])
        return np.array([by_bin(self._counter.bins, each) for each in taught])

    @cached_property
    def peaks(self) -> Peaks:
        rows, raised = self._rescored(self._columns.peaks)
        named = unpacked(self._columns.groups[rows], len(self.layout.visible_groups)).any(axis=1)
        return Peaks(self._scores[rows], raised, self._weights[rows], np.asarray(named))

    @property
    def is_taught(self) -> bool:
        """Whether verdicts on picked posts are enough to have corrected the scores."""
        return bool(self.taught.sum() >= FEWEST_REPORTS)

    @property
    def reported_share(self) -> float:
        """Of the visible posts, as if ten more had been seen and one of them reported."""
        by_fate = self.posts.sum(0)
        return float((by_fate[REPORTED] + 1) / (by_fate[:HIDDEN].sum() + 10))

    @property
    def given_rate(self) -> float | None:
        return self.settings.given_rate(self.reported_share)

    def flaggable(self, counts: Floats) -> Floats:
        """The posts that flags are meant for: all but a separate sample of positives."""
        return np.asarray(counts * (np.arange(FATES) != REPORTED)) if self.has_samples else counts

    def latest(self, posts: float) -> Floats:
        """By bin: the recent posts, and as many of the others as it takes to have this many.

        Scores spread out as a model learns, so a share of posts is best found among the latest.
        """
        usual = self.flaggable(self.posts).sum(1)
        missing = max(posts - self._recent.sum(), 0)
        return np.asarray(self._recent + usual * missing / max(usual.sum(), posts))

    @cached_property
    def _recent(self) -> Floats:
        latest = self._columns.at(slice(-_RECENT_POSTS, None))
        counts = latest.counts * ~(self.has_samples & (latest.reported > 0))
        return by_bin(bins_of(_as_of_now(self._scores[-_RECENT_POSTS:])), counts)

    def _rescored(self, own: Vectors) -> tuple[NDArray[np.intp], Floats]:
        """The records that have another score by the learner, and what it makes theirs."""
        rows = np.flatnonzero(~np.isnan(own))
        scores, before = self._scores[rows], self._columns.scores[rows, 0]
        return rows, self.blend.with_own(scores, before, own[rows])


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
