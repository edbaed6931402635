"""Where to cut the scores: one cut for all posts, and an offset for each group."""

import numpy as np

from fopu._base.arrays import Floats, sigmoid
from fopu._core.aims import FlagBudget, PrecisionTarget, Threshold
from fopu._core.decision.bins import EDGES, above, cut_of_top, separation
from fopu._core.decision.estimates import CLEAR_ERRORS, Estimates, suspects
from fopu._core.decision.guard import SHARE_UNDER_AN_AIM
from fopu._core.decision.sides import Sides, classes_above, first_of_pairs, sides_of, sums_at
from fopu._core.decision.tally import Tally
from fopu._core.evidence.table import REPORTED
from fopu._core.layout import OVERCONFIDENCE

# The short list is this many times the share of posts that is reported, within these bounds, and
# never less than that share.
_FLAGS_PER_REPORT, _SHORTEST_LIST, _LONGEST_LIST = 3.0, 0.005, 0.05
_CAUTION = 1.8  # the price of straying from that list, per standard error of the scores' AUC
_WORKING_AUC = 0.7
_TAUGHT_CUT = np.log(1 / 2)  # the log-odds of a third, which is half of a usual F1
_FEWEST_TAUGHT = 5  # upheld verdicts on picked posts
_FLAGS_TO_PLACE_A_BUDGET, _FLAGS_TO_PLACE_THE_LIST = 100, 20
_NEARLY_AS_GOOD = 0.8
_AS_GOOD = 0.001  # a difference in log correlation that no user could tell
_TRUSTED_POSITIVES = 30.0
_SHIFTS = np.linspace(-1.5, 1.5, 31)  # of the common cut, in log-odds
_OFFSETS = np.sinh(np.linspace(-2.8, 2.8, 81))  # fine near 0, and wide enough for a biased base


def plain_cut(tally: Tally, estimates: Estimates, aim: Threshold) -> float:
    """The cut that the fitted curve expects to meet `aim`, whatever the gaps."""
    if isinstance(aim, FlagBudget):
        share = aim.share / (1 + SHARE_UNDER_AN_AIM * bool(len(tally.peaks.scores)))
        return cut_of_top(tally.latest(_FLAGS_TO_PLACE_A_BUDGET / aim.share), share)
    curve = estimates.overall
    everyone = classes_above(tally.flaggable(tally.posts), curve)
    positives, flagged = everyone[0], everyone.sum(0)
    if isinstance(aim, PrecisionTarget):
        return float(EDGES[np.argmax(positives >= aim.precision * flagged)])
    if aim == "auto":
        half, best = (plain_cut(tally, estimates, it) for it in (0.5, "mcc"))
        if not estimates.doubt:  # a table has no members whom a short list would spare
            best = float(EDGES[np.argmax(_correlation(everyone, everyone[:, 0]))])
        if best >= half or not flagged[0]:
            return half
        at_half, at_best = _correlation(sums_at(everyone, np.array([half, best])), everyone[:, 0])
        return best if at_half < _NEARLY_AS_GOOD * at_best else half
    if not isinstance(aim, str):
        probability = aim
    elif estimates.doubt:
        believed = tally.layout.has_base and estimates.doubt != "no_signal"
        if not believed and (cut := _cut_in_doubt(tally, estimates)) is not None:
            return cut
        scale = OVERCONFIDENCE if tally.layout.base_learns else 1.0
        probability = float(sigmoid(np.array(scale * _TAUGHT_CUT))) if tally.is_taught else 0.5
        auc, error = separation(suspects(tally))
        if believed and auc - error > _WORKING_AUC:  # flag no fewer posts than get reported
            reported = cut_of_top(_short_list(tally)[1], tally.reported_share)
            probability = min(probability, float(curve.positive(np.array(reported))))
    elif aim == "mcc":
        return float(EDGES[np.argmax(_merit(tally, everyone, EDGES))])
    else:
        # For calibrated scores, the best cut is at half of the best F1 (Lipton et al. 2014).
        probability = np.max(positives / (flagged + positives[0]))
    return float((np.log(probability / (1 - probability)) - curve.intercept) / curve.slope)


def fair_cuts(tally: Tally, estimates: Estimates, cut: float) -> tuple[float, Floats]:
    """A cut near this one, and offsets, that trade the correlation against each group's gaps."""
    settings, groups = tally.settings, sides_of(tally, estimates)
    strength, parity = settings.fairness._adaptive_strength, settings.fairness.constraint == "dp"
    if estimates.doubt or not strength or not groups:
        return cut, np.zeros(len(groups))

    # A higher common cut shrinks the gaps in false flags, and a lower one those in missed abuse.
    # The other aims fix that cut.
    shifts = _SHIFTS if settings.threshold in ("mcc", "f1") else np.zeros(1)
    cuts, offsets = cut + shifts / estimates.overall.slope, _OFFSETS / estimates.overall.slope
    trusts = np.array([_trust(group, parity) for group in groups]) * (
        first_of_pairs(groups) == np.arange(len(groups))
    )
    # At strength 1, a gap of 0.1 (relative to TPR - FPR) is priced at a tenth of the correlation.
    prices = strength * trusts
    gains = np.array(
        [_gains(*each, cuts, offsets, parity) for each in zip(groups, prices, strict=True)]
    )
    everyone = classes_above(tally.flaggable(tally.posts), estimates.overall)
    if settings.threshold == "f1":
        merit = np.log(_f1(sums_at(everyone, cuts), everyone[0, 0]))
    else:
        merit = _merit(tally, everyone, cuts)
    weights = _near_best(merit + gains.max(axis=2).sum(axis=0))
    chosen = (_near_best(gains, np.gradient(_OFFSETS)) @ offsets @ weights).round(6)
    return float(cuts @ weights - chosen @ [group.share_moved for group in groups]), chosen


def _near_best(merits: Floats, widths: Floats | float = 1.0) -> Floats:
    """Weights for a mean of the best choices: on a flat ridge, noise would pick the very best."""
    weights = widths * np.exp((merits - merits.max(axis=-1, keepdims=True)) / _AS_GOOD)
    return np.asarray(weights / weights.sum(axis=-1, keepdims=True))


def _short_list(tally: Tally) -> tuple[float, Floats]:
    """The share of posts to flag until the evidence says more, and the posts to find it among."""
    reported = tally.reported_share
    share = max(min(_FLAGS_PER_REPORT * reported, _LONGEST_LIST), _SHORTEST_LIST, reported)
    return share, tally.latest(_FLAGS_TO_PLACE_THE_LIST / share)


def _cut_in_doubt(tally: Tally, estimates: Estimates) -> float | None:
    """The cut that fits the verdicts on picked posts, or the short list if the scores work."""
    if (upheld := tally.taught[1].sum()) >= max(_FEWEST_TAUGHT, tally.posts[:, REPORTED].sum()):
        return cut_of_top(tally.taught.sum(0), upheld / tally.taught.sum())
    if estimates.doubt == "late_reports":
        # No unreported post has been scored since, so go by the typical reported one.
        auc, _ = separation(np.column_stack([tally.posts.sum(1), tally.late]))
        return cut_of_top(tally.late, 0.5) if auc > _WORKING_AUC else None
    auc, error = separation(suspects(tally))
    # A few reports cannot prove that scores work, so it is enough that they do not disprove it.
    if auc <= max(0.5, min(0.5 + CLEAR_ERRORS * error, _WORKING_AUC - 2 * error)):
        return None
    share, latest = _short_list(tally)
    return cut_of_top(latest, min(share, _LONGEST_LIST))


def _merit(tally: Tally, everyone: Floats, cuts: Floats) -> Floats:
    """The log correlation, less a price on leaving the start while the AUC is poorly known.

    The start is the short list or, with a base, as many posts as that takes for abuse.
    """
    auc, error = separation(suspects(tally))
    error *= 2 * np.sqrt(max(auc * (1 - auc), 0))  # the error shrinks as the AUC nears 1
    caution = _CAUTION * min(error / max(auc - 0.5, 1e-9), 1)
    share, latest = _short_list(tally)
    shares = (above(latest) + 1) / (latest.sum() + 1)
    if tally.layout.has_base:
        share = max(share, float(sums_at(shares, 0.0)))
    flagged = sums_at(shares, cuts)
    strayed = np.log(flagged / flagged.clip(_SHORTEST_LIST, share)) ** 2
    correlation = _correlation(sums_at(everyone, cuts), everyone[:, 0])
    return np.asarray(np.log(correlation) - caution * strayed)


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
