"""An audit's gaps, drawn with Matplotlib."""

from typing import TYPE_CHECKING

from fopu._audit import words
from fopu._audit.rendering import wording
from fopu._audit.results import AuditData
from fopu._base.errors import FopuError, require

if TYPE_CHECKING:
    from matplotlib.figure import Figure

# Each verdict has a shape of its own too, for print and for colour-blind readers.
_MARKS = {"gap": ("#b3391f", "D"), "no gap": ("#1f6f68", "s"), "cannot tell": ("#6b6b6b", "o")}
_MOST_GROUPS = 30
_LONGEST_NAME = 30


def gaps_figure(audit: AuditData) -> "Figure":
    require("matplotlib", "plots")
    from matplotlib import pyplot

    if not (names := audit.worst_first[:_MOST_GROUPS]):
        raise FopuError("The audit has no groups, so there are no gaps to plot.")
    size = (9, 1.8 + 0.35 * len(names))
    figure, panels = pyplot.subplots(1, 2, sharey=True, figsize=size, layout="constrained")
    legend = {}
    for panel, (question, title) in zip(panels, words.QUESTIONS.items(), strict=True):
        tolerance = 100 * audit.tolerance
        legend["tolerance"] = panel.axvspan(-tolerance, tolerance, color="0.92")
        panel.axvline(0, color="0.6", linewidth=0.8)
        for row, name in enumerate(names):
            answer = audit.groups[name].answers[question]
            if not (values := answer.gap.values()):
                panel.text(0, row, " unknown", color="0.4", verticalalignment="center")
                continue
            middle, low, high = (100 * it for it in values)
            colour, shape = _MARKS[answer.verdict]
            panel.hlines(row, low, high, color=colour)
            (legend[answer.verdict],) = panel.plot(middle, row, shape, color=colour)
        panel.set(title=title, ylim=(len(names) - 0.5, -0.5))
        panel.set_xlabel("Gap in points, with its 95% range. Right is worse.")
    labels = [wording.one_line(name, _LONGEST_NAME) for name in names]
    panels[0].set_yticks(range(len(names)), labels, parse_math=False, usetex=False)
    figure.legend(legend.values(), legend, loc="outside lower center", ncols=4, frameon=False)
    return figure
