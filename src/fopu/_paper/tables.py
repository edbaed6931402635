"""The paper's tables in Markdown, with its figures beside ours."""

import csv
from collections.abc import Callable, Iterable, Iterator
from dataclasses import fields, replace
from functools import cache
from importlib import resources

import numpy as np

from fopu._paper import regret
from fopu._paper.plan import (
    MODELS,
    PU_RISKS,
    RIVAL_CELLS,
    RIVALS,
    SETTINGS,
    SWEPT_CELLS,
    TRANSFORMER_MODELS,
    Cell,
    Plan,
)
from fopu._paper.results import F1_TOLERANCE, Change, Results, mean_and_deviation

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
    sections = {
        "The paper's best models beside fopu's": _best(results),
        "Table 1: offline": _comparison(
            results, lambda c: c.setting == "offline" and _on_vectors(c)
        ),
        "Table 2: online": _comparison(results, lambda c: c.setting == "online" and _on_vectors(c)),
        "Table 3: frozen Transformers": _comparison(results, lambda c: not _on_vectors(c)),
        "Table 4: the positive-rate penalty": _penalty(results),
        "Figure 3: the share of positives hidden (online MLP, nnPU)": _sweep(results),
        "Fair regret": _regret(results),
        "Other PU methods (offline MLP)": _rivals(results),
    }
    tables = {title: _markdown(list(rows)) for title, rows in sections.items()}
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
            "features": "columns" if dataset.tabular and encoder != "fopu" else encoder,
            "rows": f"{len(sample.labels):,}",
            "in the group": f"{sample.group.sum():,}",
            "positive": f"{sample.labels.mean():.1%}",
        }
        for encoder, sample in results.samples.items()
    )
    reductions = [
        f"{name} = {getattr(plan, name)}"
        for name in (each.name for each in fields(plan))
        if name != "parts" and getattr(plan, name) != getattr(Plan(), name)
    ]
    if reductions:
        yield f"Changed from the defaults: {', '.join(reductions)}."
    runs = [run for runs in results.runs.values() for run in runs]
    if diverged := sum(run.outcome["diverged"] for run in runs):
        yield f"{diverged} of {len(runs)} runs diverged, and kept their best earlier checkpoint."


def _on_vectors(cell: Cell) -> bool:
    return cell.model not in TRANSFORMER_MODELS


def _in_order(cells: Iterable[Cell]) -> list[Cell]:
    risks = ("pn", *PU_RISKS, *RIVALS)
    return sorted(
        cells,
        key=lambda c: (
            *(SETTINGS.index(c.setting), MODELS.index(c.model), risks.index(c.risk)),
            *(c.hidden, c.blind, c.fair),
        ),
    )


def _best(results: Results) -> Iterator[dict[str, str]]:
    """For each level of knowledge, the cell that did best on the validation rows; then fopu.

    Cells that saw only a sample are left out, since their splits are not fopu's.
    """
    if not results.products:
        return
    rows = len(results.samples["fopu"].labels)
    alike = [c for c in results.runs if len(results.samples[c.encoder].labels) == rows]
    for (is_pn, labels), knows in _KNOWLEDGE.items():
        cells = [c for c in alike if c.is_main and (c.risk == "pn", c.labels) == (is_pn, labels)]
        if cells:
            cell = max(cells, key=lambda c: results.spread(c, "validation_f1")[0])
            row = {"model": f"{cell.setting} {cell.model}, {cell.risk}", "it is given": knows}
            seeds = {"seeds": str(len(results.runs[cell]))}
            yield row | seeds | _ours(results, cell, "f1", "dp", "eod")
    for name, outcomes in results.products.items():
        row = {"model": f"fopu, {name}", "it is given": "reports", "seeds": str(len(outcomes))}
        for metric in ("f1", "dp", "eod"):
            values = np.array([outcome[metric] for outcome in outcomes], np.float64)
            row[_METRICS[metric]] = _plus_minus(*mean_and_deviation(values))
        yield row


def _comparison(results: Results, wanted: Callable[[Cell], bool]) -> Iterator[dict[str, str]]:
    for cell in _in_order(filter(wanted, results.runs)):
        if not (cell.is_tabled and cell.model in results.plan.parts):
            continue
        row = {} if _on_vectors(cell) else {"setting": cell.setting}
        row |= {"model": cell.model, "risk": _risk(cell), "labels": _labels(cell)}
        row |= _ours(results, cell, "f1", "dp", "eod")
        at_zero = (results.spread(cell, f"{metric}_at_zero")[0] for metric in ("f1", "eod"))
        row["at 0: F1 / ΔEOd"] = " / ".join(_plus_minus(mean, np.nan) for mean in at_zero)
        row |= _papers(results, cell, "f1", "dp", "eod")
        yield row | {
            "change in F1": _signed(results.change(cell, "f1")) if cell.fair else "",
            "change in ΔEOd": _signed(results.change(cell, "eod")) if cell.fair else "",
            "claim": results.verdict(cell) if cell.fair else "",
        }


def _penalty(results: Results) -> Iterator[dict[str, str]]:
    for without in _in_order(cell for cell in results.runs if not cell.penalty):
        for cell in (without, replace(without, penalty=True)):
            change = results.change(cell, "recall", against=without)
            yield {
                "setting": cell.setting,
                "model": cell.model,
                "risk": cell.risk,
                "penalty": "yes" if cell.penalty else "no",
                **_ours(results, cell, "f1", "recall", "eod"),
                **_papers(results, cell, "f1", "recall", "eod"),
                "change in recall": _signed(change) if cell.penalty else "",
            }


def _sweep(results: Results) -> Iterator[dict[str, str]]:
    for cell in SWEPT_CELLS if "sweep" in results.plan.parts else ():
        rate = np.mean([run.fit.report_rate for run in results.runs[cell]])
        row = {"hidden": str(cell.hidden), "labels": cell.labels, "report rate used": f"{rate:.2f}"}
        yield row | _ours(results, cell, "f1", "eod")


def _regret(results: Results) -> Iterator[dict[str, str]]:
    for number, (round_rows, depth) in enumerate(regret.VARIANTS if results.regret else ()):
        row = {"model": f"mlp, depth {depth}" if depth else "linear", "b": str(round_rows)}
        for name, title in (("fair", "fair regret"), ("objective", "regret in Eq. 2")):
            rounds, curves = regret.curves(results.regret, number, name)
            last = curves[:, -1]
            deviation = last.std(ddof=1) if len(last) > 1 else np.nan
            exponent = regret.growth_exponent(rounds, curves.mean(axis=0))
            row[f"{title} at T = {rounds[-1]}"] = _plus_minus(last.mean(), deviation, digits=1)
            row[f"exponent of {title}"] = _plus_minus(exponent, np.nan, digits=2)
        yield row


def _rivals(results: Results) -> Iterator[dict[str, str]]:
    for cell in RIVAL_CELLS if "rivals" in results.plan.parts else ():
        yield {"method": _risk(cell)} | _ours(results, cell, "f1", "dp", "eod", "recall")


def _risk(cell: Cell) -> str:
    return f"pn, {cell.learns_from}" if cell.risk == "pn" else cell.risk


def _labels(cell: Cell) -> str:
    return "none, blind" if cell.blind and not cell.fair else cell.labels


def _ours(results: Results, cell: Cell, *metrics: str) -> dict[str, str]:
    return {_METRICS[metric]: _plus_minus(*results.spread(cell, metric)) for metric in metrics}


def _papers(results: Results, cell: Cell, *metrics: str) -> dict[str, str]:
    key = (results.dataset.paper_name or "", cell.setting, cell.model, cell.risk, cell.labels)
    printed = {} if cell.blind else _printed().get((*key, str(int(cell.penalty))), {})
    means = [printed.get(metric, "").partition(" ")[0] for metric in metrics]
    title = "paper: " + " / ".join(_METRICS[metric] for metric in metrics)
    return {title: " / ".join(f"{float(m):.3f}" if m else "-" for m in means) if printed else ""}


@cache
def _printed() -> dict[tuple[str, ...], dict[str, str]]:
    """Tables 1 to 4 of the paper, by data set, setting, model, risk, labels and penalty."""
    text = resources.files(__package__).joinpath("paper.csv").read_text("utf-8")
    return {tuple(row.values())[:6]: row for row in csv.DictReader(text.splitlines())}


def _plus_minus(mean: float, deviation: float, digits: int = 3, sign: str = "") -> str:
    if np.isnan(mean):
        return "-"
    return f"{mean:{sign}.{digits}f}" + (
        "" if np.isnan(deviation) else f" ± {deviation:.{digits}f}"
    )


def _signed(change: Change) -> str:
    return _plus_minus(*change, sign="+")


def _markdown(rows: Iterable[dict[str, str]]) -> str:
    """Columns that are empty throughout are left out."""
    rows = list(rows)
    names = [name for name in (rows[0] if rows else ()) if any(row[name] for row in rows)]
    lines = [names, ["---"] * len(names), *([row[name] for name in names] for row in rows)]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines) if rows else ""
