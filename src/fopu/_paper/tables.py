"""The paper's tables in Markdown, with its figures beside ours."""

import csv
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import cache
from importlib import resources
from typing import TypeAlias

from fopu._base.arrays import State
from fopu._paper.plan import RIVAL_CELLS, SWEPT_CELLS, TRANSFORMER_MODELS, Cell, Plan
from fopu._paper.regret import VARIANTS, Curves
from fopu._paper.results import F1_TOLERANCE, Mean, Results, spread

_Row: TypeAlias = dict[str, str]

_METRICS = {"f1": "F1", "dp": "ΔDP", "eod": "ΔEOd", "recall": "recall"}
_KNOWLEDGE = {
    (True, "none"): "true labels; no fairness terms",
    (False, "none"): "reports, the prior, and true labels for selection; no fairness terms",
    (False, "oracle"): "reports, the prior, and true labels for selection and fairness",
    (False, "reports"): "reports",
}
_LEGEND = f"""\
Each figure is a mean ± standard deviation over seeds, on the test rows. `labels` is what the
fairness terms read. `none` and `oracle` rows are given the true prior and are selected on true
labels, as in the paper. `reports` rows, and their baseline `none, blind`, see neither. The risk
`pn, true labels` learns from every row's true label. Unless `cut_at_zero` is set, selection
includes the cut. The paper fixes it at 0, and "at 0" shows the same model there.

A change is against the baseline, paired by seed, ± half of its 95% interval. The paper's claim
*holds* where the interval for ΔEOd lies below 0 and the mean F1 falls by at most {F1_TOLERANCE}.
"Paper" is Jung and Wang's mean, on their data."""


def render_tables(results: Results) -> str:
    parts, cells = results.plan.parts, [it for it in results.plan.cells() if it in results.runs]
    tabled = [cell for cell in cells if cell.is_tabled and cell.model in parts]
    frozen = [cell for cell in tabled if cell.model in TRANSFORMER_MODELS]
    offline, online = (
        [cell for cell in tabled if cell.setting == setting and cell not in frozen]
        for setting in ("offline", "online")
    )
    sections = {
        "The paper's best models beside fopu's": _best(results),
        "Table 1: offline": _comparison(results, offline),
        "Table 2: online": _comparison(results, online),
        "Table 3: frozen Transformers": _comparison(results, frozen),
        "Table 4: the positive-rate penalty": _penalty(results, cells),
        "Figure 3: the share of positives hidden (online MLP, nnPU)": _sweep(results),
        "Fair regret": _regret(results),
        "Other PU methods (offline MLP)": _rivals(results),
    }
    tables = {title: _markdown(rows) for title, rows in sections.items()}
    body = (f"## {title}\n\n{table}" for title, table in tables.items() if table)
    return "\n\n".join([*_opening(results), _LEGEND, *body]) + "\n"


def _opening(results: Results) -> Iterator[str]:
    dataset, plan = results.dataset, results.plan
    yield f"# Results on {dataset.name}"
    if dataset.paper_name not in (None, dataset.name):
        yield f"This data stands in for the paper's {dataset.paper_name}; it is not the same."
    yield f"The group is {dataset.group_name}."
    yield _markdown(
        {
            "features": encoder if dataset.has_texts or encoder == "fopu" else "columns",
            "rows": f"{len(sample):,}",
            "in the group": f"{sample.group.sum():,}",
            "positive": f"{sample.labels.mean():.1%}",
        }
        for encoder, sample in results.samples.items()
    )
    changed = [(name, it) for name, it in vars(plan).items() if it != getattr(Plan, name)]
    if reductions := ", ".join(f"{name} = {value}" for name, value in changed if name != "parts"):
        yield f"Changed from the defaults: {reductions}."
    runs = [run for runs in results.runs.values() for run in runs]
    if diverged := sum(run["diverged"] for run in runs):
        yield f"{diverged} of {len(runs)} runs diverged, and kept their best earlier checkpoint."


def _best(results: Results) -> Iterator[_Row]:
    """For each level of knowledge, the cell that did best on the validation rows; then fopu.

    Cells that saw only a sample are left out, since their splits are not fopu's.
    """
    if not results.products:
        return
    samples, shown = results.samples, []
    rows = len(samples["fopu"])
    alike = [cell for cell in results.runs if cell.is_main and len(samples[cell.encoder]) == rows]
    for level, knows in _KNOWLEDGE.items():
        if cells := [cell for cell in alike if (cell.risk == "pn", cell.labels) == level]:
            best = max(cells, key=lambda cell: spread(results.runs[cell], "validation_f1").mean)
            shown.append((f"{best.setting} {best.model}, {best.risk}", knows, results.runs[best]))
    shown += [(f"fopu, {name}", "reports", runs) for name, runs in results.products.items()]
    for model, knows, runs in shown:
        row = {"model": model, "it is given": knows, "seeds": str(len(runs))}
        yield row | _ours(runs, "f1", "dp", "eod")


def _comparison(results: Results, cells: list[Cell]) -> Iterator[_Row]:
    for cell in cells:
        runs = results.runs[cell]
        at_zero = (Mean(spread(runs, metric).mean) for metric in ("f1_at_zero", "eod_at_zero"))
        yield {
            "setting": cell.setting if cell.model in TRANSFORMER_MODELS else "",
            "model": cell.model,
            "risk": _risk(cell),
            "labels": "none, blind" if cell.blind and not cell.fair else cell.labels,
            **_ours(runs, "f1", "dp", "eod"),
            "at 0: F1 / ΔEOd": " / ".join(f"{mean:.3f}" for mean in at_zero),
            **_papers(results, cell, "f1", "dp", "eod"),
            "change in F1": f"{results.change(cell, 'f1'):+.3f}" if cell.fair else "",
            "change in ΔEOd": f"{results.change(cell, 'eod'):+.3f}" if cell.fair else "",
            "claim": results.verdict(cell) if cell.fair else "",
        }


def _penalty(results: Results, cells: list[Cell]) -> Iterator[_Row]:
    for without in (cell for cell in cells if not cell.penalty):
        for cell in (without, replace(without, penalty=True)):
            change = results.change(cell, "recall", against=without)
            yield {
                "setting": cell.setting,
                "model": cell.model,
                "risk": cell.risk,
                "penalty": "yes" if cell.penalty else "no",
                **_ours(results.runs[cell], "f1", "recall", "eod"),
                **_papers(results, cell, "f1", "recall", "eod"),
                "change in recall": f"{change:+.3f}" if cell.penalty else "",
            }


def _sweep(results: Results) -> Iterator[_Row]:
    for cell in SWEPT_CELLS if "sweep" in results.plan.parts else ():
        rate = spread(results.runs[cell], "report_rate").mean
        row = {"hidden": str(cell.hidden), "labels": cell.labels, "report rate used": f"{rate:.2f}"}
        yield row | _ours(results.runs[cell], "f1", "eod")


def _regret(results: Results) -> Iterator[_Row]:
    for number, (round_rows, depth) in enumerate(VARIANTS if results.regret else ()):
        row = {"model": f"mlp, depth {depth}" if depth else "linear", "b": str(round_rows)}
        for name, title in (("fair", "fair regret"), ("objective", "regret in Eq. 2")):
            curves = Curves.of(results.regret, number, name)
            row[f"{title} at T = {curves.rounds[-1]}"] = f"{Mean.of(curves.by_seed[:, -1]):.1f}"
            row[f"exponent of {title}"] = f"{Mean(curves.exponent):.2f}"
        yield row


def _rivals(results: Results) -> Iterator[_Row]:
    for cell in RIVAL_CELLS if "rivals" in results.plan.parts else ():
        yield {"method": _risk(cell)} | _ours(results.runs[cell], *_METRICS)


def _risk(cell: Cell) -> str:
    return "pn, true labels" if cell.risk == "pn" else cell.risk


def _ours(runs: list[State], *metrics: str) -> _Row:
    return {_METRICS[metric]: f"{spread(runs, metric):.3f}" for metric in metrics}


def _papers(results: Results, cell: Cell, *metrics: str) -> _Row:
    key = (results.dataset.paper_name or "", cell.setting, cell.model, cell.risk, cell.labels)
    printed = {} if cell.blind else _printed().get((*key, str(int(cell.penalty))), {})
    means = [printed.get(metric, "").partition(" ")[0] for metric in metrics]
    title = "paper: " + " / ".join(_METRICS[metric] for metric in metrics)
    return {title: " / ".join(f"{float(m):.3f}" if m else "-" for m in means) if printed else ""}


@cache
def _printed() -> dict[tuple[str, ...], _Row]:
    """Tables 1 to 4 of the paper, by data set, setting, model, risk, labels and penalty."""
    text = resources.files(__package__).joinpath("paper.csv").read_text("utf-8")
    return {tuple(row.values())[:6]: row for row in csv.DictReader(text.splitlines())}


def _markdown(rows: Iterable[_Row]) -> str:
    """Columns that are empty throughout are left out."""
    rows = list(rows)
    names = [name for name in (rows[0] if rows else ()) if any(row[name] for row in rows)]
    lines = [names, ["---"] * len(names), *([row[name] for name in names] for row in rows)]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines) if rows else ""
