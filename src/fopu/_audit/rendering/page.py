"""Fill the report's template."""

import re
from collections.abc import Mapping, Sequence
from functools import cache
from itertools import chain, zip_longest

from jinja2 import Environment, PackageLoader, StrictUndefined

from fopu._audit import words
from fopu._audit.probes import NEUTRAL_SENTENCES
from fopu._audit.rendering import charts, wording
from fopu._audit.results import Answer, AuditData, ComparisonData

# The tables at the end hold every group. Before them, more than this would bury the findings.
_FEATURED = 12
_CHARTED = 6
_MINUS = re.compile(r"(?<=[ (])-(?=\d+\.\d)")
_TICKS = 3  # at the least, which leaves room for their labels on a phone


def render(
    audits: Mapping[str, AuditData],
    comparison: ComparisonData | None,
    title: str,
    source: str | None,
    examples: bool,
) -> str:
    models = list(audits.values())
    ranked = zip_longest(*(audit.worst_first for audit in reversed(models)))
    names = [name for name in dict.fromkeys(chain(*ranked)) if name is not None]
    featured = names[:_FEATURED]
    shown = [audit.groups[name] for audit in models for name in featured if name in audit.groups]
    answers = {it: [group.answers[it] for group in shown] for it in words.QUESTIONS}
    charted = [name for name in names if _has_figures(models, name)][:_CHARTED]
    tolerance = models[0].tolerance
    return (
        _environment()
        .get_template("report.html")
        .render(
            title=title,
            source=source,
            audits=audits,
            comparison=comparison,
            compared=len(audits) > 1,
            tolerance=tolerance,
            notices=list(wording.notices_of(audits)),
            assumptions=list(dict.fromkeys(chain(*(audit.assumptions for audit in models)))),
            names=names,
            featured=featured,
            show_examples=examples and any(audit.examples for audit in models),
            bar_axes={question: _bar_axis(each) for question, each in answers.items()},
            gap_axes={question: _gap_axis(each, tolerance) for question, each in answers.items()},
            by_threshold=charts.threshold_charts(models, charted),
            by_report_rate={it: charts.sensitivity_charts(audits[it], charted) for it in audits},
            by_time=charts.time_charts(models, charted),
            broke=any(audit.breaks for audit in models),
            neutral_sentence=NEUTRAL_SENTENCES[0].format("…"),
            wording=wording,
            words=words,
        )
    )


def _has_figures(audits: Sequence[AuditData], name: str) -> bool:
    groups = (audit.groups[name] for audit in audits if name in audit.groups)
    return any(answer.gap.values() for group in groups for answer in group.answers.values())


def _bar_axis(answers: Sequence[Answer]) -> charts.Axis:
    return charts.Axis.around(charts.extent(chain(*((it.rate, it.elsewhere) for it in answers))))


def _gap_axis(answers: Sequence[Answer], tolerance: float) -> charts.Axis:
    reach = charts.extent(answer.verdict_range for answer in answers)
    return charts.Axis.around([-tolerance, tolerance, *reach], signed=True, steps=_TICKS)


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
        "typeset": _typeset,
        "number": "{:,}".format,
        "percent": lambda *given: _typeset(words.percent(*given)),
        "interval": lambda *given: _typeset(words.interval(*given)),
        "prose": lambda text: _MINUS.sub("\N{MINUS SIGN}", wording.one_line(text)),
    }
    return environment


def _typeset(figure: str) -> str:
    return figure.replace("-", "\N{MINUS SIGN}")
