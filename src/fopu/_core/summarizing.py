"""The monitor's figures as a summary."""

import numpy as np

from fopu._base.arrays import Floats, sigmoid
from fopu._core.decision.summary import GroupSummary, Ranges, Summary
from fopu._core.engine import Engine
from fopu._core.evidence.population import ratio
from fopu._core.monitor import Monitor
from fopu._core.notices import alarms, doubts, remarks
from fopu._core.ranges import Figure, reviews_needed, sampled_figures
from fopu._core.tally.histogram import EDGES
from fopu._core.tally.sides import Sides, classes_above, first_of_pairs, sums_at

_FEWEST_GROUP_ROWS, _FEWEST_GROUP_REPORTS = 30, 10


def summarize(engine: Engine, *, sampled: bool = True) -> Summary:
    """Ranges need sampling, which takes a tenth of a second. Without `sampled` there are none."""
    monitor, settings = engine.monitor, engine.settings
    estimates, cuts, *_ = monitor.decision
    counts, flagged = monitor.population[0], _flagged(monitor)
    rows, reports, verdicts, hidden = monitor.totals[0].astype(int).tolist()
    flags_some = flagged[0].sum() >= 1

    figures: dict[str, Figure] = {}
    found: dict[str, float | None] = {
        "report_rate": settings.report_rate,
        "prevalence": settings.prior,
    }
    if not estimates.doubt and sampled and settings.labels != "samples":
        figures = sampled_figures(
            counts, flagged, monitor.given_rate, exact=settings.fully_labelled
        )
        if monitor.ceiling_is_hidden:
            # The reports on top-scored posts date from before those were hidden, and so describe an
            # earlier, worse model. Today's precision may be anything above that.
            figures["precision"] = figures["precision"]._replace(high=1.0)
        found |= {name: it.middle for name, it in figures.items() if not found.get(name)}
    elif not estimates.doubt:
        found = dict(_fitted_figures(monitor))
    if not flags_some:
        found["precision"] = None
        figures.pop("precision", None)

    def bounds(name: str) -> tuple[float, float] | None:
        return (figures[name].low, figures[name].high) if name in figures else None

    sides = monitor.sides(estimates)
    offsets = np.pad(cuts.offsets, (0, len(sides) - len(cuts.offsets)))
    groups = [
        _group(monitor, at, sides[first] if first == at else sides[first].swapped(), offsets[first])
        for at, first in enumerate(first_of_pairs(sides))
    ]
    summary = Summary(
        rows=rows,
        reports=reports,
        verdicts=verdicts,
        report_rate=found.get("report_rate"),
        false_report_rate=found.get("false_report_rate"),
        prevalence=found.get("prevalence"),
        threshold=float(sigmoid(engine.calibrated(np.array(cuts.cut)))),
        flag_rate=float(flagged[0].sum() / max(counts[0].sum(), 1e-9)) if rows else None,
        precision=found.get("precision"),
        recall=found.get("tpr"),
        f1=found.get("f1"),
        groups=groups[: monitor.visible]
        + sorted(groups[monitor.visible :], key=lambda it: it.name),
        notices=[*doubts(monitor), *alarms(engine)],
        hidden=hidden,
        weights=engine.blend.weights if engine.blend else {},
        ranges=Ranges(bounds("precision"), bounds("tpr"), bounds("prevalence")),
        reviews_needed=reviews_needed(figures["precision"]) if "precision" in figures else None,
    )
    summary.notices.extend(remarks(summary, monitor, settings))
    return summary


def _flagged(monitor: Monitor) -> Floats:
    """The part of everyone's counts that is flagged, with each group's offset."""
    cut, offsets = monitor.decision.cuts

    def share_above(cut: float) -> Floats:
        return np.asarray(np.clip((EDGES[1:] - cut) / np.diff(EDGES), 0, 1)[:, None])

    everyone = monitor.population[0]
    flagged = everyone * share_above(cut)
    for moved, offset in zip(monitor.moved, offsets, strict=True):
        flagged += moved * (share_above(cut + offset) - share_above(cut))
    return np.asarray(flagged.clip(0, everyone))


def _fitted_figures(monitor: Monitor) -> dict[str, float]:
    estimates, cuts, *_ = monitor.decision
    classes = classes_above(monitor.population[0, 0], estimates.overall)
    flagged, sizes = sums_at(classes, cuts.cut), classes[:, 0] + 1e-9
    return {
        "report_rate": estimates.overall.rate,
        "false_report_rate": estimates.overall.false_rate,
        "prevalence": float(sizes[0] / sizes.sum()),
        "precision": float(flagged[0] / (flagged.sum() + 1e-9)),
        "tpr": float(flagged[0] / sizes[0]),
        "f1": float(2 * flagged[0] / (flagged.sum() + sizes[0])),
    }


def _group(monitor: Monitor, at: int, sides: Sides, offset: float) -> GroupSummary:
    estimates, cuts, *_ = monitor.decision
    own, overall = estimates.groups[at], estimates.overall
    rows, reports, *_ = monitor.totals[1 + at].astype(int).tolist()
    enough_rows = min(rows, monitor.rows - rows) >= _FEWEST_GROUP_ROWS and sides.sizes.sum(1).all()
    measured = enough_rows and not estimates.doubt and reports >= _FEWEST_GROUP_REPORTS

    flagged = sides.flagged(cuts.cut, offset)
    tpr_gap, fpr_gap = np.subtract(*flagged / (sides.sizes + 1e-9)).tolist()
    flag_rate, elsewhere = ratio(flagged.sum(1), sides.sizes.sum(1)).tolist()
    cut = cuts.cut + offset * (at < monitor.visible)
    return GroupSummary(
        name=monitor.names[at],
        rows=rows,
        reports=reports,
        report_rate=own.rate if measured else None,
        false_report_rate=own.false_rate if measured else None,
        threshold=float(overall.positive(np.array(cut))),
        flag_rate=flag_rate if enough_rows else None,
        flag_rate_gap=flag_rate - elsewhere if enough_rows else None,
        tpr_gap=tpr_gap if measured else None,
        fpr_gap=fpr_gap if measured else None,
    )
