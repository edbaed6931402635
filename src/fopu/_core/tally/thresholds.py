"""Where to cut the scores: for all rows, and for each group that is known when scoring."""

from typing import NamedTuple

import numpy as np

from fopu._base.arrays import Floats
from fopu._core.tally.estimates import Estimates
from fopu._core.tally.histogram import EDGES, above, rows_of
from fopu._core.tally.policies import FlagBudget, PrecisionTarget, Threshold

# At strength 1: the F1 worth giving up to close a gap of 1, and the most that all rows pay for it.
_PRICE, _F1_TO_SPEND = 25.0, 0.027
_SHIFTS = np.linspace(-1.5, 1.5, 31)  # of the common cut, in log-odds
_OFFSETS = np.linspace(-2, 2, 81)
_OFFSET_COST = 0.007
_TRUSTED_POSITIVES = 30.0


class Cuts(NamedTuple):
    """A row is flagged if its score, less the mean offset of its groups, is above `cut`."""

    cut: float
    offsets: Floats


def class_counts(counts: Floats, estimates: Estimates) -> Floats:
    """The expected positives and negatives above each edge, as (slot, class, edge)."""
    positive = np.array([curve.positive() for curve in (estimates.overall, *estimates.groups)])
    rows = rows_of(counts)
    return above(np.stack([rows * positive, rows * (1 - positive)], axis=1))


def plain_cut(counts: Floats, estimates: Estimates, threshold: Threshold) -> float:
    """The cut that meets `threshold`, whatever the gaps."""
    curve = estimates.overall
    positives, negatives = class_counts(counts[:1], estimates._replace(groups=[]))[0]
    flagged = positives + negatives
    if isinstance(threshold, FlagBudget):
        if flagged[0] < 1:
            return 0.0
        return float(np.interp(threshold.share * flagged[0], flagged[::-1], EDGES[::-1]))
    if isinstance(threshold, PrecisionTarget):
        probability = threshold.precision
        if not estimates.doubt:
            return float(EDGES[np.argmax(positives >= threshold.precision * flagged)])
    elif threshold != "f1":
        probability = threshold
    elif estimates.doubt:
        probability = 0.5
    else:
        # For calibrated scores, the best cut is at half of the best F1 (Lipton et al. 2014).
        probability = np.max(positives / (flagged + positives[0]))
    return float((np.log(probability / (1 - probability)) - curve.intercept) / curve.slope)


def fair_cuts(
    counts: Floats,
    estimates: Estimates,
    threshold: Threshold,
    *,
    visible: int,
    parity: bool,
    strength: float,
    shared: bool,
) -> Cuts:
    """Trade F1 against the gaps of the groups in `counts`: in flag rate with `parity`, else in TPR
    and FPR. Only the first `visible` groups get an offset; with `shared`, the same one.
    """
    cut, groups = plain_cut(counts, estimates, threshold), len(counts) - 1
    if estimates.doubt or not strength or not groups:
        return Cuts(cut, np.zeros(visible))

    # A higher common cut shrinks every FPR, and so its gaps; a lower one does so for missed
    # positives. Other policies fix that cut, and a shared offset serves a blind model, whose groups
    # already lack recall.
    shifts = _SHIFTS if threshold == "f1" and not shared else np.zeros(1)
    cuts, offsets = cut + shifts / estimates.overall.slope, _OFFSETS / estimates.overall.slope
    everyone, *others = class_counts(counts, estimates)
    gains = np.array([_gains(group, everyone, cuts, offsets, parity, strength) for group in others])
    gains[visible:, :, _OFFSETS != 0] = -np.inf
    if shared:
        gains[:visible] = gains[:visible].mean(axis=0)
    f1 = _f1(sums_at(everyone, cuts), everyone[0, 0])
    worth = f1 + gains.max(axis=2).sum(axis=0) / np.sqrt(groups)
    affordable = f1 >= f1[len(f1) // 2] - strength * _F1_TO_SPEND
    best = int(np.argmax(np.where(affordable, worth, -np.inf)))
    return Cuts(float(cuts[best]), offsets[gains[:visible, best].argmax(axis=1)])


def _gains(
    group: Floats, everyone: Floats, cuts: Floats, offsets: Floats, parity: bool, strength: float
) -> Floats:
    """For each cut and offset of one group: the change in F1, less the price of its gaps."""
    flagged = sums_at(group, cuts[:, None] + offsets)
    before = sums_at(everyone, cuts[:, None])
    rest_flagged = before - sums_at(group, cuts[:, None])
    f1_change = _f1(rest_flagged + flagged, everyone[0, 0]) - _f1(before, everyone[0, 0])

    cells = [flagged, group[:, :1, None], rest_flagged, (everyone - group)[:, :1, None]]
    flagged, size, rest_flagged, rest_size = (
        c.sum(0, keepdims=True) if parity else c for c in cells
    )
    own, rest = flagged / (size + 1e-9), np.clip(rest_flagged / np.maximum(rest_size, 1e-9), 0, 1)
    # A gap is known only so well. Expecting that error keeps small groups from chasing noise.
    gap = np.sqrt((own - rest) ** 2 + rest * (1 - rest) / (size + 1)).sum(axis=0)
    evidence = max(min(size.min(), rest_size.min()), 0)
    price = strength * _PRICE * (evidence / (evidence + _TRUSTED_POSITIVES)) ** 2
    return np.asarray(f1_change - price * gap - (_OFFSET_COST * price + 1e-3) * _OFFSETS**2)


def _f1(flagged: Floats, positives: float) -> Floats:
    return np.asarray(2 * flagged[0] / (flagged.sum(axis=0) + positives))


def sums_at(sums_above: Floats, cuts: Floats | float) -> Floats:
    """One slot of `class_counts`, at any cuts."""
    return np.array([np.interp(cuts, EDGES, sums) for sums in sums_above])
