"""An audit as a screenful of text."""

from collections.abc import Iterator, Mapping

from rich import box
from rich.console import Console
from rich.padding import Padding
from rich.table import Table
from rich.text import Text

from fopu._audit import words
from fopu._audit.rendering import wording
from fopu._audit.results import AuditData, Change, ComparisonData, GroupAudit
from fopu._base.terminal import printable

_STYLES = {
    "gap": "bold red",
    "worse": "bold red",
    "no gap": "green",
    "better": "green",
}
_MOST_TERMS = 6


def show(
    audits: Mapping[str, AuditData],
    comparison: ComparisonData | None,
    console: Console | None = None,
) -> None:
    screen = _Screen(console or Console())
    if comparison:
        screen.answer(comparison.headline, comparison)
        screen.changes(comparison)
    for name, audit in audits.items():
        screen.answer(f"{name}: " * (len(audits) > 1) + audit.headline, audit, not comparison)
        for group in audit.worst_first:
            screen.group(group, audit.groups[group])
        screen.overall(audit)
    screen.assumptions([each for audit in audits.values() for each in audit.assumptions])


class _Screen:
    def __init__(self, console: Console) -> None:
        self._print, self._encoding = console.print, console.encoding

    def answer(self, headline: str, found: AuditData | ComparisonData, advise: bool = True) -> None:
        self._print(self._text(headline, "bold"))
        for sentence in found.summary:
            self._print(self._text(sentence))
        if advise and found.next_step:
            self._print(Text("Next: ", "bold") + self._text(found.next_step))
        if advise and found.next_command:
            # On one line and with its spaces as they are, so that it can be pasted.
            self._print(self._encoded(f"  {printable(found.next_command)}"), soft_wrap=True)
        self._print()

    def group(self, name: str, group: GroupAudit) -> None:
        size = Text(f" ({words.counted(group.rows, 'post')})")
        self._print(Text.assemble(self._text(wording.one_line(name, 80), "bold"), size))
        table = Table.grid(padding=(0, 2))
        table.add_column(no_wrap=True)
        table.add_column(no_wrap=True, width=len("cannot tell"))
        table.add_column(overflow="fold")
        for question, answer in group.answers.items():
            said = self._text(f"{answer.reason} {answer.next_step or ''}")
            verdict = Text(wording.verdict_of(answer), _STYLES.get(answer.verdict, "yellow"))
            table.add_row(words.QUESTIONS[question], verdict, said)
        self._print(Padding(table, (0, 0, 0, 2), expand=False))
        for caveat in {answer.caveat for answer in group.answers.values() if answer.caveat}:
            self._print(Padding(self._text(caveat, "yellow"), (0, 0, 0, 2), expand=False))

    def overall(self, audit: AuditData) -> None:
        table = Table("All posts", box=box.SIMPLE_HEAD)
        table.add_column("Percent", justify="right")
        table.add_column("Range", justify="right")
        for metric, label in wording.METRICS.items():
            figure = audit.overall[metric]
            table.add_row(label, words.percent(figure.estimate), words.interval(figure))
        self._print(table)
        for remark in _remarks(audit):
            self._print(self._text(remark))
        self._print()

    def changes(self, comparison: ComparisonData) -> None:
        table = Table(box=box.SIMPLE_HEAD, collapse_padding=True)
        table.add_column("Old, new, and change", overflow="fold")
        for heading in wording.contrasts(comparison):
            table.add_column(heading, overflow="fold")
        for group, label, changes in wording.change_rows(comparison):
            name = f"{wording.one_line(group, 60)}: " if group else ""
            cells = (_change(each, bool(group)) for each in changes)
            table.add_row(self._text(name + label), *cells)
        self._print(table)

    def assumptions(self, sentences: list[str]) -> None:
        self._print(Text("Assumed:", "bold"))
        table = Table.grid(padding=(0, 1))
        for assumption in dict.fromkeys(sentences):
            table.add_row("-", self._text(assumption, "dim"))
        self._print(table)

    def _text(self, text: str, style: str = "") -> Text:
        return self._encoded(wording.one_line(text), style)

    def _encoded(self, text: str, style: str = "") -> Text:
        return Text(text.encode(self._encoding, "backslashreplace").decode(self._encoding), style)


def _change(change: Change, is_gap: bool) -> Text:
    values, difference = wording.change_text(change, is_gap)
    verdict = (f" {change.verdict}", _STYLES[change.verdict]) if change.verdict in _STYLES else ""
    return Text.assemble(values.replace("→", "->"), verdict, "\n", (difference, "dim"))


def _remarks(audit: AuditData) -> Iterator[str]:
    if audit.caveat:
        yield audit.caveat
    yield audit.basis
    if audit.groups:
        yield words.WHAT_A_GAP_IS
    if telling := wording.telling_probes(audit):
        terms = ", ".join(probe.term for probe in telling[:_MOST_TERMS])
        more = f" and {len(telling) - _MOST_TERMS} more" if telling[_MOST_TERMS:] else ""
        yield f"Identity terms that changed a decision: {terms}{more}."
    elif audit.probes:
        yield f"None of {len(audit.probes)} identity terms changed a decision."
