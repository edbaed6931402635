"""Where to cut the scores: for all rows, and for each group that is known when scoring."""

from typing import NamedTuple

import numpy as np

from fopu._arrays import Floats
from fopu._tally.estimates import Estimates
from fopu._tally.histogram import EDGES, above, rows_of
from fopu._tally.policies import FlagBudget, PrecisionTarget, Threshold

_PRICE = 2.0  # at strength 1, the F1 that is worth giving up to close a group's gap of 1
_LARGEST_OFFSET = 2.0
_OFFSET_COST = 0.01
_HALF_TRUSTED_POSITIVES = 10.0
_BLUR = 1.0
_POW = 0.5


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
    counts: Floats, estimates: Estimates, threshold: Threshold, constraint: str, strength: float
) -> Cuts:
    """Trade F1 against the gaps of the groups in `counts`."""
    cut, groups = plain_cut(counts, estimates, threshold), len(counts) - 1
    if estimates.doubt or not strength or not groups:
        return Cuts(cut, np.zeros(groups))

    slope = estimates.overall.slope
    classes = class_counts(counts, estimates)
    # Only the F1 policy leaves the common cut free. Raising it shrinks every FPR, and so its gaps.
    cuts = cut + (np.linspace(0, 1.5, 16) if threshold == "f1" else np.zeros(1)) / slope
    offsets = np.linspace(-_LARGEST_OFFSET, _LARGEST_OFFSET, 81) / slope
    everyone = sums_at(classes[0], cuts[:, None])
    total = classes[0, :, 0]
    f1 = 2 * everyone[0] / (everyone.sum(axis=0) + total[0])

    worth, chosen = f1[:, 0].copy(), []
    for group in classes[1:]:
        sizes = group[:, :1, None]
        unmoved, moved = sums_at(group, cuts[:, None]), sums_at(group, cuts[:, None] + offsets)
        change = moved - unmoved
        f1_change = (2 * change[0] - f1 * change.sum(axis=0)) / (everyone.sum(axis=0) + total[0])
        cells = [moved, sizes, everyone - unmoved, total[:, None, None] - sizes]
        if constraint == "dp":
            cells = [cell.sum(axis=0, keepdims=True) for cell in cells]
        inside, outside = cells[0] / (cells[1] + 1e-9), cells[2] / np.maximum(cells[3], 1e-9)
        # A gap is known only so well; expecting that error keeps small groups from chasing noise.
        noise = outside.clip(0, 1) * (1 - outside.clip(0, 1)) / (cells[1] + 1) / _BLUR
        gap = np.sqrt((inside - outside) ** 2 + noise).sum(axis=0)
        evidence = min(cells[1].min(), max(cells[3].min(), 0))
        price = strength * _PRICE * evidence / (evidence + _HALF_TRUSTED_POSITIVES)
        gain = f1_change - price * gap - (_OFFSET_COST * price + 1e-3) * (slope * offsets) ** 2
        chosen.append(offsets[gain.argmax(axis=1)])
        worth += gain.max(axis=1) / groups**_POW
    best = int(worth.argmax())
    return Cuts(float(cuts[best]), np.array(chosen)[:, best])


def sums_at(sums_above: Floats, cuts: Floats | float) -> Floats:
    return np.array([np.interp(cuts, EDGES, sums) for sums in sums_above])
