"""The paper's Figures 2 and 3, and the growth of regret."""

from collections.abc import Iterator
from itertools import product

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from fopu._paper.plan import SETTINGS, SWEPT_CELLS, Cell
from fopu._paper.regret import VARIANTS, Curves
from fopu._paper.results import Results, spread

# Okabe and Ito's colours, which most colour-blind readers can tell apart.
_COLOURS = {"pn": "#0072B2", "none": "#E69F00", "oracle": "#009E73", "reports": "#CC79A7"}
_NAMES = {
    "pn": "PN, true labels",
    "none": "nnPU",
    "oracle": "fair nnPU, oracle",
    "reports": "fair nnPU, reports",
}
_BAR = 0.2


def figures(results: Results) -> Iterator[tuple[str, Figure]]:
    """Those that the plan has the runs for, with their file names."""
    parts = results.plan.parts
    if models := [name for name in ("lstm", "mlp", "linear") if name in parts]:
        yield "figure-2.png", _rates_by_group(results, models[0])
    if "sweep" in parts:
        yield "figure-3.png", _sweep(results)
    if results.regret:
        yield "regret.png", _regret(results)


def _panels(title: str, names: list[str]) -> tuple[Figure, list[Axes]]:
    figure = Figure(figsize=(max(3.1 * len(names), 8), 3.7), layout="constrained")
    figure.suptitle(title)
    panels = list(figure.subplots(1, len(names)))
    for panel, name in zip(panels, names, strict=True):
        panel.set_title(name, fontsize=10)
        panel.spines[["top", "right"]].set_visible(False)
    return figure, panels


def _rates_by_group(results: Results, model: str) -> Figure:
    panels_metrics = {
        "True positive rate": ("tpr_rest", "tpr_group"),
        "False positive rate": ("fpr_rest", "fpr_group"),
        "ΔEOd": ("eod",),
        "F1": ("f1",),
    }
    title = f"{results.dataset.name}, {model}: rates by group (mean ± standard deviation)"
    figure, panels = _panels(title, list(panels_metrics))
    for panel, metrics in zip(panels, panels_metrics.values(), strict=True):
        for (at, setting), (slot, kind) in product(enumerate(SETTINGS), enumerate(_COLOURS)):
            risk, fair = "pn" if kind == "pn" else "nnpu", kind in ("oracle", "reports")
            cell = Cell(setting, model, risk, fair, blind=kind == "reports")
            width = 0.9 * _BAR / len(metrics)
            for side, metric in enumerate(metrics):
                mean, deviation = spread(results.runs[cell], metric)
                panel.bar(
                    at + (slot - 2) * _BAR + (side + 0.5) * width,
                    mean,
                    width,
                    yerr=np.nan_to_num(deviation),
                    color=_COLOURS[kind],
                    alpha=0.45 if metric.endswith("rest") else 1,
                    error_kw={"linewidth": 0.8},
                )
        panel.set_xticks(range(len(SETTINGS)), SETTINGS)
        panel.set_ylim(bottom=0)
    keys = [Patch(color=_COLOURS[kind], label=name) for kind, name in _NAMES.items()]
    keys += [Patch(color="grey", alpha=0.45, label="pale: rows outside the group")]
    figure.legend(handles=keys, loc="outside lower center", ncols=len(keys), frameon=False)
    return figure


def _sweep(results: Results) -> Figure:
    title = f"{results.dataset.name}, online MLP (mean ± standard deviation)"
    figure, panels = _panels(title, ["F1", "ΔEOd"])
    for panel, metric in zip(panels, ("f1", "eod"), strict=True):
        for shift, labels in enumerate(("none", "oracle", "reports"), -1):
            cells = [cell for cell in SWEPT_CELLS if cell.labels == labels]
            hidden = np.array([cell.hidden for cell in cells])
            means, deviations = np.array([spread(results.runs[it], metric) for it in cells]).T
            panel.errorbar(
                hidden + 0.012 * shift,
                means,
                np.nan_to_num(deviations),
                color=_COLOURS[labels],
                label=_NAMES[labels],
                marker="o",
                elinewidth=0.8,
            )
        panel.set(xlabel=r"share of positives hidden, $\gamma_u$", xticks=hidden, ylim=(0, None))
    keys = panels[0].get_legend_handles_labels()
    figure.legend(*keys, loc="outside lower center", ncols=3, frameon=False)
    return figure


def _regret(results: Results) -> Figure:
    title = f"{results.dataset.name}: regret against the offline linear optimum"
    names = ["Fair regret, linear", "Fair regret, MLP (b = 64)", "Regret in all of Eq. 2, linear"]
    figure, (by_rows, by_depth, whole) = _panels(title, names)
    for number, (round_rows, depth) in enumerate(VARIANTS):
        shown = [(by_depth, "fair")] if depth else [(by_rows, "fair"), (whole, "objective")]
        for panel, name in shown:
            rounds, by_seed = curves = Curves.of(results.regret, number, name)
            exponent = curves.exponent
            growth = "changes sign" if np.isnan(exponent) else f"$T^{{{exponent:.2f}}}$"
            label = f"depth {depth}" if depth else f"b = {round_rows}"
            panel.plot(rounds, by_seed.mean(axis=0), label=f"{label}: {growth}")
            panel.fill_between(rounds, by_seed.min(axis=0), by_seed.max(axis=0), alpha=0.15)
    for panel in (by_rows, by_depth, whole):
        panel.axhline(0, color="grey", linewidth=0.6)
        panel.set_xlabel("rounds, T")
        panel.legend(frameon=False, fontsize=9)
    return figure
