"""From counts to figures and verdicts."""

from collections.abc import Collection
from dataclasses import replace

from fopu._audit import estimates, notices, signs, views
from fopu._audit.advice import advised, aim_for, with_next_step
from fopu._audit.answers import Case, doubt_about
from fopu._audit.chosen import set_apart
from fopu._audit.counts import Counts
from fopu._audit.inference import Inference, Side
from fopu._audit.outlook import Aim, Outlook, Topic
from fopu._audit.results import AuditData, Estimate, GroupAudit, Period
from fopu._audit.telling import Suspect, told
from fopu._audit.timeline import Timeline
from fopu._base.arrays import Floats
from fopu._core.evidence.population import Filling, auc

_FEWEST_ROWS = 10  # below this, a figure that rests on unknown labels would be the prior's alone


def conclude(counts: Counts, *, mentioned: Collection[str] = ()) -> AuditData:
    """Audit the counted posts. `mentioned` names the groups that were found in the text."""
    set_apart([counts])
    return Conclusion(Inference(counts), mentioned).audit


class Conclusion:
    """An audit, and the outlooks behind its advice. The same counts and seed give the same."""

    def __init__(self, inference: Inference, mentioned: Collection[str] = ()) -> None:
        self.inference = inference
        self.outlooks: dict[Topic, Outlook] = {}
        self.aims: dict[Topic, Aim] = {}
        counts, everyone = inference.counts, inference.overall.population
        overall, timeline = _overall(inference), Timeline(counts.overall)
        found = [*notices.overall_notices(inference, overall), *timeline.notices()]
        cutoffs = views.Cutoffs(inference.bands.lowest, everyone)
        groups, suspects = {}, {}
        for name, histogram in sorted(counts.groups.items()):
            group, others = inference.sides(name)
            case = Case(inference, group, others)
            groups[name] = self._answered(name, case, _group(case, timeline.periods(histogram)))
            found += notices.group_notices(name, case, groups[name])
            if groups[name].gaps["fpr"].values():
                cutoffs.add(name, group.population, others.population)
            if group.excess == "blind spot" and case.obstacle:
                shares = (signs.reports_flagged(it.table) for it in (group, others))
                suspects[name] = Suspect(*shares)
        table = everyone.table
        audit = AuditData(
            rows=table.size,
            reports=table.reports,
            labelled=table.labelled,
            label_source=(
                "oracle"
                if table.fully_labelled
                else ("reports and reviews" if table.labelled else "reports")
            ),
            threshold=counts.threshold,
            tolerance=inference.terms.tolerance,
            overall=overall,
            groups=groups,
            assumptions=list(notices.assumptions(inference)),
            notices=found,
            cutoffs=cutoffs.cutoffs if inference.measurable else [],
            periods=timeline.periods(counts.overall),
            chosen=inference.chosen,
            breaks=timeline.breaks,
            caveat=doubt_about(inference.overall) if inference.measurable else None,
            mentioned=[name for name in groups if name in mentioned],
        )
        self.audit = with_next_step(told(audit, suspects), self.outlooks, self.aims)

    def _answered(self, name: str, case: Case, found: GroupAudit) -> GroupAudit:
        answers = {}
        for question, outlook in case.outlooks().items():
            answer = case.answer(question, found)
            self.outlooks[name, question] = outlook
            if answer.verdict == "cannot tell" and case.others.table.size:
                answer = advised(answer, outlook, case.group.table)
            if case.others.table.size and (aim := aim_for(answer, outlook)):
                self.aims[name, question] = aim
            answers[question] = answer
        return replace(found, answers=answers)


def _overall(inference: Inference) -> dict[str, Estimate]:
    """Gaps set like against like, but these rest on the report rate, so their ranges are wary."""
    everyone = inference.overall.population
    found = _figures(inference, everyone.here.rates(), everyone.beyond.rates(), inference.overall)
    if not (wary := inference.wary()):
        return found
    wider = wary.here.rates()
    return {
        name: estimates.covering(it, estimates.of_draws(wider[name])) for name, it in found.items()
    }


def _figures(
    inference: Inference, here: dict[str, Floats], beyond: dict[str, Floats], *sides: Side
) -> dict[str, Estimate]:
    """Estimates that rest on `sides`, less those that they cannot support."""
    figures = estimates.of_rates(here, beyond, scant=any(side.scant for side in sides))
    unsupported = set()
    if not inference.measurable or any(
        side.table.size < _FEWEST_ROWS and not side.table.fully_labelled for side in sides
    ):
        unsupported = figures.keys() - {"flag_rate"}
    elif not inference.overall.table.reports:
        unsupported = {"report_rate", "false_report_rate"}
    return {name: Estimate() if name in unsupported else it for name, it in figures.items()}


def _group(case: Case, periods: list[Period]) -> GroupAudit:
    inference, group, others = case.inference, case.group.population, case.others.population
    own_here, own_beyond = _rates(group.here, others.here), _rates(group.beyond, others.beyond)
    rest_here, rest_beyond = others.here.rates(), others.beyond.rates()
    here, beyond = (
        {name: own[name] - rest[name] for name in ("flag_rate", *views.GAPS)}
        for own, rest in ((own_here, rest_here), (own_beyond, rest_beyond))
    )
    gaps = _figures(inference, here, beyond, case.group, case.others)
    gaps["equalized_odds"] = estimates.total_size(gaps["tpr"], gaps["fpr"])
    ranges = {
        name: estimates.among_many(
            estimates.covering(gaps[name], estimates.of_draws(beyond[name])),
            len(inference.counts.groups),
        )
        for name in views.GAPS
    }
    other_rows = _figures(inference, rest_here, rest_beyond, case.others)
    rate_elsewhere = other_rows["report_rate"].estimate
    sensitivity = []
    if rate_elsewhere and group.table.reports and not group.table.fully_labelled:
        sensitivity = views.sensitivity(group.table, others.table, rate_elsewhere)
    verdict, reason = case.verdict(ranges)
    return GroupAudit(
        rows=group.table.size,
        reports=group.table.reports,
        labelled=group.table.labelled,
        verdict=verdict,
        reason=reason,
        rates=_figures(inference, own_here, own_beyond, case.group),
        other_rows=other_rows,
        gaps=gaps,
        verdict_ranges=ranges,
        sensitivity=sensitivity,
        periods=periods,
    )


def _rates(group: Filling, others: Filling) -> dict[str, Floats]:
    """A group's rates, with the AUCs of Borkan et al. (2019) that set it against the rest."""
    return group.rates() | {"bpsn_auc": auc(others, group), "bnsp_auc": auc(group, others)}
