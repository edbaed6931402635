"""The results that `fopu.audit` and `fopu.compare` return: the data, able to show itself."""

from typing import TYPE_CHECKING

from fopu._audit.rendering import notebook, plots
from fopu._audit.results import AuditData, ComparisonData

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class Audit(AuditData):
    """The result of `fopu.audit`.

    `overall`, `by_group` and `difference()` are laid out as in Fairlearn's `MetricFrame`, with an
    `Estimate` in place of each number. `groups` has each group's gaps and verdicts, and
    `headline`, `summary` and `next_step` put them in words.
    """

    def plot(self) -> "Figure":
        """A Matplotlib figure of each group's two gaps, for the 30 groups that look worst."""
        return plots.gaps_figure(self)

    def _repr_html_(self) -> str:
        return notebook.audit_html(self)


class Comparison(ComparisonData):
    """The result of `fopu.compare`: is the new model better than the old?"""

    def _repr_html_(self) -> str:
        return notebook.comparison_html(self)
