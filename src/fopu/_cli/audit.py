"""`fopu audit`"""

from collections.abc import Iterator
from dataclasses import replace
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING

import typer

from fopu._base.errors import FopuError
from fopu._cli import options
from fopu._cli.auditing import Subject
from fopu._cli.grouping import with_groups
from fopu._cli.options import optional, switch
from fopu._cli.printing import tell
from fopu._cli.repeating import same_options
from fopu._cli.reports import ReportsRequest

if TYPE_CHECKING:
    from fopu._audit.results import AuditData


@with_groups
def audit(
    context: typer.Context,
    files: options.Files,
    *,
    subject: Subject,
    reports: ReportsRequest,
    date: str | None = optional("COL", "The column of dates, if not named date."),
    fail_above: float | None = optional(
        "GAP",
        "Exit 1 if a gap in false flags or missed abuse is above this and clearly not zero, "
        "or if no gap can be measured. Of two models, it judges the new one.",
    ),
    json: Path | None = optional("OUT", "Write every figure as JSON."),
    html: Path | None = optional("OUT", "Write a one-page report."),
    no_examples: bool = switch("Keep the audited texts out of the report."),
    file_format: options.FileFormat,
) -> None:
    """Say whether a model treats some group worse, from reports alone.

    Give two models, the old one first, to learn whether the new one is better.
    """
    from fopu._audit.rendering import output, terminal, wording
    from fopu._audit.results import ComparisonData
    from fopu._cli.audit_job import counted_job

    if fail_above is not None and not 0 <= fail_above <= 1:
        raise FopuError(f"--fail-above is a share from 0 to 1, such as 0.05, not {fail_above}.")
    with counted_job(files, subject, reports, file_format.options, [json, html], date) as job:
        found, names = job.findings(), job.study.names
    if found.reviews_needed:
        sheet = next(name for at in count(1) if not Path(name := f"review-{at}.xlsx").exists())
        command = same_options(context, "review", "--rows", found.reviews_needed, "-o", sheet)
        found = replace(found, next_command=command)
    # An address may hold a password or a token, and reports get passed on.
    written = replace(found, next_command=None) if "://" in (found.next_command or "") else found
    audits = dict(zip(names, wording.audits_of(written).values(), strict=True))

    if json:
        # Programs that read the JSON expect a model file's audit before that of a column.
        order = reversed if subject.model and subject.score else iter
        comparison = written if isinstance(written, ComparisonData) else None
        output.write_json(dict(order(audits.items())), comparison, json)
    if html:
        source = ", ".join(Path(file).name for file in files[:3]) + ", …" * (len(files) > 3)
        output.write_report(written, html, source=source, examples=not no_examples)
    if Path("-") not in (json, html):
        terminal.print_audit(found)
    for notice, model in wording.notices_of(audits).items():
        tell(f"Warning{f' ({model})' if model else ''}: {notice.message}")
    newest = names[-1]
    if fail_above is not None and (failures := list(_failures(audits[newest], fail_above))):
        tell("\n".join(f"Failed ({newest}): {each}" for each in failures))
        raise typer.Exit(1)


def _failures(found: "AuditData", limit: float) -> Iterator[str]:
    from fopu._audit import rule, words
    from fopu._audit.rendering.wording import voice_of

    say = voice_of(found)
    if not any(
        it.values() for group in found.groups.values() for it in group.verdict_ranges.values()
    ):
        yield "No gap could be measured."
    for name, group in found.groups.items():
        for question, rate in rule.RATES.items():
            if rule.is_gap(gap := group.verdict_ranges[rate], limit):
                size = words.points(gap if rate == "fpr" else gap.subtracted_from(0))
                yield say(
                    f"The gap in {words.QUESTIONS[question].lower()} for {words.quoted(name)} is "
                    f"{size} in new posts, beyond {words.limit(limit)}."
                )
