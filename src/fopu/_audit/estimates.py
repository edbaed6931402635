"""Turn draws into figures with intervals."""

from collections.abc import Mapping

import numpy as np

from fopu._audit.results import Estimate
from fopu._audit.rule import Z_95, z_among
from fopu._base.arrays import Floats


def of_draws(draws: Floats) -> Estimate:
    """The median and the central 95%."""
    defined = draws[~np.isnan(draws)]
    if 2 * len(defined) <= len(draws):
        return Estimate()
    return Estimate(*np.quantile(defined, [0.5, 0.025, 0.975]).tolist())


def of_rates(
    here: Mapping[str, Floats], beyond: Mapping[str, Floats], scant: bool = False
) -> dict[str, Estimate]:
    """Figures for the audited rows.

    One that is known exactly, or rests on scant evidence, gets the interval for rows like them.
    """
    figures = {name: of_draws(draws) for name, draws in here.items()}
    for name, figure in figures.items():
        if scant or figure.low == figure.high:
            figures[name] = covering(figure, of_draws(beyond[name]))
    return figures


def exact(figure: Estimate) -> Estimate:
    return Estimate(figure.estimate, figure.estimate, figure.estimate)


def covering(figure: Estimate, other: Estimate) -> Estimate:
    """`figure`, with its interval stretched over that of `other`."""
    if (own := figure.values()) and (wider := other.values()):
        return Estimate(own[0], min(own[1], wider[1]), max(own[2], wider[2]))
    return figure


def among_many(gap: Estimate, groups: int) -> Estimate:
    """Widen a gap so that both gaps of every group are covered at once (Bonferroni)."""
    if not (values := gap.values()):
        return gap
    middle, low, high = values
    stretch = z_among(groups) / Z_95
    low, high = middle + stretch * (low - middle), middle + stretch * (high - middle)
    return Estimate(middle, max(low, -1.0), min(high, 1.0))


def total_size(first: Estimate, second: Estimate) -> Estimate:
    """|first| + |second|. Quantiles of absolute values could never reach zero, so bounds do."""
    if not ((a := first.values()) and (b := second.values())):
        return Estimate()
    return Estimate(
        abs(a[0]) + abs(b[0]),
        max(a[1], -a[2], 0.0) + max(b[1], -b[2], 0.0),
        max(-a[1], a[2]) + max(-b[1], b[2]),
    )


def of_share(hits: float, rows: float) -> Estimate:
    """An observed share, with Wilson's interval."""
    if not rows:
        return Estimate()
    share, padded = hits / rows, rows + Z_95**2
    middle = (hits + Z_95**2 / 2) / padded
    reach = Z_95 * (hits * (1 - share) + Z_95**2 / 4) ** 0.5 / padded
    low, high = max(middle - reach, 0.0), min(middle + reach, 1.0)
    return Estimate(share, min(low, share), max(high, share))
