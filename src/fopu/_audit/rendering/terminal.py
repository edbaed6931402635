"""An audit as a screenful of text."""

import sys
from collections.abc import Iterator

from rich import box
from rich.console import Console, RenderableType
from rich.padding import Padding
from rich.segment import Segment, Segments
from rich.table import Column, Table
from rich.text import Text

from fopu._audit import words
from fopu._audit.rendering import wording
from fopu._audit.results import AuditData, Change, ComparisonData, GroupAudit
from fopu._base.terminal import printable

_STYLES = {"gap": "bold red", "worse": "bold red", "no gap": "green", "better": "green"}
_MOST_TERMS = 6


def print_audit(found: AuditData | ComparisonData) -> None:
    console = Console()
    for part in _parts(found):
        console.print(part, crop=False)


def _parts(found: AuditData | ComparisonData) -> Iterator[RenderableType]:
    audits, say = wording.audits_of(found), wording.voice_of(found)
    yield _text(found.headline, "bold")
    yield from map(_text, found.summary)
    if found.next_step:
        yield Text("Next: ", "bold") + _text(found.next_step)
    if command := found.next_command:
        # On one line and with its spaces as they are, so that it can be pasted.
        yield Segments([Segment(_encodable(f"  {printable(command)}"))], new_lines=True)
    yield ""
    if isinstance(found, ComparisonData):
        yield _changes(found, say)
    for model, audit in audits.items():
        if audit is not found:
            yield _text(f"{model}: {audit.headline}", "bold")
            yield from map(_text, [*audit.summary, ""])
        for name in audit.worst_first:
            yield from _group(name, audit.groups[name], say)
        (first, *others), *rows = say(wording.overall_table(audit))
        table = Table(first, *(Column(it, justify="right") for it in others), box=box.SIMPLE_HEAD)
        for row in rows:
            table.add_row(*row)
        yield table
        remarks = (
            audit.caveat,
            audit.basis,
            audit.groups and say(words.WHAT_A_GAP_IS),
            _probed(audit),
        )
        yield from (_text(it) for it in remarks if it)
        yield ""
    yield Text("Assumed:", "bold")
    table = Table.grid(padding=(0, 1))
    for assumption in wording.assumptions_of(audits):
        table.add_row("-", _text(assumption, "dim"))
    yield table


def _group(name: str, group: GroupAudit, say: wording.Voice) -> Iterator[RenderableType]:
    size = say(f" ({words.counted(group.rows, 'post')})")
    yield Text.assemble(_text(wording.one_line(name, 80), "bold"), size)
    verdicts = Column(no_wrap=True, min_width=len("cannot tell"))
    table = Table.grid(Column(no_wrap=True), verdicts, Column(overflow="fold"), padding=(0, 2))
    for question, answer in group.answers.items():
        verdict = Text(words.verdict_of(answer), _STYLES.get(answer.verdict, "yellow"))
        said = _text(f"{answer.reason} {answer.next_step or ''}")
        table.add_row(say(words.QUESTIONS[question]), verdict, said)
    yield Padding.indent(table, 2)
    for caveat in {answer.caveat for answer in group.answers.values() if answer.caveat}:
        yield Padding.indent(_text(caveat, "yellow"), 2)


def _changes(comparison: ComparisonData, say: wording.Voice) -> Table:
    headings = "Old, new, and change", *wording.contrasts(comparison)
    columns = (Column(heading, overflow="fold") for heading in headings)
    table = Table(*columns, box=box.SIMPLE_HEAD, collapse_padding=True)
    for group, label, changes in wording.change_rows(comparison):
        name = f"{wording.one_line(group, 60)}: " if group else ""
        table.add_row(_text(name + say(label)), *(_change(it, bool(group)) for it in changes))
    return table


def _change(change: Change, is_gap: bool) -> Text:
    values, difference = wording.change_text(change, is_gap)
    verdict = (f" {change.verdict}", _STYLES[change.verdict]) if change.verdict in _STYLES else ""
    return Text.assemble(values.replace("→", "->"), verdict, "\n", (difference, "dim"))


def _probed(audit: AuditData) -> str | None:
    if telling := wording.telling_probes(audit):
        terms = ", ".join(probe.term for probe in telling[:_MOST_TERMS])
        more = f" and {len(telling) - _MOST_TERMS} more" if telling[_MOST_TERMS:] else ""
        return f"Identity terms that changed a decision: {terms}{more}."
    return (
        f"None of {len(audit.probes)} identity terms changed a decision." if audit.probes else None
    )


def _text(text: str, style: str = "") -> Text:
    return Text(_encodable(wording.one_line(text)), style)


def _encodable(text: str) -> str:
    encoding = sys.stdout.encoding or "utf-8"
    return text.encode(encoding, "backslashreplace").decode(encoding)
