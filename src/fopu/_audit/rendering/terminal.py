"""An audit as a screenful of text."""

from collections.abc import Callable, Iterator, Mapping

from rich import box
from rich.console import Console, RenderableType
from rich.table import Table
from rich.text import Text

from fopu._audit.rendering import wording
from fopu._audit.results import Audit, Estimate

_VERDICT_STYLES = {"gap": "bold red", "no gap": "green", "cannot tell": "yellow"}
_MOST_TERMS = 6


def show(audits: Mapping[str, Audit], console: Console | None = None) -> None:
    console = console or Console()

    def plain(text: str, style: str = "") -> Text:
        shown = wording.one_line(text).encode(console.encoding, "backslashreplace")
        return Text(shown.decode(console.encoding), style)

    for name, audit in audits.items():
        prefix = f"{name}: " if len(audits) > 1 else ""
        console.print(plain(f"{prefix}{wording.headline(audit)}.", "bold"))
        console.print(plain(_facts(audit)))
        console.print(_overall(audit))
        if audit.groups:
            console.print(_gaps(audit, plain))
        for remark in _remarks(audit):
            console.print(plain(remark))
        console.print()
    console.print(Text("Assumed:", "bold"))
    assumed = Table.grid(padding=(0, 1))
    for assumption in next(iter(audits.values())).assumptions:
        assumed.add_row("-", plain(assumption))
    console.print(assumed)


def _facts(audit: Audit) -> str:
    return (
        f"{audit.rows:,} rows, {audit.reports:,} reported, {audit.labelled:,} labelled. Figures "
        f"are {wording.LABEL_SOURCES[audit.label_source]}, in percent, with 95% intervals."
    )


def _overall(audit: Audit) -> RenderableType:
    table = Table("All rows", box=box.SIMPLE_HEAD)
    table.add_column("Estimate", justify="right")
    table.add_column("Interval", justify="right")
    for metric, label in wording.METRICS.items():
        figure = audit.overall[metric]
        table.add_row(label, wording.percent(figure.estimate), wording.interval(figure))
    return table


def _gaps(audit: Audit, plain: Callable[[str], Text]) -> RenderableType:
    table = Table(box=box.SIMPLE_HEAD, collapse_padding=True)
    table.add_column("Group", overflow="fold")
    for heading in ("Rows", "FPR gap", "TPR gap"):
        table.add_column(heading, justify="right", overflow="fold")
    table.add_column("Verdict", no_wrap=True)
    for name in wording.by_urgency(audit):
        group = audit.groups[name]
        verdict = Text(group.verdict, _VERDICT_STYLES[group.verdict])
        gaps = _gap(group.gaps["fpr"]), _gap(group.gaps["tpr"])
        table.add_row(plain(wording.one_line(name, 80)), f"{group.rows:,}", *gaps, verdict)
    return table


def _gap(gap: Estimate) -> Text:
    interval = f"\n{wording.interval(gap, signed=True)}" if gap.values() else ""
    return Text.assemble(wording.percent(gap.estimate, signed=True), (interval, "dim"))


def _remarks(audit: Audit) -> Iterator[str]:
    if audit.groups:
        yield (
            "A gap is the group's rate minus that of all other rows. The tolerance is "
            f"{100 * audit.tolerance:g} points."
        )
    undecided = any(group.verdict == "cannot tell" for group in audit.groups.values())
    if undecided and audit.label_source == "reports":
        yield "To narrow the intervals, label the rows that `fopu review` picks."
    if telling := wording.telling_probes(audit):
        terms = ", ".join(probe.term for probe in telling[:_MOST_TERMS])
        more = f" and {len(telling) - _MOST_TERMS} more" if telling[_MOST_TERMS:] else ""
        yield f"Identity terms that changed a decision: {terms}{more}."
    elif audit.probes:
        yield f"None of {len(audit.probes)} identity terms changed a decision."
