"""Noticing that the scores no longer rank reports as well as they did."""

import numpy as np

from fopu._base.arrays import Floats
from fopu._core.tally.histogram import reports_of, separation

RECENT_HALF_LIFE_ROWS = 1500
_LEAST_DROP, _LEAST_ERRORS = 0.06, 4.0


def has_drifted(recent: Floats, usual: Floats) -> bool:
    """Compares rankings, so late reports or a change in how often people report set off nothing."""
    before, now = separation(usual)[0], separation(recent)[0]
    error = np.sqrt(before * (1 - before) / (reports_of(recent).sum() + 1)) / 2
    return reports_of(recent).sum() >= 10 and bool(
        before - now > max(_LEAST_DROP, _LEAST_ERRORS * error)
    )
