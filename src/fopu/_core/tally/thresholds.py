"""Where to cut the scores: for all posts, and how far to move that cut for each group."""

from typing import NamedTuple

import numpy as np

from fopu._base.arrays import Floats
from fopu._core.decision.aims import FlagBudget, PrecisionTarget, Threshold
from fopu._core.tally.estimates import Estimates
from fopu._core.tally.histogram import EDGES, separation
from fopu._core.tally.sides import Sides, classes_above, first_of_pairs, sums_at

_TRUSTED_POSITIVES = 30.0
_LITTLE = 0.05  # cuts that flag more than this share of posts are penalised
_CAUTION = 1.8  # the penalty's weight, per standard error of the scores' AUC
_SHIFTS = np.linspace(-1.5, 1.5, 31)  # of the common cut, in log-odds
_OFFSETS = np.sinh(np.linspace(-2.8, 2.8, 81))  # fine near 0, and wide enough for a biased base


class Cuts(NamedTuple):
    """A post is flagged if its score, less the mean offset of its groups, is above `cut`."""

    cut: float
    offsets: Floats


def plain_cut(posts: Floats, estimates: Estimates, threshold: Threshold) -> float:
    """The cut that meets `threshold`, whatever the gaps."""
    curve = estimates.overall
    everyone = classes_above(posts, curve)
    positives, flagged = everyone[0], everyone.sum(0)
    if isinstance(threshold, FlagBudget):
        if flagged[0] < 1:
            return 0.0
        return float(np.interp(threshold.share * flagged[0], flagged[::-1], EDGES[::-1]))
    if isinstance(threshold, PrecisionTarget):
        probability = threshold.precision
        if not estimates.doubt:
            return float(EDGES[np.argmax(positives >= threshold.precision * flagged)])
    elif not isinstance(threshold, str):
        probability = threshold
    elif estimates.doubt:
        probability = 0.5
    elif threshold == "mcc":
        return float(EDGES[np.argmax(_merit(everyone, everyone[:, 0], posts))])
    else:
        # For calibrated scores, the best cut is at half of the best F1 (Lipton et al. 2014).
        probability = np.max(positives / (flagged + positives[0]))
    return float((np.log(probability / (1 - probability)) - curve.intercept) / curve.slope)


def fair_cuts(
    posts: Floats,
    estimates: Estimates,
    threshold: Threshold,
    *,
    groups: list[Sides],
    parity: bool,
    strength: float,
    shared: int,
) -> Cuts:
    """Trade the correlation against each group's gaps: in flag rate with `parity`, else in TPR and
    FPR. The first `shared` groups get the same offset.
    """
    cut = plain_cut(posts, estimates, threshold)
    if estimates.doubt or not strength or not groups:
        return Cuts(cut, np.zeros(len(groups)))

    # A higher common cut shrinks the gaps in false flags, and a lower one those in missed abuse.
    # The other policies fix that cut.
    shifts = _SHIFTS if isinstance(threshold, str) else np.zeros(1)
    cuts, offsets = cut + shifts / estimates.overall.slope, _OFFSETS / estimates.overall.slope
    trusts = np.array([_trust(group, parity) for group in groups]) * (
        first_of_pairs(groups) == np.arange(len(groups))
    )
    # At strength 1, a gap of 0.1 (relative to TPR - FPR) is priced at a tenth of the correlation.
    prices = strength * trusts
    gains = np.array(
        [_gains(*each, cuts, offsets, parity) for each in zip(groups, prices, strict=True)]
    )
    if shared:
        gains[:shared] = gains[:shared].mean(axis=0)
    everyone = classes_above(posts, estimates.overall)
    flagged, sizes = sums_at(everyone, cuts), everyone[:, 0]
    merit = np.log(_f1(flagged, sizes[0])) if threshold == "f1" else _merit(flagged, sizes, posts)
    best = int(np.argmax(merit + gains.max(axis=2).sum(axis=0)))
    chosen = offsets[gains[:, best].argmax(axis=1)]
    return Cuts(float(cuts[best] - chosen @ [group.share_moved for group in groups]), chosen)


def _merit(flagged: Floats, sizes: Floats, posts: Floats) -> Floats:
    """The log correlation, less a penalty on flagging much while the AUC is poorly known."""
    auc, error = separation(posts)
    error *= 2 * np.sqrt(max(auc * (1 - auc), 0))  # the error shrinks as the AUC nears 1
    caution = _CAUTION * min(error / max(auc - 0.5, 1e-9), 1)
    excess = np.maximum(flagged.sum(0) / (_LITTLE * sizes.sum()), 1)
    return np.asarray(np.log(_correlation(flagged, sizes)) - caution * np.log(excess))


def _trust(group: Sides, parity: bool) -> float:
    """From 0 to 1: how well the smallest class, inside the group or outside it, is known."""
    least = (group.sizes.sum(axis=1) if parity else group.sizes).min()
    return float((least / (least + _TRUSTED_POSITIVES)) ** 2)


def _gains(group: Sides, price: float, cuts: Floats, offsets: Floats, parity: bool) -> Floats:
    """For each cut and offset of one group: the change in log correlation, less its gaps' price."""
    # The other posts move the opposite way, so that about as many are flagged as before.
    flagged = group.flagged(cuts[:, None] - offsets * group.share_moved, offsets)
    sizes = group.sizes[..., None, None] + 1e-9
    before, everyone = group.flagged(cuts[:, None]).sum(axis=0), group.sizes.sum(axis=0)
    # An offset is there to close a gap, never to raise the correlation by favouring one group.
    change = np.minimum(
        np.log(_correlation(flagged.sum(axis=0), everyone) / _correlation(before, everyone)), 0
    )
    tpr, fpr = before / sizes.sum(axis=0)
    if parity:
        flagged, sizes = flagged.sum(axis=1, keepdims=True), sizes.sum(axis=1, keepdims=True)
    own, rest = flagged / sizes
    # Discount each gap by its standard error, so that a small group's offset does not chase noise.
    error = np.sqrt(np.abs(rest * (1 - rest)) / (sizes[0] + 1))
    gap = (np.hypot(own - rest, error) - error).sum(axis=0)
    # Flagging all or nothing closes every gap, but it takes TPR - FPR to 0 as fast. Dividing by
    # that makes such cuts no cheaper.
    cost = price * gap / np.maximum(tpr - fpr, 1e-9)
    return np.asarray(change - cost - 1e-3 * _OFFSETS**2)


def _correlation(flagged: Floats, sizes: Floats) -> Floats:
    """Matthews' correlation of the flags with the truth, up to a factor.

    Reports differ from the truth by chance alone, so their correlation with the flags differs by
    another factor. The best cut is the same for both, whatever the report rate is.
    """
    flags, posts = flagged.sum(axis=0), sizes.sum()
    covariance = flagged[0] - flags * sizes[0] / posts
    spread = np.sqrt(np.maximum(flags * (posts - flags), 0) + posts)
    return np.asarray(np.maximum(covariance / spread, 1e-12))


def _f1(flagged: Floats, positives: float) -> Floats:
    return np.asarray(np.maximum(2 * flagged[0] / (flagged.sum(axis=0) + positives), 1e-12))
