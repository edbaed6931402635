"""What reports and verdicts add to the bases' opinion, from the bases' own vectors.

This is Bayesian logistic regression by assumed-density filtering (Opper 1998). Its prior is the
bases' opinion. It keeps a covariance, so one report moves the scores of like posts far and those of
others hardly at all, and the hundredth moves them less than the first.
"""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np

from fopu._base.arrays import Bools, Floats, Vectors, sigmoid
from fopu._core.layout import OVERCONFIDENCE

# Standard deviations of the prior: of the constant, of the bases' weight, of how far one base
# counts in place of the others, and of what a typical post's vector adds to its log-odds.
_CONSTANT_SPREAD, _WEIGHT_SPREAD, _CHOICE_SPREAD, _VECTOR_SPREAD = 1.0, 0.15, 0.3, 3.0
_POSTS_TO_FORGET = 500_000  # the covariance returns to the prior's at this pace
_HIGHEST_RATE, _SUREST_RATIO = 0.5, 7.0
_FREE_PULL = 10.0
_NODES, _NODE_WEIGHTS = np.polynomial.hermite_e.hermegauss(41)


class Inputs(NamedTuple):
    odds: Floats  # (post, base)
    vectors: Vectors  # the bases', side by side


class Evidence(NamedTuple):
    """How much likelier each post's record is if it is abusive, as a log-ratio."""

    before: Floats  # what it was learned with; 0 for a new post
    after: Floats
    weights: Floats
    judged: Bools
    reports: float  # how many are new


class Head:
    LEARNED = "_weights", "_covariance", "_moments", "_totals"

    def __init__(self, widths: Sequence[int]) -> None:
        """`widths` are those of the bases' vectors."""
        self._widths, vectors = list(widths), sum(widths)
        share = _VECTOR_SPREAD / np.sqrt(np.count_nonzero(widths))
        leading = [_CONSTANT_SPREAD, _WEIGHT_SPREAD, *[_CHOICE_SPREAD] * len(widths)]
        self._prior = np.square(leading + [share] * vectors, dtype=np.float32)
        self._weights = np.zeros_like(self._prior)
        self.keep_only_weights()
        self._moments = np.zeros((3, vectors))  # the count, sum and sum of squares of each entry
        self._totals = np.zeros(4)  # reports, the abuse that the bases expect, pull up, pull down

    def log_odds(self, inputs: Inputs) -> Floats:
        """On the bases' scale. With no evidence, that of the base which thinks worst of a post."""
        added = self._features(inputs) @ self._weights
        return np.asarray(inputs.odds.max(axis=1) + OVERCONFIDENCE * added)

    def observe(self, inputs: Inputs) -> None:
        """Count new posts, before learning them."""
        vectors = inputs.vectors.astype(np.float64)
        self._moments += np.sum([np.ones_like(vectors), vectors, vectors**2], axis=1)
        self._totals[1] += sigmoid(inputs.odds.max(axis=1) / OVERCONFIDENCE).sum()

    def learn(self, inputs: Inputs, evidence: Evidence) -> None:
        """Take a few hundred posts at most: the work grows with the cube of their number."""
        self._totals[0] += evidence.reports
        before, after = (self._believed(it, evidence.judged) for it in evidence[:2])
        rows = np.flatnonzero((before != after) & (evidence.weights > 0))
        if not len(rows):
            return
        features = self._features(inputs)[rows]
        moves = features @ self._covariance
        means = self.log_odds(inputs)[rows] / OVERCONFIDENCE
        kernel, mixing = (moves @ features.T).astype(np.float64), np.eye(len(rows))
        slopes, curvatures = np.zeros((2, len(rows)))
        # The posts are taken in turn among their scores alone. The weights follow once, at the end.
        for at, row in enumerate(rows):
            ratios = before[row], after[row], evidence.weights[row]
            slope, curvature = _tilt(means[at], max(kernel[at, at], 1e-6), *ratios)
            if self._is_balanced(slope):
                slopes[at], curvatures[at], shared = slope, curvature, kernel[at].copy()
                means += slope * shared
                kernel -= curvature * np.outer(shared, shared)
                mixing[at + 1 :] -= curvature * np.outer(shared[at + 1 :], mixing[at])
        moves = mixing.astype(np.float32) @ moves
        self._weights += slopes.astype(np.float32) @ moves
        moves *= np.sqrt(curvatures, dtype=np.float32)[:, None]
        self._covariance -= moves.T @ moves
        self._covariance += len(rows) / _POSTS_TO_FORGET * (np.diag(self._prior) - self._covariance)

    def keep_only_weights(self) -> None:
        self._covariance = np.diag(self._prior)

    def among(self, widths: Sequence[int], places: Sequence[int | None]) -> Self:
        """For other bases, keeping what it knows of each one that had a place before."""
        head, leading = type(self)(widths), 2 + len(self._widths)
        old, new = [0, 1], [0, 1]
        starts, new_starts = (np.cumsum([0, *each]) for each in (self._widths, widths))
        for at, place in enumerate(places):
            if place is not None:
                entries = np.arange(starts[place], starts[place + 1])
                new_entries = np.arange(new_starts[at], new_starts[at + 1])
                head._moments[:, new_entries] = self._moments[:, entries]
                old += [2 + place, *(leading + entries)]
                new += [2 + at, *(2 + len(widths) + new_entries)]
        head._weights[new], head._totals = self._weights[old], self._totals
        head._covariance[np.ix_(new, new)] = self._covariance[np.ix_(old, old)]
        return head

    def _features(self, inputs: Inputs) -> Vectors:
        """Each base's vectors are centred, and scaled to a typical length of 1."""
        counts, means, squares = self._moments / np.maximum(self._moments[0], 1)
        bases = np.repeat(np.arange(len(self._widths)), self._widths)
        lengths = np.sqrt(np.bincount(bases, np.maximum(squares - means**2, 0)))[bases]
        scaled = (inputs.vectors - means) * counts / np.where(lengths > 1e-4, lengths, np.inf)
        worst = inputs.odds.max(axis=1)
        leading = np.ones(len(scaled)), worst, inputs.odds - worst[:, None]
        return np.column_stack([*leading, scaled]).astype(np.float32)

    def _believed(self, ratios: Floats, judged: Bools) -> Floats:
        """Where nobody reports, a post that has no report says nothing against the bases."""
        rate = min(self._totals[0] / (self._totals[1] + 1), _HIGHEST_RATE)
        ratios = np.where((ratios < 0) & ~judged, np.log1p(-rate), ratios)
        return np.asarray(ratios.clip(-_SUREST_RATIO, _SUREST_RATIO))

    def _is_balanced(self, slope: float) -> bool:
        """A heap of reports with no other posts beside them would teach it to flag everything."""
        if slope > 0 and self._totals[2] > _FREE_PULL + 2 * self._totals[3]:
            return False
        self._totals[2 + int(slope < 0)] += abs(slope)
        return True


def _tilt(
    mean: float, variance: float, before: float, after: float, weight: float
) -> tuple[float, float]:
    """The slope and curvature that match a normal belief in a score to one post's evidence."""
    positive = sigmoid(mean + np.sqrt(variance) * _NODES)
    now, then = (1 + positive * np.expm1(ratio) for ratio in (after, before))
    belief = _NODE_WEIGHTS * (now / then) ** weight
    shift, square = belief @ _NODES / belief.sum(), belief @ _NODES**2 / belief.sum()
    return shift / np.sqrt(variance), max(1 - square + shift**2, 0) / variance
