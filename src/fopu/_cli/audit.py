"""`fopu audit`"""

from dataclasses import replace
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from fopu._base.errors import FopuError
from fopu._cli import auditing, options
from fopu._cli.grouping import with_groups
from fopu._cli.printing import progress_bar, tell
from fopu._cli.repeating import same_options
from fopu._cli.reports import ReportsRequest

if TYPE_CHECKING:
    from collections.abc import Iterator

    from fopu._audit.results import AuditData

Date = Annotated[
    str | None,
    typer.Option("--date", metavar="COL", help="The column of dates, if not named date."),
]
FailAbove = Annotated[
    float | None,
    typer.Option(
        metavar="GAP",
        help="Exit 1 if a gap in false flags or missed abuse is above this and clearly not zero, "
        "or if no gap can be measured. Of two models, it judges the new one.",
    ),
]
JsonFile = Annotated[
    Path | None, typer.Option("--json", metavar="OUT", help="Write every figure as JSON.")
]
HtmlFile = Annotated[
    Path | None, typer.Option("--html", metavar="OUT", help="Write a one-page report.")
]
NoExamples = Annotated[
    bool, typer.Option("--no-examples", help="Keep the audited texts out of the report.")
]


@with_groups
def audit(
    context: typer.Context,
    files: options.Files,
    *,
    subject: auditing.Subject,
    reports: ReportsRequest,
    report_rate: auditing.ReportRate = None,
    date: Date = None,
    tolerance: auditing.Tolerance = 0.05,
    fail_above: FailAbove = None,
    json: JsonFile = None,
    html: HtmlFile = None,
    no_examples: NoExamples = False,
    file_format: options.FileFormat,
    seed: options.Seed = 0,
    cluster: options.Cluster = None,
) -> None:
    """Say whether a model treats some group worse, from reports alone.

    Give two models, the old one first, to learn whether the new one is better.
    """
    from fopu._audit import rendering
    from fopu._audit.results import ComparisonData
    from fopu._audit.rule import Terms

    request = auditing.Request(subject, reports, cluster, date)
    terms = Terms(report_rate, tolerance, seed)
    if fail_above is not None and not 0 <= fail_above <= 1:
        raise FopuError(f"--fail-above is a share from 0 to 1, such as 0.05, not {fail_above}.")
    auditing.check_outputs([json, html], [*files, *request.inputs])

    with (
        request.open(files, file_format.options) as job,
        progress_bar("Auditing", job.source.rows) as advance,
    ):
        study = job.study(advance)
    found = study.comparison(terms) if study.names[1:] else study.audit(terms)
    if found.reviews_needed:
        sheet = next(name for at in count(1) if not Path(name := f"review-{at}.xlsx").exists())
        command = same_options(context, "review", "--rows", found.reviews_needed, "-o", sheet)
        found = replace(found, next_command=command)
    # An address may hold a password or a token, and reports get passed on.
    written = replace(found, next_command=None) if "://" in (found.next_command or "") else found
    comparison = written if isinstance(written, ComparisonData) else None
    audits = written.audits if isinstance(written, ComparisonData) else {study.names[0]: written}

    if json:
        # Programs that read the JSON expect a model file's audit before that of a column.
        order = reversed if request.models and request.scores else iter
        rendering.write_json(dict(order(audits.items())), comparison, json)
    if html:
        source = ", ".join(Path(file).name for file in files[:3]) + ", …" * (len(files) > 3)
        rendering.write_report(comparison or audits, html, source=source, examples=not no_examples)
    if Path("-") not in (json, html):
        rendering.print_audit(found)
    for model, notice in rendering.notices_of(audits):
        tell(f"Warning{f' ({model})' if model else ''}: {notice.message}")
    newest = study.names[-1]
    if fail_above is not None and (failures := list(_failures(audits[newest], fail_above))):
        tell("\n".join(f"Failed ({newest}): {each}" for each in failures))
        raise typer.Exit(1)


def _failures(found: "AuditData", limit: float) -> "Iterator[str]":
    from fopu._audit import rule, words

    gaps = [
        (words.QUESTIONS[question].lower(), name, gap if rate == "fpr" else gap.subtracted_from(0))
        for name, group in found.groups.items()
        for question, rate in rule.RATES.items()
        if (gap := group.verdict_ranges[rate]).values()
    ]
    if not gaps:
        yield "No gap could be measured."
    for question, name, gap in gaps:
        if rule.is_gap(gap, limit):
            yield (
                f"The gap in {question} for {words.quoted(name)} is {words.points(gap)} in new "
                f"posts, beyond {words.limit(limit)}."
            )
