"""From an inference to an audit, with the same counts under other thresholds and report rates."""

from collections.abc import Collection, Mapping

import numpy as np

from fopu._audit import notices, signs
from fopu._audit.advice import with_next_step
from fopu._audit.answers import Case
from fopu._audit.estimates import Draws, Estimate, rates_of
from fopu._audit.inference import Inference
from fopu._audit.results import Assumed, AuditData, Cutoff, GroupAudit
from fopu._audit.telling import told
from fopu._audit.timeline import Timeline
from fopu._base.arrays import Floats
from fopu._core.evidence.population import Filling, ratio
from fopu._core.evidence.table import HIDDEN, REPORTED, Table

_ASSUMED_RATES = (0.05, 0.1, 0.15, 0.2, 0.25, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 1.0)
_MOST_CUTOFFS = 24
_GAPS = ("tpr", "fpr")


def conclude(inference: Inference, mentioned: Collection[str]) -> AuditData:
    """`mentioned` names the groups that were found in the text."""
    counts, table = inference.counts, inference.everyone
    timeline, cutoffs = Timeline(counts.overall), _cutoffs(inference)
    found = [*notices.overall_notices(inference), *timeline.notices()]
    groups, suspects, outlooks = {}, {}, []
    for name, histogram in sorted(counts.groups.items()):
        case = Case(inference, name)
        answers, own_outlooks = case.answers()
        groups[name] = GroupAudit(
            case.group.table.size,
            case.group.table.reports,
            case.group.table.labelled,
            *case.verdict(),
            rates=case.rates,
            other_rows=case.other_rows,
            gaps=case.gaps,
            verdict_ranges=case.ranges,
            sensitivity=_sensitivity(case),
            periods=timeline.periods(histogram),
            answers=answers,
        )
        outlooks += own_outlooks
        found += notices.group_notices(case)
        if case.gaps["fpr"].values():
            _add_gaps(cutoffs, case)
        if case.group.excess == "blind spot" and case.obstacle:
            suspects[name] = [signs.reports_flagged(it.table) for it in (case.group, case.others)]
    audit = AuditData(
        rows=table.size,
        reports=table.reports,
        labelled=table.labelled,
        label_source=table.label_source,
        threshold=counts.threshold,
        tolerance=inference.terms.tolerance,
        overall=_overall(inference),
        groups=groups,
        assumptions=list(notices.assumptions(inference)),
        notices=found,
        cutoffs=list(cutoffs.values()) if inference.measurable else [],
        periods=timeline.periods(counts.overall),
        chosen=0 if table.fully_labelled else table.chosen,
        breaks=timeline.breaks,
        caveat=inference.overall.caveat if inference.measurable else None,
        mentioned=[name for name in groups if name in mentioned],
    )
    return with_next_step(told(audit, suspects), outlooks)


def _overall(inference: Inference) -> dict[str, Estimate]:
    """Gaps set like against like, but these rest on the report rate, so their ranges are wary."""
    found = inference.figures(rates_of(inference.overall.population), inference.overall)
    if not (wary := inference.wary()):
        return found
    return {rate: found[rate].covering(wider) for rate, wider in wary.here.rates().items()}


def _cutoffs(inference: Inference) -> dict[int, Cutoff]:
    """What flagging from the foot of a band would do, for some of the bands."""
    lowest, sizes = inference.bands.lowest, inference.everyone.rows.sum((1, 2))
    usable = [band for band in range(1, len(lowest)) if np.isfinite(lowest[band])]
    rates = rates_of(inference.overall.population, Filling.rates_by_threshold)
    return {
        band: Cutoff(float(lowest[band]), float(sizes[band:].sum() / sizes.sum()), _at(rates, band))
        for band in usable[:: max(1, -(-len(usable) // _MOST_CUTOFFS))]
    }


def _add_gaps(cutoffs: Mapping[int, Cutoff], case: Case) -> None:
    own, rest = (
        rates_of(side.population, Filling.rates_by_threshold) for side in (case.group, case.others)
    )
    gaps = {rate: own[rate] - rest[rate] for rate in _GAPS}
    for band, cutoff in cutoffs.items():
        cutoff.gaps[case.name] = _at(gaps, band)


def _at(rates: Mapping[str, Draws], band: int) -> dict[str, Estimate]:
    return {
        rate: Draws(it.here[:, band], it.beyond[:, band]).estimate() for rate, it in rates.items()
    }


def _sensitivity(case: Case) -> list[Assumed]:
    """The gaps by plain division of reports by an assumed rate, with no curve and no prior."""
    group, usual = case.group.table, case.other_rows["report_rate"].estimate
    if not (usual and group.reports) or group.fully_labelled:
        return []

    def gaps(rate: float, rate_elsewhere: float) -> dict[str, float | None]:
        found = _error_rates(group, rate) - _error_rates(case.others.table, rate_elsewhere)
        return dict(zip(_GAPS, [None if np.isnan(it) else float(it) for it in found], strict=True))

    # A rate below the share of flagged rows that were reported would need more rows than exist.
    lowest = 0.8 * signs.Share.reported(group.rows[:, 1]).rate
    return [Assumed(it, gaps(it, it), gaps(it, usual)) for it in _ASSUMED_RATES if it >= lowest]


def _error_rates(table: Table, report_rate: float) -> Floats:
    cells = table.rows.sum(0)
    reported = cells[:, REPORTED] / np.maximum(cells[:, :HIDDEN].sum(1), 1)
    positives = np.minimum(reported / report_rate, 1) * cells.sum(1)
    by_label = np.stack([positives, cells.sum(1) - positives])
    return ratio(by_label[:, 1], by_label.sum(1))
