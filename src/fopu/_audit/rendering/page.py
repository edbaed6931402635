"""Fill the report's template."""

import re
from functools import cache
from importlib.resources import files
from itertools import chain, zip_longest

from jinja2 import Environment, FunctionLoader, StrictUndefined

from fopu._audit import words
from fopu._audit.probes import NEUTRAL_SENTENCES
from fopu._audit.rendering import charts, wording
from fopu._audit.results import AuditData, ComparisonData

# The tables at the end hold every group. Before them, more than this would bury the findings.
_FEATURED = 12
_CHARTED = 6
_MINUS = re.compile(r"(?<=[ (])-(?=\d+\.\d)")


def render(
    found: AuditData | ComparisonData, title: str, source: str | None, examples: bool
) -> str:
    audits, say = wording.audits_of(found), wording.voice_of(found)
    models = list(audits.values())
    ranked = zip_longest(*(audit.worst_first for audit in reversed(models)))
    names = [name for name in dict.fromkeys(chain(*ranked)) if name is not None]
    featured, tolerance = names[:_FEATURED], models[0].tolerance
    shown = [audit.groups[name] for audit in models for name in featured if name in audit.groups]
    measured = {
        name
        for audit in models
        for name, group in audit.groups.items()
        if any(answer.gap.values() for answer in group.answers.values())
    }
    charted = [name for name in names if name in measured][:_CHARTED]
    template = _environment(say).get_template("report.html")
    return template.render(
        title=title,
        source=source,
        found=found,
        audits=audits,
        tolerance=tolerance,
        names=names,
        featured=featured,
        show_examples=examples and any(audit.examples for audit in models),
        axes={it: charts.answer_axes(shown, it, tolerance) for it in words.QUESTIONS},
        by_threshold=charts.threshold_charts(models, charted),
        by_report_rate={it: charts.sensitivity_charts(audits[it], charted) for it in audits},
        by_time=charts.time_charts(models, charted),
        broke=any(audit.breaks for audit in models),
    )


@cache
def _environment(say: wording.Voice) -> Environment:
    templates = files("fopu._audit.rendering") / "templates"
    environment = Environment(
        loader=FunctionLoader(lambda name: say((templates / name).read_text("utf-8"))),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals |= {"wording": wording, "words": words, "neutral": NEUTRAL_SENTENCES[0]}
    environment.filters |= {
        "line": wording.one_line,
        "typeset": _typeset,
        "number": "{:,}".format,
        "percent": lambda *given: _typeset(words.percent(*given)),
        "interval": lambda *given: _typeset(words.interval(*given)),
        "prose": lambda text: _MINUS.sub("\N{MINUS SIGN}", wording.one_line(say(text))),
    }
    return environment


def _typeset(figure: str) -> str:
    return figure.replace("-", "\N{MINUS SIGN}")
