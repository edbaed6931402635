"""Reports from before reporting changed, brought to today's rate."""

import numpy as np
from numpy.typing import NDArray

from fopu._base.arrays import Floats
from fopu._core.decision.bins import BINS


def at_todays_rate(
    reports: Floats, seen: Floats, bins: NDArray[np.intp], eras: NDArray[np.uint8]
) -> Floats:
    """Scale each era's reports by Mantel and Haenszel's ratio of rates, with the bins as strata.

    `seen` is how much each post counts among those that readers could report. Today is era 0.
    """
    if not (oldest := int(eras.max(initial=0))):
        return reports
    cells = eras.astype(np.intp) * BINS + bins
    reported, posts = (
        np.bincount(cells, each, (oldest + 1) * BINS).reshape(-1, BINS)
        for each in (reports * seen, seen)
    )
    both = posts + posts[0] + 1e-30
    now, then = (reported[0] * posts / both).sum(1), (reported * posts[0] / both).sum(1)
    return np.asarray(reports * ((now + 1) / (then + 1))[eras])
