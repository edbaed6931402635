"""Fill the report's template."""

from collections.abc import Mapping, Sequence
from functools import cache
from itertools import chain

from jinja2 import Environment, PackageLoader, StrictUndefined

from fopu._audit.probes import NEUTRAL_SENTENCES
from fopu._audit.rendering import charts, wording
from fopu._audit.results import Audit, GroupAudit

# The tables at the end hold every group. Before them, more than this would bury the findings.
_FEATURED = 12
_CHARTED = 6


def render(audits: Mapping[str, Audit], title: str, source: str | None, examples: bool) -> str:
    models = list(audits.values())
    first = models[0]
    ranked = [wording.by_urgency(audit) for audit in models]
    with_gap = [
        name
        for audit, names in zip(models, ranked, strict=True)
        for name in names
        if audit.groups[name].verdict == "gap"
    ]
    names = list(dict.fromkeys([*with_gap, *chain(*ranked)]))
    featured, charted = names[:_FEATURED], names[:_CHARTED]
    shown = [audit.groups[name] for audit in models for name in featured if name in audit.groups]
    return (
        _environment()
        .get_template("report.html")
        .render(
            title=title,
            source=source,
            audits=audits,
            first=first,
            compared=len(audits) > 1,
            names=names,
            featured=featured,
            show_examples=examples and any(audit.examples for audit in models),
            bar_axes={rate: _bar_axis(shown, rate) for rate in ("fpr", "tpr")},
            gap_axes={rate: _gap_axis(shown, rate, first.tolerance) for rate in ("fpr", "tpr")},
            by_threshold=charts.threshold_charts(models, charted),
            by_report_rate=charts.sensitivity_charts(first, charted),
            by_time=charts.time_charts(first, charted[: _CHARTED - 1]),
            neutral_sentence=NEUTRAL_SENTENCES[0].format("…"),
            wording=wording,
        )
    )


def _bar_axis(groups: Sequence[GroupAudit], rate: str) -> charts.Axis:
    figures = [rates[rate] for group in groups for rates in (group.rates, group.other_rows)]
    return charts.Axis.around(figure.estimate or 0 for figure in figures)


def _gap_axis(groups: Sequence[GroupAudit], rate: str, tolerance: float) -> charts.Axis:
    reach = charts.extent(group.verdict_ranges[rate] for group in groups)
    return charts.Axis.around([-tolerance, tolerance, *reach], signed=True, steps=5)


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader("fopu._audit.rendering"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {
        "line": wording.one_line,
        "number": "{:,}".format,
        "percent": lambda *given: _typeset(wording.percent(*given)),
        "interval": lambda *given: _typeset(wording.interval(*given)),
        "per_thousand": wording.per_thousand,
    }
    return environment


def _typeset(figure: str) -> str:
    return figure.replace("-", "\N{MINUS SIGN}")
