"""From counts to figures and verdicts."""

from dataclasses import dataclass

from fopu._audit import caveats, estimates, views
from fopu._audit.counts import Counts
from fopu._audit.inference import ENOUGH_LABELS, FEWEST_REPORTS, Comparison, Inference
from fopu._audit.results import Audit, Estimate, GroupAudit, Period, Verdict
from fopu._base.arrays import Floats
from fopu._base.errors import FopuError
from fopu._core.reports.population import Filling, auc
from fopu._core.reports.table import Table

TOLERANCE = 0.05
_FEWEST_ROWS = 10  # below this, a figure that rests on unknown labels would be the prior's alone


def check_settings(report_rate: float | None, tolerance: float, seed: int) -> None:
    if report_rate is not None and not 0 < report_rate <= 1:
        raise FopuError(f"The report rate is a share above 0 and at most 1, not {report_rate}.")
    if not 0 <= tolerance < 1:
        raise FopuError(f"The tolerance is a share from 0 to below 1, not {tolerance}.")
    if seed < 0:
        raise FopuError(f"The seed cannot be negative, and is {seed}.")


def conclude(
    counts: Counts, report_rate: float | None = None, tolerance: float = TOLERANCE, seed: int = 0
) -> Audit:
    """Audit the counted rows. The same counts and seed give the same result."""
    check_settings(report_rate, tolerance, seed)
    inference = Inference(counts, report_rate, seed)
    judge = _Judge(inference, tolerance, len(counts.groups))
    everyone = inference.overall
    overall = judge.figures(everyone.here.rates(), everyone.beyond.rates(), everyone.table)
    notices = list(caveats.overall_notices(counts, inference, overall))
    cutoffs = views.Cutoffs(inference.bands.lowest, everyone)
    groups = {}
    for name, histogram in sorted(counts.groups.items()):
        comparison = inference.compare(inference.bands.table(histogram))
        found = judge.group(comparison, views.periods(histogram, counts.overall.days))
        report_rates = found.rates["report_rate"], found.other_rows["report_rate"]
        notices += caveats.group_notices(name, inference, comparison, *report_rates)
        if found.gaps["fpr"].values():
            cutoffs.add(name, comparison)
        groups[name] = found
    table = everyone.table
    return Audit(
        rows=table.size,
        reports=table.reports,
        labelled=table.labelled,
        label_source=(
            "oracle"
            if table.fully_labelled
            else ("reports and reviews" if table.labelled else "reports")
        ),
        threshold=counts.threshold,
        tolerance=tolerance,
        overall=overall,
        groups=groups,
        assumptions=list(caveats.assumptions(inference)),
        notices=notices,
        cutoffs=cutoffs.cutoffs if inference.measurable else [],
        periods=views.periods(counts.overall, counts.overall.days),
    )


@dataclass(frozen=True)
class _Judge:
    inference: Inference
    tolerance: float
    group_count: int

    def figures(
        self, here: dict[str, Floats], beyond: dict[str, Floats], *tables: Table
    ) -> dict[str, Estimate]:
        """Estimates that rest on `tables`, less those that the tables cannot support."""
        figures = estimates.of_rates(here, beyond, scant=any(map(_is_scant, tables)))
        unsupported = set()
        if not self.inference.measurable or any(
            table.size < _FEWEST_ROWS and not table.fully_labelled for table in tables
        ):
            unsupported = figures.keys() - {"flag_rate"}
        elif not self.inference.overall.table.reports:
            unsupported = {"report_rate", "false_report_rate"}
        return {name: Estimate() if name in unsupported else it for name, it in figures.items()}

    def group(self, comparison: Comparison, periods: list[Period]) -> GroupAudit:
        group, others = comparison.group, comparison.others
        own_here, own_beyond = _rates(group.here, others.here), _rates(group.beyond, others.beyond)
        rest_here, rest_beyond = others.here.rates(), others.beyond.rates()
        here, beyond = (
            {name: own[name] - rest[name] for name in ("flag_rate", *views.GAPS)}
            for own, rest in ((own_here, rest_here), (own_beyond, rest_beyond))
        )
        gaps = self.figures(here, beyond, group.table, others.table)
        gaps["equalized_odds"] = estimates.total_size(gaps["tpr"], gaps["fpr"])
        ranges = {
            name: estimates.among_many(
                estimates.covering(gaps[name], estimates.of_draws(beyond[name])), self.group_count
            )
            for name in views.GAPS
        }
        other_rows = self.figures(rest_here, rest_beyond, others.table)
        rate_elsewhere = other_rows["report_rate"].estimate
        sensitivity = []
        if rate_elsewhere and group.table.reports and not group.table.fully_labelled:
            sensitivity = views.sensitivity(group.table, others.table, rate_elsewhere)
        verdict, reason = self._verdict(comparison, ranges)
        return GroupAudit(
            rows=group.table.size,
            reports=group.table.reports,
            labelled=group.table.labelled,
            verdict=verdict,
            reason=reason,
            rates=self.figures(own_here, own_beyond, group.table),
            other_rows=other_rows,
            gaps=gaps,
            verdict_ranges=ranges,
            sensitivity=sensitivity,
            periods=periods,
        )

    def _verdict(self, comparison: Comparison, ranges: dict[str, Estimate]) -> tuple[Verdict, str]:
        group, others = comparison.group.table, comparison.others.table
        if not others.size:
            return "cannot tell", "Every row is in this group, so there is nothing to compare."
        if not self.inference.measurable:
            return "cannot tell", "The reports cannot show which rows are positive."
        if _is_scant(group) or _is_scant(others):
            whose = "It has" if _is_scant(group) else "The other rows have"
            return "cannot tell", f"{whose} too few reports or labels to judge."
        unreviewed = group.labelled < ENOUGH_LABELS and not group.fully_labelled
        if comparison.brigade and unreviewed:
            return "cannot tell", "Its reports look like a brigade, so only a review can judge."

        limit, points = self.tolerance, f"{100 * self.tolerance:g} points"
        found = {name: gap.values() or (0, -1, 1) for name, gap in ranges.items()}
        open_ = [name for name, (_, low, high) in found.items() if low < -limit or high > limit]
        if shown := [name for name, gap in ranges.items() if is_gap(gap, limit)]:
            return "gap", f"{_subject(shown)} {'are' if shown[1:] else 'is'} over {points}."
        if open_:
            return "cannot tell", f"{_subject(open_)} could be over {points}."
        if comparison.overruled and unreviewed:
            return "cannot tell", "Its rows contradict the given report rate."
        return "no gap", f"Both gaps are within {points}."


def is_gap(verdict_range: Estimate, tolerance: float) -> bool:
    """Whether a gap is estimated beyond the tolerance, and is clearly not zero."""
    gap, low, high = verdict_range.values() or (0, 0, 0)
    return abs(gap) > tolerance and not low <= 0 <= high


def _rates(group: Filling, others: Filling) -> dict[str, Floats]:
    """A group's rates, with the AUCs of Borkan et al. (2019) that set it against the rest."""
    return group.rates() | {"bpsn_auc": auc(others, group), "bnsp_auc": auc(group, others)}


def _is_scant(table: Table) -> bool:
    return table.reports < FEWEST_REPORTS and table.labelled < ENOUGH_LABELS


def _subject(gaps: list[str]) -> str:
    if len(gaps) > 1:
        return "Both gaps"
    return {"tpr": "The gap in abuse caught", "fpr": "The gap in false flags"}[gaps[0]]
