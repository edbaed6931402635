"""A cut for each group, for rows whose groups are known when predicting.

A row's cut moves by the sum of its groups' offsets. All of them are fitted together, since closing
one group's gap moves every other's. As many rows are flagged as without them.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.optimize import least_squares

from fopu._base.arrays import Bools, Floats, State, restored, sigmoid
from fopu._base.errors import FopuError
from fopu._core.decision.bins import BINS, EDGES, above, bins_of
from fopu._core.decision.summary import Notice
from fopu._core.engine import Engine
from fopu._core.membership import Membership
from fopu._core.window.columns import member_of

_HOLD_THE_SHARE = 100.0  # a hundredth more flags costs as much as a gap of one standard error
_NOTABLE_GAP = 0.1


@dataclass(frozen=True)
class Offsets:
    """In log-odds. Above zero, a group's rows need a higher score to be flagged."""

    names: tuple[str, ...]
    values: Floats  # of each group, and last of every row

    @classmethod
    def fit(cls, engine: Engine) -> Self:
        names, strength = tuple(engine.window.groups), engine.settings.fairness.strength
        values = np.zeros(len(names) + 1)
        if names and strength and _closes_gaps(engine) and not engine.decision.estimates.doubt:
            cells = _Cells(engine)
            flags = cells.flagged(values).sum()

            def costs(values: Floats) -> Floats:
                """Gaps in standard errors, so that a small group's offset does not chase noise."""
                gaps = strength * cells.gaps(values) / cells.errors
                strayed = _HOLD_THE_SHARE * (cells.flagged(values).sum() - flags) / (flags + 1)
                return np.r_[gaps.ravel(), strayed * max(strength, 1), values[:-1]]

            values = least_squares(costs, values, max_nfev=50).x
        return cls(names, values)

    def of(self, groups: Membership) -> Floats:
        """For each row. A group that the model has not met has no offset."""
        known = dict(zip(self.names, self.values, strict=False))
        if groups.names and not known.keys() & set(groups.names):
            had = ", ".join(map(repr, self.names[:8])) or "no groups"
            raise FopuError(
                f"The model has not met the group {groups.names[0]!r}, nor any of the others. Give "
                f"the same columns of groups as in training, where it had {had}."
            )
        own = np.array([known.get(name, 0.0) for name in groups.names])
        return np.asarray(groups.members @ own + self.values[-1])

    def state(self) -> State:
        return {"names": list(self.names), "values": self.values}

    @classmethod
    def restore(cls, state: State) -> Self:
        names = tuple(map(str, state["names"]))
        return cls(names, restored(state["values"], like=np.empty(len(names) + 1)))


def gap_notices(engine: Engine, offsets: Offsets) -> Iterator[Notice]:
    """The largest gap that the columns alone could not close, if it is clearly no luck."""
    if not offsets.names or not _closes_gaps(engine) or engine.decision.estimates.doubt:
        return
    cells = _Cells(engine)
    before, after = (np.abs(cells.gaps(it)).sum(0) for it in (0 * offsets.values, offsets.values))
    clear = before - 2 * cells.errors
    if before[worst := int(clear.argmax())] > _NOTABLE_GAP and clear[worst] > _NOTABLE_GAP / 2:
        name = offsets.names[worst]
        what = "flag rates" if cells.parity else "the rates of true and of false flags, added up"
        message = (
            f"A gap of about {before[worst]:.2f} stays between the group {name!r} and all other "
            f"rows, in {what}: the columns cannot close it. Giving the groups when predicting "
            f"would leave about {after[worst]:.2f}, but the law forbids that in some uses."
        )
        yield Notice("gap_stays", message, name)


def _closes_gaps(engine: Engine) -> bool:
    return engine.settings.fairness.constraint != "none"


class _Cells:
    """The window's rows by their combination of groups, as expected positives and negatives."""

    def __init__(self, engine: Engine) -> None:
        columns, self._decision = engine.window.columns, engine.decision
        scores, weights = (
            self._decision.blend.scores(columns.scores),
            engine.window.weights(columns),
        )
        if engine.settings.labels == "samples":
            weights = weights * (columns.reported == 0)
        curves = self._decision.estimates.groups
        members = np.column_stack([member_of(columns.groups, at) for at in range(len(curves))])
        self._members: Bools
        self._members, cell = np.unique(members, axis=0, return_inverse=True)

        # Each group has its own curve from scores to chances. A row takes the mean of its groups'.
        lines = np.array(
            [(it.slope, it.intercept) for it in (*curves, self._decision.estimates.overall)]
        )
        shares = np.column_stack([self._members, ~self._members.any(1)])
        slope, intercept = (shares @ lines / shares.sum(1, keepdims=True))[cell].T
        positive = sigmoid(slope * scores + intercept)
        self.parity = engine.settings.fairness.constraint == "dp"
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
        moved = (
            self._members @ offsets[:-1] + offsets[-1]
        ) / self._decision.estimates.overall.slope
        place = np.interp(self._decision.cut + moved, EDGES, np.arange(BINS + 1))
        low, cells = np.minimum(place.astype(np.intp), BINS - 1), np.arange(len(place))
        below, beyond = self._above[:, cells, low], self._above[:, cells, low + 1]
        return np.asarray(below + (place - low) * (beyond - below))

    def gaps(self, offsets: Floats) -> Floats:
        """(class, group)"""
        flagged = self.flagged(offsets)
        inside = flagged @ self._members
        return np.asarray(
            inside / self._inside - (flagged.sum(1)[:, None] - inside) / self._outside
        )
