"""The monitor's figures as a summary, with a notice for whatever needs a second look."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from fopu._base.arrays import Floats, sigmoid
from fopu._core.monitor import Monitor
from fopu._core.settings import Settings
from fopu._core.summary import GroupSummary, Notice, Summary
from fopu._core.tally import PrecisionTarget
from fopu._core.tally.thresholds import class_counts, sums_at

_FEWEST_GROUP_ROWS, _FEWEST_GROUP_REPORTS = 30, 10
_DRIFT_NOTICE_ROWS = 100_000
_RARE_REPORTS = 0.2
_NOTABLE_FALSE_SHARE = 0.15
_NOTABLE_RATE_RATIO = 1.4

_CAUTION = "It takes reports at face value and flags only what would more likely than not get one"
DOUBTS = {
    "few_reports": f"The model has too few recent reports to judge itself by. {_CAUTION}.",
    "no_signal": f"The model's scores do not predict which rows get reported. {_CAUTION}.",
}


def summarize(monitor: Monitor, settings: Settings) -> Summary:
    estimates, cuts, _ = monitor.current
    curve, sure = estimates.overall, estimates.doubt is None
    classes = class_counts(monitor.population, estimates)
    sizes = classes[:, :, 0]
    offsets = np.concatenate([[0], cuts.offsets, np.zeros(len(classes) - 1 - len(cuts.offsets))])
    unmoved = np.array([sums_at(slot, cuts.cut) for slot in classes])
    flagged = np.array([sums_at(*pair) for pair in zip(classes, cuts.cut + offsets, strict=True)])
    moved = flagged - unmoved
    everyone = (unmoved[0] + moved.sum(axis=0)).clip(0, sizes[0])
    thresholds = sigmoid(curve.slope * (cuts.cut + offsets) + curve.intercept).tolist()

    def group(slot: int, name: str) -> GroupSummary:
        rows, reports, _ = monitor.totals[slot].astype(int).tolist()
        own, rest, rest_size = (
            estimates.groups[slot - 1],
            everyone - flagged[slot],
            sizes[0] - sizes[slot],
        )
        enough_rows = min(rows, monitor.rows - rows) >= _FEWEST_GROUP_ROWS
        measured = sure and enough_rows and reports >= _FEWEST_GROUP_REPORTS
        gaps = _share(flagged[slot], sizes[slot]) - _share(rest, rest_size)
        flag_rate = float(_share(flagged[slot].sum(), sizes[slot].sum()))
        flag_rate_gap = flag_rate - float(_share(rest.sum(), rest_size.sum()))
        return GroupSummary(
            name=name,
            rows=rows,
            reports=reports,
            report_rate=own.rate if measured else None,
            false_report_rate=own.false_rate if measured else None,
            threshold=thresholds[slot],
            flag_rate=flag_rate if enough_rows else None,
            flag_rate_gap=flag_rate_gap if enough_rows else None,
            tpr_gap=float(gaps[0]) if measured else None,
            fpr_gap=float(gaps[1]) if measured else None,
        )

    rows, reports, verdicts = monitor.totals[0].astype(int).tolist()
    hits, positives = everyone[0], sizes[0, 0]
    summary = Summary(
        rows=rows,
        reports=reports,
        verdicts=verdicts,
        report_rate=curve.rate if sure else settings.report_rate,
        false_report_rate=curve.false_rate if sure else None,
        prevalence=float(_share(positives, sizes[0].sum())) if sure else settings.prior,
        threshold=thresholds[0],
        flag_rate=float(_share(everyone.sum(), sizes[0].sum())) if rows else None,
        precision=float(hits / everyone.sum()) if sure and everyone.sum() >= 1 else None,
        recall=float(_share(hits, positives)) if sure else None,
        f1=float(_share(2 * hits, everyone.sum() + positives)) if sure else None,
        groups=[group(slot, name) for slot, name in enumerate(monitor.names, 1)],
        notices=[],
    )
    notices = [*alarms(monitor), *_remarks(summary, settings)]
    if estimates.doubt:
        notices.insert(0, Notice(estimates.doubt, DOUBTS[estimates.doubt]))
    return replace(summary, notices=notices)


def alarms(monitor: Monitor) -> Iterator[Notice]:
    """What has happened to the stream."""
    for name, false_rate in monitor.campaigns.items():
        message = (
            f"Reports on the group {name!r} look like a campaign: about {false_rate:.0%} of its "
            "harmless rows get reported. The model discounts them."
        )
        yield Notice("brigade", message, name)
    if monitor.drift_row and monitor.rows - monitor.drift_row < _DRIFT_NOTICE_ROWS:
        message = (
            f"The stream changed shortly before row {monitor.drift_row:,}: what gets reported is "
            "no longer what the model knew. It is relearning, and its estimates start from there."
        )
        yield Notice("drift", message)


def _remarks(summary: Summary, settings: Settings) -> Iterator[Notice]:
    if (summary.flag_rate or 0) > 0.5:
        yield Notice("flags_most", f"The model flags most rows ({summary.flag_rate:.0%}).")
    rate, false_rate, prevalence = (
        summary.report_rate,
        summary.false_report_rate,
        summary.prevalence,
    )
    if rate is None or false_rate is None or prevalence is None:
        return
    if summary.precision is None:
        strict = isinstance(settings.threshold, PrecisionTarget)
        cause = (
            "no threshold reaches the precision target" if strict else "its threshold is too high"
        )
        yield Notice("flags_nothing", f"The model flags almost nothing: {cause}.")
    if rate < _RARE_REPORTS:
        message = f"Only about 1 positive in {1 / rate:.0f} gets reported, so estimates are rough."
        yield Notice("rare_reports", message)
    false_reports = false_rate * (1 - prevalence)
    if (share := false_reports / (false_reports + rate * prevalence)) > _NOTABLE_FALSE_SHARE:
        message = (
            f"About {share:.0%} of reports fall on rows that look harmless. The model treats them "
            "as false; verdicts on some of them would settle it."
        )
        yield Notice("false_reports", message)
    for group in summary.groups:
        beyond_chance = max(np.log(_NOTABLE_RATE_RATIO), 3 / np.sqrt(group.reports + 1))
        if group.report_rate and abs(np.log(group.report_rate / rate)) > beyond_chance:
            message = (
                f"Positives in the group {group.name!r} get reported about {group.report_rate:.0%} "
                f"of the time, against {rate:.0%} overall. The model allows for that."
            )
            yield Notice("uneven_reports", message, group.name)


def _share(part: Floats | float, whole: Floats | float) -> Floats:
    return np.asarray(np.clip(part / np.maximum(whole, 1e-9), 0, 1))
