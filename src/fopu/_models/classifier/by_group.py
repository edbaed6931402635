"""Deciding on rows whose groups are known, with a threshold for each group.

A row's threshold moves by the sum of its groups' offsets. All of them are fitted together, since
closing one group's gap moves every other's. As many rows are flagged as without them.
"""

from collections.abc import Iterator

import numpy as np
from scipy.optimize import least_squares

from fopu._base.arrays import Bools, Floats, sigmoid
from fopu._core.decision.bins import BINS, EDGES, above, bins_of
from fopu._core.engine import Engine
from fopu._core.findings.summary import Notice
from fopu._core.objective import Fairness
from fopu._core.window.columns import member_of

_HOLD_THE_SHARE = 100.0  # a hundredth more flags costs as much as a gap of one standard error
_NOTABLE_GAP = 0.1


def fit_offsets(engine: Engine, fairness: Fairness) -> Floats:
    """In log-odds: each group's, and last one for every row."""
    start, strength = np.zeros(len(engine.window.groups) + 1), fairness.strength
    cells = _Cells(engine, fairness)
    flags = cells.flagged(start).sum()

    def costs(offsets: Floats) -> Floats:
        """Gaps in standard errors, so that a small group's offset does not chase noise."""
        gaps = strength * cells.gaps(offsets) / cells.errors
        strayed = _HOLD_THE_SHARE * (cells.flagged(offsets).sum() - flags) / (flags + 1)
        return np.hstack([gaps.ravel(), strayed * max(strength, 1), offsets[:-1]])

    return np.asarray(least_squares(costs, start, max_nfev=50).x)


def lasting_gap(engine: Engine) -> Iterator[Notice]:
    """The largest gap that the columns alone could not close, if it is clearly no luck."""
    cells, names = _Cells(engine, engine.settings.fairness), engine.window.groups
    gaps = np.abs(cells.gaps(np.zeros(len(names) + 1))).sum(0)
    worst = int((gaps - 2 * cells.errors).argmax())
    if gaps[worst] > max(_NOTABLE_GAP, _NOTABLE_GAP / 2 + 2 * cells.errors[worst]):
        what = "flag rates" if cells.parity else "the rates of true and of false flags together"
        message = (
            f"A gap of about {gaps[worst]:.2f} stays between the group {names[worst]!r} and all "
            f"other rows, in {what}. Giving the groups when predicting would close most of it, "
            "but the law forbids that in some uses."
        )
        yield Notice("gap_stays", message, names[worst])


class _Cells:
    """The window's rows by their combination of groups, as expected positives and negatives."""

    def __init__(self, engine: Engine, fairness: Fairness) -> None:
        columns, decision = engine.window.columns, engine.decision
        scores, weights = decision.blend.scores(columns.scores), engine.window.weights(columns)
        overall, curves = decision.estimates.overall, decision.estimates.groups
        self._cut, self._slope = decision.cut, overall.slope
        if engine.settings.labels == "samples":
            weights = weights * (columns.reported == 0)
        members = np.column_stack([member_of(columns.groups, at) for at in range(len(curves))])
        self._members: Bools
        self._members, cell = np.unique(members, axis=0, return_inverse=True)

        # Each group has its own curve from scores to chances. A row takes the mean of its groups'.
        lines = np.array([(it.slope, it.intercept) for it in (*curves, overall)])
        shares = np.column_stack([self._members, ~self._members.any(1)])
        slope, intercept = (shares @ lines / shares.sum(1, keepdims=True))[cell].T
        positive = sigmoid(slope * scores + intercept)
        self.parity = fairness.constraint == "dp"
        classes = [np.ones(len(scores))] if self.parity else [positive, 1 - positive]
        places, size = cell * BINS + bins_of(scores), len(self._members) * BINS
        counts = [np.bincount(places, weights * each, size).reshape(-1, BINS) for each in classes]
        self._above = above(np.array(counts))  # (class, cell, edge)

        sizes = self._above[..., 0]
        self._inside = sizes @ self._members + 1e-9
        self._outside = sizes @ ~self._members + 1e-9
        self.errors: Floats = 0.5 * np.sqrt(1 / self._inside + 1 / self._outside).max(0)

    def flagged(self, offsets: Floats) -> Floats:
        """(class, cell)"""
        moved = (self._members @ offsets[:-1] + offsets[-1]) / self._slope
        place = np.interp(self._cut + moved, EDGES, np.arange(BINS + 1))
        low, cells = np.minimum(place.astype(np.intp), BINS - 1), np.arange(len(place))
        below, beyond = self._above[:, cells, low], self._above[:, cells, low + 1]
        return np.asarray(below + (place - low) * (beyond - below))

    def gaps(self, offsets: Floats) -> Floats:
        """(class, group)"""
        flagged = self.flagged(offsets)
        inside = flagged @ self._members
        outside = flagged.sum(1)[:, None] - inside
        return np.asarray(inside / self._inside - outside / self._outside)
