"""What a model has found, as a summary."""

import numpy as np

from fopu._base.arrays import Floats, sigmoid
from fopu._core.decision.decision import Decision
from fopu._core.decision.estimates import ceiling_is_hidden
from fopu._core.decision.ranges import Figure, reviews_needed, sampled_figures, share_above
from fopu._core.decision.sides import Sides, classes_above, first_of_pairs, sides_of, sums_at
from fopu._core.decision.tally import Tally
from fopu._core.engine import Engine
from fopu._core.evidence.population import ratio
from fopu._core.findings.notices import alarms, doubts, remarks
from fopu._core.findings.summary import GroupSummary, Ranges, Summary
from fopu._core.window.window import REPORTS, ROWS

_FEWEST_GROUP_ROWS, _FEWEST_GROUP_REPORTS = 30, 10


def summarize(engine: Engine, *, sampled: bool = True) -> Summary:
    """Ranges need sampling, which takes a tenth of a second. Without `sampled` there are none."""
    decision, tally, settings = engine.decision, engine.tally(), engine.settings
    estimates, totals, visible = decision.estimates, engine.window.totals(), engine.visible
    posts, flagged = tally.flaggable(tally.posts), _flagged(tally, decision, visible)
    rows, reports, verdicts, hidden = totals[0].astype(int).tolist()

    figures: dict[str, Figure] = {}
    found: dict[str, float | None] = {
        "report_rate": settings.report_rate,
        "prevalence": settings.prior,
    }
    if not estimates.doubt and sampled and not tally.has_samples:
        figures = sampled_figures(tally, flagged)
        if ceiling_is_hidden(tally):
            # The reports on top-scored posts date from before those were hidden, and so describe an
            # earlier, worse model. Today's precision may be anything above that.
            figures["precision"] = figures["precision"]._replace(high=1.0)
        found |= {name: it.middle for name, it in figures.items() if not found.get(name)}
    elif not estimates.doubt:
        found = dict(_fitted_figures(posts, decision))
    if flagged[0].sum() < 1:
        found["precision"] = None
        figures.pop("precision", None)

    def bounds(name: str) -> tuple[float, float] | None:
        return (figures[name].low, figures[name].high) if name in figures else None

    sides = sides_of(tally, estimates)
    offsets = np.pad(decision.offsets, (0, len(sides) - len(decision.offsets)))
    groups = [
        _group(engine, at, totals, sides[at] if one == at else sides[one].swapped(), offsets[one])
        for at, one in enumerate(first_of_pairs(sides))
    ]
    summary = Summary(
        rows=rows,
        reports=reports,
        verdicts=verdicts,
        report_rate=found.get("report_rate"),
        false_report_rate=found.get("false_report_rate"),
        prevalence=found.get("prevalence"),
        threshold=float(sigmoid(np.array(decision.threshold))),
        flag_rate=float(flagged[0].sum() / max(posts.sum(), 1e-9)) if rows else None,
        precision=found.get("precision"),
        recall=found.get("tpr"),
        f1=found.get("f1"),
        groups=groups[:visible] + sorted(groups[visible:], key=lambda it: it.name),
        notices=[*doubts(engine), *alarms(engine, estimates)],
        hidden=hidden,
        weights=decision.blend.named(engine.layout),
        ranges=Ranges(bounds("precision"), bounds("tpr"), bounds("prevalence")),
        reviews_needed=reviews_needed(figures["precision"]) if "precision" in figures else None,
    )
    summary.notices.extend(remarks(summary, engine, tally))
    return summary


def _flagged(tally: Tally, decision: Decision, visible: int) -> Floats:
    """The part of everyone's counts that is flagged, with the guard and each group's offset."""
    everyone, usual = tally.flaggable(tally.everyone), share_above(decision.cut)
    flagged = everyone * (
        usual + (1 - usual) * decision.guard.share_raised(tally.peaks, decision.cut)
    )
    moved = [*tally.groups[:visible], *(rightly + wrongly for rightly, wrongly in tally.guessed)]
    for counts, offset in zip(moved, decision.offsets, strict=False):
        flagged += tally.flaggable(counts) * (share_above(decision.cut + offset) - usual)
    return np.asarray(flagged.clip(0, everyone))


def _fitted_figures(posts: Floats, decision: Decision) -> dict[str, float]:
    curve = decision.estimates.overall
    classes = classes_above(posts, curve)
    flagged, sizes = sums_at(classes, decision.cut), classes[:, 0] + 1e-9
    return {
        "report_rate": curve.rate,
        "false_report_rate": curve.false_rate,
        "prevalence": float(sizes[0] / sizes.sum()),
        "precision": float(flagged[0] / (flagged.sum() + 1e-9)),
        "tpr": float(flagged[0] / sizes[0]),
        "f1": float(2 * flagged[0] / (flagged.sum() + sizes[0])),
    }


def _group(engine: Engine, at: int, totals: Floats, sides: Sides, offset: float) -> GroupSummary:
    estimates, cut = engine.decision.estimates, engine.decision.cut
    own, rows, reports = (
        estimates.groups[at],
        int(totals[1 + at, ROWS]),
        int(totals[1 + at, REPORTS]),
    )
    enough_rows = (
        min(rows, totals[0, ROWS] - rows) >= _FEWEST_GROUP_ROWS and sides.sizes.sum(1).all()
    )
    measured = enough_rows and not estimates.doubt and reports >= _FEWEST_GROUP_REPORTS

    flagged = sides.flagged(cut, offset)
    tpr_gap, fpr_gap = np.subtract(*flagged / (sides.sizes + 1e-9)).tolist()
    flag_rate, elsewhere = ratio(flagged.sum(1), sides.sizes.sum(1)).tolist()
    return GroupSummary(
        name=engine.window.groups[at],
        rows=rows,
        reports=reports,
        report_rate=own.rate if measured else None,
        false_report_rate=own.false_rate if measured else None,
        threshold=float(estimates.overall.positive(np.array(cut + offset * (at < engine.visible)))),
        flag_rate=flag_rate if enough_rows else None,
        flag_rate_gap=flag_rate - elsewhere if enough_rows else None,
        tpr_gap=tpr_gap if measured else None,
        fpr_gap=fpr_gap if measured else None,
    )
