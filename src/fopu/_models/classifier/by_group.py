"""Deciding on rows whose groups are known, with a threshold for each group.

A row's threshold moves by the sum of its groups' offsets. All of them are fitted together, since
closing one group's gap moves every other's. As many rows are flagged as without them.
"""

from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from scipy.optimize import least_squares

from fopu._base.arrays import Bools, Features, Floats, State, restored, sigmoid
from fopu._base.errors import FopuError
from fopu._core.decision.bins import BINS, EDGES, above, bins_of
from fopu._core.engine import Engine
from fopu._core.findings.summary import Notice
from fopu._core.learners import Linear
from fopu._core.membership import Membership
from fopu._core.objective import Fairness
from fopu._core.posts import Posts
from fopu._core.window.columns import member_of
from fopu._core.window.records import Records

_HOLD_THE_SHARE = 100.0  # a hundredth more flags costs as much as a gap of one standard error
_NOTABLE_GAP = 0.1


class ByGroup:
    """The model's own weights give up some accuracy to be fair without the groups.

    Thresholds need none of that. So where it is cheap, a twin learns the same rows unconstrained.
    """

    def __init__(self, blind: Engine, twin: Engine | None = None) -> None:
        self._blind, self._twin, self._engine = blind, twin, twin or blind
        self._fairness = blind.settings.fairness

    @classmethod
    def beside(cls, blind: Engine, groups: Membership) -> Self:
        settings = blind.settings
        is_steered = groups.names and settings.fairness._adaptive_strength
        if not (is_steered and isinstance(settings.learner, Linear)):
            return cls(blind)
        return cls(blind, Engine(blind.layout, replace(settings, fairness=Fairness("none"))))

    def learn(self, posts: Posts, records: Records, **options: Any) -> None:
        self.__dict__.pop("offsets", None)
        if self._twin:
            self._twin.learn(posts, records, **options)

    def margins(self, features: Features, groups: Membership) -> Floats:
        """Above zero a row is flagged. A group that the model has not met has no offset."""
        names = self._engine.window.groups
        if groups.names and not set(names) & set(groups.names):
            had = ", ".join(map(repr, names[:8])) or "no groups"
            raise FopuError(
                f"The model has not met the group {groups.names[0]!r}, nor any of the others. Give "
                f"the same columns of groups as in training, where it had {had}."
            )
        known = dict(zip(names, self.offsets, strict=False))
        moved = groups.members @ np.array([known.get(name, 0.0) for name in groups.names])
        log_odds = self._engine.decision.calibrated(self._engine.learner.scores(features))
        return np.asarray(log_odds - self._engine.threshold - moved - self.offsets[-1])

    @cached_property
    def offsets(self) -> Floats:
        """In log-odds: each group's, and last one for every row."""
        start, strength = np.zeros(len(self._engine.window.groups) + 1), self._fairness.strength
        if not self._is_at_work:
            return start
        cells = _Cells(self._engine, self._fairness)
        flags = cells.flagged(start).sum()

        def costs(offsets: Floats) -> Floats:
            """Gaps in standard errors, so that a small group's offset does not chase noise."""
            gaps = strength * cells.gaps(offsets) / cells.errors
            strayed = _HOLD_THE_SHARE * (cells.flagged(offsets).sum() - flags) / (flags + 1)
            return np.hstack([gaps.ravel(), strayed * max(strength, 1), offsets[:-1]])

        return np.asarray(least_squares(costs, start, max_nfev=50).x)

    def notices(self) -> Iterator[Notice]:
        """The largest gap that the columns alone could not close, if it is clearly no luck."""
        if not self._is_at_work:
            return
        blind = _Cells(self._blind, self._fairness)
        gaps = np.abs(blind.gaps(0 * self.offsets)).sum(0)
        worst = int((gaps - 2 * blind.errors).argmax())
        if gaps[worst] > max(_NOTABLE_GAP, _NOTABLE_GAP / 2 + 2 * blind.errors[worst]):
            name = self._blind.window.groups[worst]
            what = "flag rates" if blind.parity else "the rates of true and of false flags together"
            message = (
                f"A gap of about {gaps[worst]:.2f} stays between the group {name!r} and all other "
                f"rows, in {what}. Giving the groups when predicting would close most of it, but "
                "the law forbids that in some uses."
            )
            yield Notice("gap_stays", message, name)

    @property
    def _is_at_work(self) -> bool:
        is_wanted = self._fairness.constraint != "none" and self._fairness.strength
        doubts = (it.decision.estimates.doubt for it in (self._blind, self._engine))
        return bool(self._blind.window.groups and is_wanted and not any(doubts))

    def state(self) -> State:
        return {"twin": self._twin and self._twin.state(), "offsets": self.offsets}

    @classmethod
    def restore(cls, state: State, blind: Engine) -> Self:
        twin = state["twin"] and Engine.restore(state["twin"], blind.settings.given)
        if twin and (twin.layout, twin.window.groups) != (blind.layout, blind.window.groups):
            raise ValueError("its two sets of weights disagree")
        found = cls(blind, twin)
        found.offsets = restored(state["offsets"], like=np.empty(len(blind.window.groups) + 1))
        return found


class _Cells:
    """The window's rows by their combination of groups, as expected positives and negatives."""

    def __init__(self, engine: Engine, fairness: Fairness) -> None:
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
