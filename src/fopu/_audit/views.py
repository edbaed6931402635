"""The same counts seen under other report rates, and at other thresholds."""

import numpy as np

from fopu._audit import estimates
from fopu._audit.results import Assumed, Cutoff, Estimate
from fopu._base.arrays import Floats
from fopu._core.evidence.population import Population, ratio
from fopu._core.evidence.table import HIDDEN, REPORTED, Table

_ASSUMED_RATES = (0.05, 0.1, 0.15, 0.2, 0.25, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 1.0)
_MOST_CUTOFFS = 24
GAPS = ("tpr", "fpr")


def sensitivity(group: Table, others: Table, others_rate: float) -> list[Assumed]:
    """The gaps by plain division of reports by an assumed rate, with no curve and no prior."""

    def gaps(rate: float, rate_elsewhere: float) -> dict[str, float | None]:
        differences = _error_rates(group, rate) - _error_rates(others, rate_elsewhere)
        return {
            name: None if np.isnan(gap) else float(gap)
            for name, gap in zip(GAPS, differences, strict=True)
        }

    # A rate below the share of flagged rows that were reported would need more rows than exist.
    flagged = group.rows[:, 1, :HIDDEN].sum(0)
    lowest = 0.8 * flagged[1] / max(flagged.sum(), 1)
    return [
        Assumed(rate, gaps(rate, rate), gaps(rate, others_rate))
        for rate in _ASSUMED_RATES
        if rate >= lowest
    ]


def _error_rates(table: Table, report_rate: float) -> Floats:
    cells = table.rows.sum(0)
    reported = cells[:, REPORTED] / np.maximum(cells[:, :HIDDEN].sum(1), 1)
    positives = np.minimum(reported / report_rate, 1) * cells.sum(1)
    by_label = np.stack([positives, cells.sum(1) - positives])
    return ratio(by_label[:, 1], by_label.sum(1))


class Cutoffs:
    """The rates and gaps of flagging from the foot of each band."""

    def __init__(self, lowest: Floats, overall: Population) -> None:
        usable = np.flatnonzero(np.isfinite(lowest))
        usable = usable[usable > 0]
        self._bands = usable[:: max(1, -(-len(usable) // _MOST_CUTOFFS))].tolist()
        sizes = overall.table.rows.sum((1, 2))
        rates = overall.here.rates_by_threshold(), overall.beyond.rates_by_threshold()
        self.cutoffs = [
            Cutoff(float(lowest[band]), float(sizes[band:].sum() / sizes.sum()), figures, {})
            for band, figures in zip(self._bands, self._figures(*rates), strict=True)
        ]

    def add(self, name: str, group: Population, others: Population) -> None:
        gaps = []
        for own, rest in ((group.here, others.here), (group.beyond, others.beyond)):
            rates, elsewhere = own.rates_by_threshold(), rest.rates_by_threshold()
            gaps.append({rate: rates[rate] - elsewhere[rate] for rate in GAPS})
        for cutoff, figures in zip(self.cutoffs, self._figures(*gaps), strict=True):
            cutoff.gaps[name] = figures

    def _figures(
        self, here: dict[str, Floats], beyond: dict[str, Floats]
    ) -> list[dict[str, Estimate]]:
        return [
            estimates.of_rates(
                {name: draws[:, band] for name, draws in here.items()},
                {name: draws[:, band] for name, draws in beyond.items()},
            )
            for band in self._bands
        ]
